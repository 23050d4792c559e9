"""The Python API's docstrings, the scikit-learn transformer and the sweep."""

import doctest
import subprocess
import sys

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

import dlsm_live
from dlsm_live.learning.transformer import LiquidStates
from tests.helpers import RATE, ROOT, run_cli, sound, write_audio

SMALL = dlsm_live.Recipe.named("paper").replace(liquids=1, rows=2)


@pytest.fixture
def data(tmp_path):
    for name in ("flute", "bass"):
        write_audio(tmp_path / f"data/{name}/a.wav", sound(name, 12))
    return tmp_path / "data"


@pytest.mark.parametrize(
    "name", ["Recipe", "train", "evaluate", "explain", "trace", "load_model", "LiquidStates"]
)
def test_the_docstrings_example_holds(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    documented = LiquidStates if name == "LiquidStates" else getattr(dlsm_live, name)
    names = {name: documented}
    example = doctest.DocTestParser().get_doctest(documented.__doc__, names, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > failed == 0


@pytest.mark.slow
def test_the_command_writes_what_train_returns(data, tmp_path):
    (recipe := tmp_path / "few.toml").write_text('base = "paper"\nliquids = 2\nhidden_units = 9')
    (data / "bass").rename(data / "Background Noise")
    options = "--recipe", recipe, "--seed", 4, "-o", tmp_path / "mine.npz"
    assert "--other 'Background Noise'" in run_cli("train", data, *options, check=True).stdout
    written, returned = (
        dlsm_live.load_model(tmp_path / "mine.npz"),
        dlsm_live.train(data, recipe, 4),
    )
    assert written.readouts.output_weights.shape == (2, 9, 2)
    assert np.array_equal(written.readouts.output_weights, returned.readouts.output_weights)
    assert dlsm_live.train(data, SMALL, other=["background noise"]).labels == ("flute", "other")


def test_the_papers_recipe_refuses_a_mixture():
    with pytest.raises(dlsm_live.DlsmError, match="one class at a time"):
        dlsm_live.train([(sound("bass"), RATE, "bass+flute")], "paper")


@pytest.mark.slow
def test_the_transformer_passes_scikit_learns_checks():
    check_estimator(LiquidStates(SMALL, state="activations"), on_skip=None)


def test_the_transformer_takes_clips_of_any_length_rate_and_type():
    flute = sound("flute", 2, 44_100)
    clips = [flute, np.int16(flute * 32767), sound("bass", 1, 44_100), flute[:99]]
    rows = LiquidStates(sample_rate=44_100).fit_transform(clips)
    assert rows.shape == (4, dlsm_live.load_model("default").liquids.leak.size)
    assert np.linalg.norm(rows[0] - rows[1]) < np.linalg.norm(rows[0] - rows[2]) / 4


@pytest.mark.slow
def test_the_sweep_draws_its_picture(data, tmp_path):
    command = sys.executable, ROOT / "examples/sweep_liquids.py", data, data, tmp_path / "sweep.png"
    lines = subprocess.check_output(command, text=True).splitlines()
    assert [line.split()[0] for line in lines] == ["1", "3", "5", "9"]
    assert (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")
