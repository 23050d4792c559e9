"""The ring and its reader, with a source that the test drives by hand."""

import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlsm_live.audio.capture import Capture, Losses
from dlsm_live.audio.ring import Ring
from dlsm_live.audio.source import Source

RATE = 100


class HandFed(Source):
    def start(self, wake):
        self.ring = Ring("hand", RATE, 1, wake)

    def feed(self, frames, age=0.0):
        for frame in range(frames):
            self.ring.write(np.float32(frame).tobytes(), time.monotonic() - age)

    def _produce(self):
        raise NotImplementedError


@given(
    st.lists(st.integers(1, 2 * RATE), max_size=30),
    st.integers(1, 3),
    st.sampled_from([0, 2**31 - 150, 2**32 - 150, 2**64]),
)
def test_the_ring_gives_back_what_went_in_however_long_it_has_run(sizes, channels, start):
    ring = Ring("test", RATE, channels, lambda: None)
    ring.head, ring.tail = (start, 0.0), start
    random = np.random.default_rng(0)
    for size in sizes:
        frames = random.random((size, channels), np.float32)
        ring.write(frames.tobytes(), 0.0)
        np.testing.assert_array_equal(ring.take(ring.unread), frames)
    assert ring.tail == start + sum(sizes)


def test_the_reader_is_woken_once_when_its_frames_are_there():
    source, wakes = HandFed("hand"), []
    capture = Capture(source, lambda: wakes.append(source.ring.unread))
    source.feed(1)
    capture.read()
    assert capture.wake_after(30)
    source.feed(40)
    assert wakes == [1, 30]
    assert not capture.wake_after(30)


@given(st.integers(RATE, 5 * RATE))
def test_a_late_reader_skips_ahead_and_counts_overrun_and_stale_audio_apart(frames):
    source = HandFed("hand")
    capture = Capture(source, lambda: None)
    source.feed(frames)
    assert capture.read() is None
    kept = min(frames, source.ring.capacity)
    assert capture.losses == Losses(ring_overrun_samples=frames - kept, stale_samples=kept)
    source.feed(5)
    block = capture.read()
    assert (len(block.samples), block.gap) == (5, pytest.approx(frames / RATE))
    source.feed(5)
    assert capture.read().gap is None


def test_time_spent_in_suspend_is_a_gap(monkeypatch):
    source = HandFed("hand")
    capture = Capture(source, lambda: None)
    source.feed(5)
    capture.read()
    source.feed(10)
    awake = time.clock_gettime
    monkeypatch.setattr(time, "clock_gettime", lambda clock: awake(clock) + 3600)
    assert capture.read() is None
    for gap in (pytest.approx(3600.1, abs=0.5), None):
        source.feed(5)
        assert capture.read().gap == gap
    assert capture.losses.stale_samples == 10
    assert capture.losses.outage_samples == pytest.approx(3600 * RATE, abs=RATE)


def test_a_little_audio_is_stale_too_if_it_is_old():
    source = HandFed("hand")
    capture = Capture(source, lambda: None)
    source.feed(5, age=4)
    assert capture.read() is None
    assert capture.losses == Losses(stale_samples=5)
