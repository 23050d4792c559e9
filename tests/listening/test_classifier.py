import array

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from dlsm_live import Classifier
from dlsm_live.model.file import load_model
from tests.helpers import RATE, sound

MODELS = {name: load_model(name) for name in ("default", "paper")}


def classifier(model="default", rate=RATE):
    return Classifier(MODELS[model], rate, source="test", run="0", start_time=0)


def labels(samples, topic="window"):
    return [m.label for m in classifier().process(samples) if m.topic == topic]


@given(
    model=st.sampled_from(list(MODELS)),
    rate=st.sampled_from([8000, RATE, 44_100, 48_000]),
    cuts=st.lists(st.floats(0, 1), max_size=40),
)
def test_any_split_into_blocks_gives_the_same_messages(model, rate, cuts):
    samples = np.concatenate([sound("flute", 2, rate), sound("bass", 2, rate)])
    whole, split = classifier(model, rate), classifier(model, rate)
    blocks = np.split(samples, sorted(int(cut * len(samples)) for cut in cuts))
    messages = [message for block in blocks for message in split.process(block)]
    assert messages + split.flush() == whole.process(samples) + whole.flush()
    assert len(messages) >= 36


def test_a_flute_and_then_a_bass_make_one_event_each():
    listener = classifier()
    messages = listener.process(np.concatenate([sound("flute"), sound("bass")])) + listener.flush()
    events = [(m.label, m.state) for m in messages if m.topic == "event"]
    assert [label for label, state in events if state == "start"] == ["flute", "bass"]
    assert [label for label, state in events if state == "end"] == ["flute", "bass"]
    for topic in ("snapshot", "window"):
        decisions = [message for message in messages if message.topic == topic]
        assert [message.seq for message in decisions] == list(range(len(decisions)))
        assert all(sum(message.scores.values()) == pytest.approx(1) for message in decisions)


@pytest.mark.parametrize("instrument", ["flute", "bass"])
@pytest.mark.parametrize("level_db", [-55, -30, -10])
def test_the_level_does_not_matter(instrument, level_db):
    samples = sound(instrument)
    assert set(labels(samples * 10 ** (level_db / 20) / samples.std())) == {instrument}


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e38])
def test_a_bad_sample_does_no_lasting_harm(bad):
    samples = sound("flute").copy()
    samples[1000:1010] = bad
    messages = [m for m in classifier().process(samples) if m.topic == "window"]
    assert {message.label for message in messages[1:]} == {"flute"}
    assert np.isfinite([[m.level_db, *m.scores.values()] for m in messages]).all()


def test_a_low_b_is_found_without_its_lowest_harmonics():
    notes = sound("bass", 1)  # its first note is a D, MIDI 38
    low = soxr.resample(notes, RATE, round(RATE * 2 ** (15 / 12)))
    spectrum = np.fft.rfft(low) * (np.fft.rfftfreq(len(low), 1 / RATE) > 110)
    assert set(labels(np.fft.irfft(spectrum))) == {"bass"}


def test_integers_and_channels_are_understood():
    stereo = np.int16(32767 * np.stack([sound("bass"), np.zeros(4 * RATE)], axis=1))
    assert set(labels(stereo)) == {"bass"}
    with pytest.raises(ValueError, match="shaped"):
        classifier().process(np.zeros((2, 2, 2)))


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        (np.ones((2, RATE)), r"\(channels, frames\); pass block.T"),
        (np.ones((1, 64)), r"\(channels, frames\); pass block.T"),
        (np.ones((100, 0)), "no channel"),
        ([0, 1200, -32768], "full scale"),
        (np.array([0, 1200, -32768]), "full scale"),
        (bytes(8), "frombuffer"),
        (bytearray(8), "frombuffer"),
        (memoryview(bytes(8)), "frombuffer"),
    ],
)
def test_a_block_that_would_be_misread_is_refused_and_changes_nothing(block, cause):
    listener = classifier()
    with pytest.raises(ValueError, match=cause):
        listener.process(block, end_time=5.0)
    assert listener.process(sound("flute", 1)) == classifier().process(sound("flute", 1))


def test_whatever_states_its_format_is_read_alike():
    counts = np.int16(32767 * sound("flute", 1))
    expected = classifier().process(counts)
    floats = (counts / 32768).tolist()
    for block in (memoryview(counts), array.array("h", counts), counts.astype(">i2"), floats):
        assert classifier().process(block) == expected


def test_a_stream_of_many_channels_may_come_a_frame_at_a_time():
    listener = classifier()
    for frames in (64, 1, 0, 2):
        listener.process(np.zeros((frames, 64)))
    assert listener.offset == 67 / RATE


def test_a_restart_counts_the_skipped_time():
    listener = classifier()
    listener.restart(1.0)
    with pytest.raises(ValueError, match="skipped_seconds"):
        listener.restart(np.nan)
    assert listener.offset == 1.0


def test_zeros_and_dc_are_silence():
    assert set(labels(np.zeros(2 * RATE), "snapshot")) == {"silence"}
    assert set(labels(np.full(2 * RATE, 0.3), "snapshot")) == {"silence"}


def test_a_refused_restart_keeps_the_open_events():
    classifier = Classifier()
    classifier.process(sound("flute", 2))
    with pytest.raises(ValueError, match="whole rate"):
        classifier.restart(sample_rate=5)
    assert [(event.label, event.state) for event in classifier.flush()] == [("flute", "end")]
