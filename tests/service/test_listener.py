import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlsm_live.audio.capture import Block
from dlsm_live.model.events import EventRule
from dlsm_live.model.file import load_model
from dlsm_live.service.listener import Listener
from dlsm_live.service.settings import Settings
from tests.helpers import RATE, sound

MODEL = load_model("default")


def listener(**settings):
    sent = []
    return Listener(Settings(**settings), MODEL, sent.extend), sent


def hear(ears, samples, gap=None):
    ears.hear(Block(samples.reshape(len(samples), -1), RATE, 0.0, gap))


def decisions(messages):
    return [(m.topic, m.label, getattr(m, "scores", None)) for m in messages]


@given(st.integers(1, 3 * RATE), st.floats(0, 100))
def test_after_a_gap_nothing_of_the_old_sound_is_left(frames, gap):
    (used, sent), (new, expected) = listener(), listener()
    hear(used, sound("flute", 3)[:frames], gap=0.0)
    hear(used, np.zeros(1, np.float32), gap=gap)
    assert [m.state for m in sent if m.topic == "event"] in ([], ["start", "end"])
    sent.clear()
    for ears in (used, new):
        hear(ears, sound("bass", 2), gap=0.0)
    assert decisions(sent) == decisions(expected)
    assert sent[0].offset == pytest.approx(expected[0].offset + (frames + 1) / RATE + gap, abs=1e-5)


def test_a_source_that_returns_counts_on_and_rejoins_the_timeline():
    ears, sent = listener(channel="each", name="desk")
    duet = np.column_stack([sound("flute", 1)] * 2)
    for samples in (duet, duet[:, :1], duet):
        hear(ears, samples, gap=0.0)
    second = [m for m in sent if (m.source, m.topic) == ("desk/2", "snapshot")]
    assert [m.seq for m in second] == list(range(10))
    assert second[5].offset == pytest.approx(second[0].offset + 2)


def test_event_rules_outlast_a_gap_and_go_with_the_settings():
    ears, sent = listener(events={"flute": EventRule(enabled=False)})
    for instrument in ("flute", "bass", "flute"):
        hear(ears, sound(instrument, 3), gap=0.0)
    ears.configure(Settings(), MODEL, None)
    hear(ears, sound("flute", 3))
    assert [m.label for m in sent if m.topic == "event"] == ["bass", "bass", "flute"]


def test_counters_hold_past_2_to_the_31_ticks():
    (old, sent), (young, expected) = listener(), listener()
    for ears in (old, young):
        hear(ears, sound("flute", 2), gap=0.0)
    # Whole windows, and whole turns of every buffer and every cycle of ticks: 189 days.
    leap = 5 * 34 * 128 * 63 * 2**18
    classifier = old.ears[0].classifier
    classifier._frames += leap
    classifier.stepper.taken += leap
    classifier.stepper._pools.taken[:] += leap, leap // 128
    old._ticks += leap / 128
    for ears in (old, young):
        hear(ears, sound("flute", 3))
    assert decisions(sent) == decisions(expected)
    assert sent[-1].offset - expected[-1].offset == pytest.approx(leap / RATE, abs=1e-4)
    assert old.read_timing().count == (leap + 5 * RATE) // 128 > 2**31
