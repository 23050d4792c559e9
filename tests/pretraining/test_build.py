import shutil
import sys

import numpy as np
import pytest

from dlsm_live import Classifier, load_model
from tests.helpers import sound

pytestmark = pytest.mark.slow
pytest.importorskip("torch", reason="needs the pretrain extra")

from pretraining import build, library, memory, sound_fonts  # noqa: E402


def test_one_command_builds_both_models(shared, tmp_path, monkeypatch):
    if not (shutil.which("fluidsynth") and all(font.exists() for font in sound_fonts.FONTS)):
        pytest.skip("needs FluidSynth and its two sound fonts")
    monkeypatch.setattr(library, "SHELF", 60)
    monkeypatch.setattr(memory.remember, "__defaults__", (20, None))
    options = ["--shelves=1", "--steps=3", f"--work={tmp_path}", f"--folder={tmp_path}"]
    monkeypatch.setattr(sys, "argv", ["build", *options])
    build.main()

    default, instruments = (load_model(tmp_path / f"{n}.npz") for n in ("default", "instruments"))
    assert (len(default.labels), len(instruments.labels)) == (3, 17)
    assert len(default.memory.windows) == 20
    three, all_of_them = (Classifier(m).process(sound("flute", 1)) for m in (default, instruments))
    assert three[0].presence.items() <= all_of_them[0].presence.items()
    folds = np.load(tmp_path / "scenes-1-0.npy")["folds"]
    assert 0 < folds.min() <= folds.max() < 16  # never the check part


def test_changed_code_gets_another_work_folder(shared, tmp_path, monkeypatch):
    monkeypatch.setattr(build, "ROOT", tmp_path)
    source = tmp_path / "dlsm_live/engine/features/voices.py"
    source.parent.mkdir(parents=True)
    folders = set()
    for text in ("VOICES = 6", "VOICES = 7", "VOICES = 6"):
        source.write_text(text)
        folders.add(build.work_folder())
    assert len(folders) == 2
