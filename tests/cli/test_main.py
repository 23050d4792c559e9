import re
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dlsm_live
from dlsm_live.cli.display.terminal import printable
from dlsm_live.cli.program import COMMANDS, PORTABLE, run_program
from tests.helpers import ROOT, error_line, run_cli

HANG_UP_AT_IMPORT = """
import signal, sys
def hang_up(event, arguments):
    if event == "import" and arguments[0] == "click":
        signal.raise_signal(signal.SIGHUP)
sys.addaudithook(hang_up)
from dlsm_live.cli.main import main
main()
"""


def test_help_lists_every_command_and_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "dlsm_live", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(f"\n  {name} " in result.stdout for name in COMMANDS)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "numba", "av", "sounddevice", "rich", "zmq", "matplotlib"}


def long_options(command):
    own = {name for each in command.params for name in each.opts if name.startswith("--")}
    return own.union(*map(long_options, getattr(command, "commands", {}).values()))


def test_every_option_is_in_the_manual():
    manual = (ROOT / "docs" / "commands.md").read_text()
    options = {name: long_options(entry.load()) for name, entry in COMMANDS.items()}
    assert "--dry-run" in options["service"]  # It belongs to a subcommand.
    missing = {}
    for name, wanted in options.items():
        section = manual.partition(f"\n## {name}\n")[2].partition("\n## ")[0]
        if not section or (wanted := wanted - set(re.findall(r"--[\w-]+", section))):
            missing[name] = sorted(wanted)
    assert missing == {}


def test_a_reload_before_the_first_slow_import_does_not_kill_the_daemon():
    def hung_up(command):
        program = [sys.executable, "-c", HANG_UP_AT_IMPORT, command, "--help"]
        return subprocess.run(program, capture_output=True).returncode

    assert (hung_up("run"), hung_up("watch")) == (0, -signal.SIGHUP)


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - PORTABLE))
def test_on_windows_a_command_says_that_it_needs_linux(name, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["dlsm-live", name])
    with monkeypatch.context() as patch:
        patch.setattr("dlsm_live.cli.program.sys", SimpleNamespace(platform="win32"))
        assert run_program() == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert f"`{name}` needs Linux" in line


def test_every_public_name_can_be_imported():
    assert all(getattr(dlsm_live, name) is not None for name in dlsm_live.__all__)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["wach"], "wach"), (["classify"], "PATH"), (["watch", "--topic", "x"], "snapshot")],
)
def test_wrong_usage_gets_one_line(arguments, words):
    assert words in error_line(run_cli(*arguments), 2)


@given(st.text(st.characters()))
def test_any_text_becomes_printable(text):
    assert printable(text).isprintable()


def test_ordinary_text_is_left_alone():
    assert printable("Flûte 尺八 [live]") == "Flûte 尺八 [live]"
