import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlsm_live import Classifier
from dlsm_live.engine.events import Passages
from dlsm_live.errors import UsageError
from dlsm_live.model.events import EventRule, EventSpec
from dlsm_live.model.parts import SNAPSHOT_SAMPLES
from tests.helpers import RATE, ROOT, sound

LABELS = ("bass", "flute", "other")
QUICK = EventSpec("snapshot", start=0.8, rise=0.5, rising=2, hold_seconds=0.5, overlap=True)
RELEASED = ROOT / "tests/released/default.npz"


def events_of(steps, spec=QUICK, **rules):
    """Each step is a letter for each class that sounds, a capital if it is sure; "" is silence."""
    passages, changes = Passages(LABELS, spec, rules), []
    for index, step in enumerate(steps):
        presence = {n: 0.6 * (n[0] in step) + (n[0].upper() in step) for n in LABELS[:2] if step}
        changes += [(index, *change) for change in passages.follow(presence, presence, 0.2 * index)]
    return changes + [(len(steps), *change) for change in passages.close()]


@pytest.mark.parametrize("spec", [QUICK, EventSpec()])
def test_a_passage_rides_over_short_gaps_and_slips(spec):
    notes = ["F"] * 6
    changes = events_of([*notes, "", "", *notes, "B", "o", *notes], spec)
    assert [change[1:3] for change in changes] == [("flute", "start"), ("flute", "end")]
    assert changes[1][3] == pytest.approx(4.2)


@pytest.mark.parametrize("spec", [QUICK, EventSpec()])
def test_one_stray_decision_starts_nothing(spec):
    assert events_of(["o", "F", "o", "B", ""] * 9, spec) == []


def test_classes_overlap_unless_the_model_hears_one_at_a_time():
    steps = ["B"] * 4 + ["BF"] * 4 + ["F"] * 8
    order = [change[:3] for change in events_of(steps)]
    assert order[:3] == [(1, "bass", "start"), (5, "flute", "start"), (10, "bass", "end")]
    order = [change[:3] for change in events_of(steps, EventSpec())]
    assert order[:3] == [(2, "bass", "start"), (6, "bass", "end"), (6, "flute", "start")]


def test_each_class_follows_its_own_rule():
    steps = ["bf"] * 3 + [""] * 8 + ["bf"] * 3
    assert events_of(steps) == []
    assert len(events_of(steps, flute=EventRule(start=0.55))) == 4
    assert len(events_of(steps, flute=EventRule(start=0.55, hold_seconds=2))) == 2
    assert len(events_of(steps, flute=EventRule(start=0.1))) == 4
    assert events_of(["B"] * 9, bass=EventRule(enabled=False)) == []


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ({"oboe": EventRule()}, "bass, flute"),
        ({"bass": EventRule(start=0.2, end=0.4)}, "lower"),
        ({"bass": EventRule(start=70)}, "'bass'.*start"),
        ({"bass": EventRule(end=np.float32(0.5), hold_seconds=np.nan)}, "hold_seconds"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(rules, words):
    with pytest.raises(UsageError, match=words):
        events_of([], **rules)


def test_closing_forgets_a_rising_sound():
    passages, sure = Passages(LABELS, QUICK, {}), {"bass": 1.0, "flute": 0.0}
    passages.follow(sure, sure, 0.2)
    passages.close()
    assert passages.follow(sure, sure, 9.0) == []


@given(
    st.lists(st.tuples(st.sampled_from(["B", "F", "BF", "bF", "o", ""]), st.integers(1, 9))),
    st.sampled_from([QUICK, EventSpec()]),
)
def test_every_start_gets_its_end(runs, spec):
    changes = events_of([step for step, length in runs for _ in range(length)], spec)
    for label in LABELS:
        states = [change[2] for change in changes if change[1] == label]
        assert states == ["start", "end"] * (len(states) // 2)
    assert all(change[3] >= 0 for change in changes)


@pytest.mark.parametrize("model", ["default", RELEASED])
@pytest.mark.parametrize("noise", [0, 0.001])
def test_a_blip_makes_no_long_event(model, noise):
    for shift in range(0, SNAPSHOT_SAMPLES, 800):
        samples = np.pad(sound("flute", 0.45)[-int(0.15 * RATE) :], (RATE + shift, 3 * RATE))
        samples += np.random.default_rng(0).normal(0, noise, len(samples))
        events = [m for m in Classifier(model).process(samples) if m.topic == "event"]
        assert all(event.duration < 0.25 for event in events)


@pytest.mark.parametrize("model", ["default", RELEASED])
def test_a_window_that_ends_in_silence_forgets_what_has_left_it(model):
    parts = [sound("bass", 1)[: 4 * SNAPSHOT_SAMPLES], sound("flute", 1)[-2 * SNAPSHOT_SAMPLES :]]
    samples = np.pad(np.concatenate(parts), (0, 7 * SNAPSHOT_SAMPLES))
    messages = Classifier(model, gate_db=-50).process(samples)
    windows = [m for m in messages if m.topic == "window"][1:]
    assert len({tuple(window.scores.values()) for window in windows[:4]}) == 4
    assert windows[-1].label == "silence"
