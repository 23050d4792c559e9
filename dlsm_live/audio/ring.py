"""The fixed buffer between the thread that captures and the loop that listens."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

RING_SECONDS = 2


class Ring:
    """One unbroken stretch of interleaved float32 audio, with one writer and one reader.

    The writer never waits: it overwrites the oldest frames. Positions count frames since the
    stretch began, in Python integers, so they never wrap.
    """

    def __init__(self, device: str, rate: int, channels: int, wake: Callable[[], None]) -> None:
        self.device, self.rate, self.channels = device, rate, channels
        self.capacity = RING_SECONDS * rate
        # Frames written, and the monotonic time of the newest: one tuple, so they change together.
        self.head = (0, 0.0)
        self.tail = 0
        self.wake_at = 1
        self.stale = False  # The writer ended it because the audio that followed was old.
        self._wake = wake
        self._frames = np.zeros((self.capacity, channels), np.float32)
        self._bytes = self._frames.data.cast("B")
        self._frame_size = 4 * channels

    @property
    def unread(self) -> int:
        return self.head[0] - self.tail

    def write(self, data: bytes | memoryview, captured_at: float) -> None:
        """Copy in at most `capacity` frames, and wake the reader if it waits for them."""
        written, size = self.head[0], len(data)
        start = written % self.capacity * self._frame_size
        room = len(self._bytes) - start
        if size <= room:
            self._bytes[start : start + size] = data
        else:
            self._bytes[start:] = data[:room]
            self._bytes[: size - room] = data[room:]
        total = written + size // self._frame_size
        self.head = (total, captured_at)
        if written < self.wake_at <= total:
            self._wake()

    def take(self, frames: int) -> NDArray[np.float32]:
        """A copy of the oldest unread frames, shaped (frames, channels)."""
        start = self.tail % self.capacity
        wrapped = start + frames - self.capacity
        if wrapped > 0:
            block = np.concatenate((self._frames[start:], self._frames[:wrapped]))
        else:
            block = self._frames[start : start + frames].copy()
        self.tail += frames
        return block
