from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlsm_live import DlsmError, load_model
from dlsm_live.learning import extending
from dlsm_live.learning.extending import Change
from dlsm_live.learning.subset import first_liquids
from dlsm_live.learning.windows import select
from dlsm_live.model.parts import Examples


def deaf_to_flutes(model, by):
    bias = model.readouts.output_bias - np.float32(by) * (np.arange(12) % 3 == 1)
    return replace(model, readouts=replace(model.readouts, output_bias=bias))


@given(st.integers(0, 2**32))
def test_windows_that_are_set_aside_share_no_snapshot_with_the_rest(seed):
    rng = np.random.default_rng(seed)
    windows = rng.choice(np.arange(4, 900), 100, replace=False)[:, None] + np.arange(-4, 1)
    windows[:, :4][rng.random((100, 4)) < 0.1] = -1
    memory = Examples(None, windows, rng.integers(3, size=(100, 2)), None, None, None)
    aside = extending.set_aside(memory, 0.5, rng)
    assert 20 < aside.sum() < 80
    assert set(windows[aside].flat) & set(windows[~aside].flat) <= {-1}


def test_the_default_models_memory_is_traced_to_the_seventeen_classes():
    default, instruments = load_model("default"), load_model("instruments")
    twin = extending.twins(default.memory, instruments.memory)
    roles = extending.present_roles(default.memory, instruments.memory, twin)
    assert roles == [(0,), (1,)] + [(2,)] * 15


def test_a_damaged_class_is_noticed_and_an_unchanged_model_passes():
    base = load_model("default")
    unseen = select(base.memory, np.arange(300))
    assert all(c.before == c.after > 0.5 for c in extending.compare(base, base, unseen))
    changes = extending.compare(base, deaf_to_flutes(base, 6), unseen)
    assert [change.label for change in changes if change.forgotten] == ["flute"]
    with pytest.raises(DlsmError, match=r'"flute" from .* with --flag$'):
        extending.refuse_forgetting(changes, "--flag")


def test_narrower_wins_count_as_forgetting():
    base = load_model("default")
    flutes = select(base.memory, base.memory.targets[:, 1] == 1)
    weaker = deaf_to_flutes(base, 2)
    still_won = select(flutes, extending._rightness(weaker, flutes) > 0.6)
    (change,) = extending.compare(base, weaker, still_won)
    assert change.forgotten


def test_a_lesson_that_forgets_a_little_is_weakened_until_it_does_not():
    base = first_liquids(load_model("default"), 3)
    flutes = select(base.memory, base.memory.targets[:, 1] == 1)
    strengths = [
        extending.safe_strength(base, base, deaf_to_flutes(base, by), flutes)
        for by in 0.05 * 1.2 ** np.arange(24)
    ]
    assert {(strength < 1, flute.forgotten) for strength, (flute,) in strengths} == {
        (False, False),
        (True, False),
        (False, True),
    }


@pytest.mark.parametrize(
    ("after", "windows", "forgotten"),
    [(0.88, 500, False), (0.879, 500, True), (0.8, 10, False), (0.7, 10, True)],
)
def test_forgetting_is_over_two_points_and_over_one_window(after, windows, forgotten):
    assert Change("bass", 0.9, after, windows).forgotten == forgotten
