"""The bundled models stay as right as they are. The floors lie just under their figures."""

import numpy as np
import pytest

from benchmarks.figures import figures, live_answers
from benchmarks.windows import cut_windows
from dlsm_live import Classifier, load_model
from dlsm_live.demo import CLIP, DUET, SOLOS
from pretraining.corpus import CHECK
from tests.helpers import read_audio


@pytest.mark.parametrize("model", ["default", "instruments"])
def test_on_the_demo_clip(model):
    heard = [m for m in Classifier(model).process(read_audio(CLIP)) if m.topic == "window"]

    def within(start, end):
        return [window for window in heard if start + 1 <= window.offset <= end]

    for name, span in SOLOS.items():
        assert np.mean([window.label == name for window in within(*span)]) > 0.9
        assert np.mean([window.presence[name] > 0.5 for window in within(*DUET)]) > 0.9
        (absent,) = SOLOS.keys() - {name}
        assert max(window.presence[absent] for window in within(*span)) < 0.3


@pytest.mark.slow
def test_on_recordings_that_pretraining_never_heard(shared):
    windows = cut_windows(CHECK)
    vote, *_ = live_answers(load_model("default"), load_model("instruments"), windows)
    measured = {title: np.array(pair) for title, pair in figures(windows, vote).items()}
    assert all(measured["Solo bass and flute found"] >= (93, 82))
    assert all(measured["Bass against flute"] >= (99, 98))
    assert all(measured["Sixteen classes, mean recall"] >= (89, 82))
    assert all(measured["Speech called bass or flute"] <= (1, 1))
    assert all(measured["Everyday sounds called bass or flute"] <= (8, 8))
