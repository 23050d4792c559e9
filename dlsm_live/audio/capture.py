"""The reader's side of a source: fresh blocks, the gaps between them, and what was lost."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlsm_live.audio.ring import Ring
from dlsm_live.audio.source import MAX_LAG_SECONDS, Source

POLL_SECONDS = 0.25
STALL_SECONDS = 1.0
# A device that has just been opened may need a while to deliver its first audio.
RETRY_STALLED_SECONDS = 3.0
# Unlike time.monotonic(), it goes on while the machine sleeps. On macOS, CLOCK_MONOTONIC does.
_SLEEPLESS_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_SHORTEST_SLEEP_SECONDS = 0.1


class Block(NamedTuple):
    samples: NDArray[np.float32]  # (frames, channels)
    rate: int
    end_time: float  # Unix time of the last frame
    gap: float | None  # Seconds lost before it; None if it follows on from the previous block


@dataclass
class Losses:
    """Audio that was never classified, by cause. Samples are counted per channel."""

    device_overflows: int = 0
    ring_overrun_samples: int = 0
    stale_samples: int = 0
    outage_samples: int = 0


class Capture:
    """Starts a source and reads it. Call `read` when woken, and at least every POLL_SECONDS."""

    def __init__(self, source: Source, wake: Callable[[], None]) -> None:
        self.losses = Losses()
        self.finished = False
        self._wake = wake
        self._newest: float | None = None  # Capture time of the last frame read or dropped.
        self._after_stale = False
        self._read_at = time.monotonic()
        self._slept = time.clock_gettime(_SLEEPLESS_CLOCK) - self._read_at
        self._start(source)

    def switch(self, source: Source) -> None:
        self.source.close()
        self._start(source)

    def _start(self, source: Source) -> None:
        self.source = source
        self.has_delivered = False
        self._ring: Ring | None = None
        self._gap: float | None = 0.0
        self._overflows = 0
        self._idle = self._idle_since_nudge = 0.0
        source.start(self._wake)

    @property
    def device(self) -> str:
        return self._ring.device if self._ring else self.source.name

    @property
    def problem(self) -> str:
        """Why no audio is coming; empty while it is."""
        if self.source.problem or self._idle < STALL_SECONDS:
            return self.source.problem
        cause = "; it may be unplugged or suspended, or its sound server frozen"
        return f"no audio is coming from {self.device!r}{cause if self.source.live else ''}"

    def read(self) -> Block | None:
        """All the audio that has come since the last call, unless it is stale."""
        # In this order, a pause between the two readings cannot pass for sleep.
        sleepless, now = time.clock_gettime(_SLEEPLESS_CLOCK), time.monotonic()
        source = self.source
        if (asleep := sleepless - now - self._slept) > _SHORTEST_SLEEP_SECONDS:
            self._slept += asleep
            self._count_sleep(asleep)
        finished = source.finished  # Read first: the last frames are written before it is set.
        if source.ring is not self._ring and not (self._ring and self._ring.unread):
            self._after_stale = bool(self._ring and self._ring.stale)
            self._ring, self._gap = source.ring, self._gap or 0.0
        overflows = source.overflows
        self.losses.device_overflows += overflows - self._overflows
        self._overflows = overflows
        # Capped, so that a pause of this process does not pass for a fault of the device.
        elapsed, self._read_at = min(now - self._read_at, 1.2 * POLL_SECONDS), now
        source.supervise(elapsed)
        if self._ring and self._ring.unread:
            self._idle = self._idle_since_nudge = 0.0
            return self._take(self._ring, now)
        if finished and source.failure:
            raise source.failure
        self.finished = finished
        self._count_idle(elapsed)
        return None

    def wake_after(self, frames: int) -> bool:
        """Ask to be woken when that many frames are unread. False if `read` is due already."""
        ring = self._ring
        if ring is not self.source.ring or self.source.finished:
            return False
        if ring is None:
            return True
        ring.wake_at = ring.tail + frames
        return ring.unread < frames

    def _take(self, ring: Ring, now: float) -> Block | None:
        written, captured_at = ring.head
        frames = written - ring.tail
        began = captured_at - frames / ring.rate
        live = self.source.live
        if live and ring.tail == 0 and self._newest is not None:
            self._count_reopening(max(0.0, began - self._newest), ring.rate)
        self._newest = captured_at
        if live and now - began > MAX_LAG_SECONDS:
            overwritten = max(0, frames - ring.capacity)
            self.losses.ring_overrun_samples += overwritten
            self.losses.stale_samples += frames - overwritten
            self._gap = (self._gap or 0.0) + frames / ring.rate
            ring.tail = written
            return None
        # The wall clock is read anew each time, so that `end_time` follows it when it steps.
        block = Block(ring.take(frames), ring.rate, time.time() - (now - captured_at), self._gap)
        self._gap, self.has_delivered = None, True
        if not live:
            self.source.nudge()
        return block

    def _count_sleep(self, seconds: float) -> None:
        """What is unread may be from before the sleep, and so may what a server still holds."""
        if not self.source.live:
            return
        self._gap = (self._gap or 0.0) + seconds
        if ring := self._ring:
            (written, captured_at), tail = ring.head, ring.tail
            if written > tail:
                ring.tail, self._newest = written, captured_at
            self._gap += (written - tail) / ring.rate
            self.losses.stale_samples += written - tail
            self.losses.outage_samples += round(seconds * ring.rate)
        self.source.nudge()

    def _count_reopening(self, seconds: float, rate: int) -> None:
        self._gap = (self._gap or 0.0) + seconds
        if self._after_stale:
            self.losses.stale_samples += round(seconds * rate)
        else:
            self.losses.outage_samples += round(seconds * rate)

    def _count_idle(self, seconds: float) -> None:
        before = self._idle
        self._idle += seconds
        self._idle_since_nudge += seconds
        just_stalled = before < STALL_SECONDS <= self._idle and self._ring and self._ring.tail
        if just_stalled or self._idle_since_nudge > RETRY_STALLED_SECONDS:
            self._idle_since_nudge = 0.0
            self._gap = self._gap or 0.0
            self.source.nudge()
