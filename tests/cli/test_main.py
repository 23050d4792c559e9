import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlsm_live.cli.display.terminal import printable
from dlsm_live.cli.program import COMMANDS
from tests.helpers import ROOT, error_line, run_cli


def test_help_lists_every_command_and_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "dlsm_live", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(f"\n  {name} " in result.stdout for name in COMMANDS)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "numba", "av", "sounddevice", "rich", "zmq", "matplotlib"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_in_the_manual(name):
    result = run_cli(name, "--help")
    assert result.returncode == 0
    manual = (ROOT / "docs" / "commands.md").read_text()
    section = manual.split(f"\n## {name}\n")[1].split("\n## ")[0]
    listing = result.stdout.partition("Options:")[2].splitlines()
    names = [word for line in listing if line.startswith("  -") for word in line.split()[:3]]
    options = {word for word in names if word.startswith("--")} - {"--help"}
    assert [option for option in options if option not in section] == []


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
