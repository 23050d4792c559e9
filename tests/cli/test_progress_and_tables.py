import os
import pty
import re
import sys
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from dlsm_live.cli.display.progress import ProgressBar
from dlsm_live.cli.display.tables import table
from dlsm_live.cli.display.terminal import printable
from tests.helpers import DEADLINE, started

MARKUP = "[bold]x[/red] :smile:"
WORK = f"""
from dlsm_live.cli.display.progress import ProgressBar
with ProgressBar(announce=True) as bar:
    bar({MARKUP!r}, 1, 4)
    bar.warn({MARKUP!r} + " long" * 30)
    print("result")
    bar({MARKUP!r}, 4, 4)
"""


def test_a_table_aligns_names_left_and_figures_right():
    assert table(["class", "n"], [["尺八", 100], ["a", 2]]).splitlines() == [
        "class    n",
        "尺八   100",
        "a        2",
    ]


def test_a_narrow_or_coloured_terminal_does_not_change_a_table(monkeypatch):
    for name, value in {"COLUMNS": "20", "FORCE_COLOR": "1", "TERM": "dumb"}.items():
        monkeypatch.setenv(name, value)
    assert table([MARKUP, "n"], [["w " * 100 + "w", 1]]).splitlines() == [
        f"{MARKUP:201}  n",
        "w " * 100 + "w  1",
    ]


@given(st.lists(st.text("[]/\\:bred 尺é\n\x1b", min_size=1).map("<{}>".format), min_size=1))
def test_any_names_stay_whole_and_in_line(names):
    lines = table(["name", "n"], [[name, 1] for name in names]).splitlines()
    assert [line[:-1].rstrip() for line in lines[1:]] == [printable(name) for name in names]
    assert len(set(map(cell_len, lines))) == 1


def test_in_a_pipe_each_stage_is_one_line(capsys):
    with ProgressBar(announce=True) as bar:
        for done in range(4):
            bar("reading", done, 3)
        bar.warn("a.wav: empty")
    assert capsys.readouterr() == ("", "reading...\ndlsm-live: a.wav: empty\n")
    assert bar.warnings == 1


def test_on_a_terminal_text_stays_text_and_results_stay_on_standard_output():
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "80"}
    with started([sys.executable, "-c", WORK], stderr=theirs, env=env) as process:
        os.close(theirs)
        shown = b""
        with os.fdopen(ours, "rb", 0) as screen, suppress(OSError):  # EIO ends a terminal.
            while chunk := screen.read(4096):
                shown += chunk
        assert process.communicate(timeout=DEADLINE)[0] == "result\n"
    text = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", shown.decode())
    assert re.search(f"{re.escape(MARKUP)} .* 25%", text)
    assert f"dlsm-live: {MARKUP}{' long' * 30}\r\n" in text
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l")  # The cursor is back.
