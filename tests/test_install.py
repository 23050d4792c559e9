"""The package as users get it: in a new environment, away from the checkout."""

import json
import subprocess
import sys

import pytest

from dlsm_live.model.bundled import BUNDLED
from tests.helpers import DEADLINE, ROOT, sound, write_audio
from tests.tools.daemons import daemon
from tests.tools.sound_servers import virtual_mic

pytestmark = pytest.mark.slow


def output_of(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    output_of(sys.executable, "-m", "venv", "env", cwd=folder)
    write_audio(folder / "take.wav", sound("bass"))
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_it_runs_with_its_bundled_models_clip_and_units_and_hears_a_microphone(home, origin):
    pip, program = home / "env/bin/pip", home / "env/bin/dlsm-live"
    if origin == "wheel":
        output_of(pip, "wheel", "--no-deps", ROOT, cwd=home)
        (package,) = home.glob("dlsm_live-*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("needs a git checkout")
    output_of(pip, "uninstall", "--yes", "dlsm-live", cwd=home)
    output_of(pip, "install", "--no-compile", package, cwd=home)

    for model in BUNDLED:
        result = output_of(program, "classify", "--json", "--model", model, "take.wav", cwd=home)
        assert json.loads(result)["label"] == "bass"
    assert "[Service]" in output_of(program, "service", "install", "--user", "--dry-run", cwd=home)
    heard = output_of(program, "demo", cwd=home).partition("The daemon heard")[2]
    assert heard.index("flute") < heard.index("bass")

    with (
        virtual_mic() as mic,
        daemon(program=[program], env=mic.env, cwd=home) as running,
        mic.playing(sound("flute", DEADLINE)),
    ):
        running.until("event", state="start", label="flute")
