"""The default recipe from Python, on three liquids so that it is quick."""

import numpy as np
import pytest

import dlsm_live
from dlsm_live.learning import casting
from dlsm_live.learning.recipes import default
from dlsm_live.learning.subset import first_liquids
from dlsm_live.model.arrays import to_arrays
from tests.helpers import RATE, sound

pytestmark = pytest.mark.slow
FEW = dlsm_live.Recipe().replace(liquids=3)


def siren(seconds, hertz=900):
    time = np.arange(seconds * RATE) / RATE
    return 0.1 * np.sign(np.sin(2 * np.pi * hertz * time + 60 * np.sin(2 * np.pi * 3 * time)))


def together(*sounds):
    return sum(0.05 * samples / samples.std() for samples in sounds)


@pytest.fixture
def short_course(monkeypatch):
    monkeypatch.setattr(default, "OWN_SCENES", 60)
    monkeypatch.setattr(default, "INVENTED_SCENES", 20)


def test_a_taught_sound_is_found_under_another_and_an_untaught_one_is_other():
    data = [(siren(10), RATE, "siren"), (together(siren(10), sound("bass", 10)), RATE, "low+siren")]
    model = dlsm_live.train([*data, (sound("bass", 10), RATE, "low")], FEW)
    assert model.labels == ("low", "siren", "other")
    tests = [
        (together(siren(4, 930), sound("flute")), RATE, "siren+flute"),
        (together(siren(4, 930), sound("bass")), RATE, "siren+low"),
        (sound("flute"), RATE, "flute"),
    ]
    report = dlsm_live.evaluate(tests, model)
    for name in ("siren", "low"):
        assert report.presence[name].recall > 0.7
        assert report.presence[name].false_rate < 0.2
    assert report.classes["flute"].recall > 0.7


@pytest.mark.usefixtures("short_course")
def test_without_memory_only_the_fitted_weights_depend_on_the_recordings():
    one, another = (
        to_arrays(dlsm_live.train([*some, (siren(2), RATE, "b")], FEW, memory=False))
        for some in ([(sound("bass"), RATE, "a")], [(sound("flute"), RATE, "a")] * 2)
    )
    assert not any(name.startswith("memory") for name in one)
    differing = {name.split("_")[0] for name in one if not np.array_equal(one[name], another[name])}
    assert differing == {"hidden", "context", "output"}


@pytest.mark.usefixtures("short_course")
def test_forgetting_is_refused_unless_it_is_allowed():
    base = first_liquids(dlsm_live.load_model("default"), 3)
    data = [(sound("flute", 8), RATE, "pipe"), (sound("bass", 8), RATE, "flute")]
    with pytest.raises(dlsm_live.DlsmError, match="allow_forgetting=True"):
        dlsm_live.train(data, extend=base)
    model = dlsm_live.train(data, extend=base, allow_forgetting=True)
    assert model.labels == ("bass", "flute", "other", "pipe")


@pytest.mark.usefixtures("short_course")
def test_held_out_sound_plays_in_no_scene_of_the_trial(monkeypatch):
    parts, fits = [], []

    def perform(model, casts, *rest, perform=casting.perform):
        parts.append({actor.player.part for cast in casts for actor in cast})
        return perform(model, casts, *rest)

    def fit(model, *_):
        fits.append(casting.HELD in set().union(*parts))
        return model

    monkeypatch.setattr(casting, "perform", perform)
    monkeypatch.setattr(default, "fit", fit)
    dlsm_live.train([(sound("bass", 20), RATE, "a"), (siren(20), RATE, "b")], FEW)
    assert fits == [False, True]
