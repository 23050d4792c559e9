"""A file or a pipe in the place of a microphone. Neither loses a sample: both can wait."""

import time

import numpy as np
from numpy.typing import NDArray

from dlsm_live.audio.files import AudioFile
from dlsm_live.audio.raw import Raw
from dlsm_live.audio.ring import Ring
from dlsm_live.audio.source import MAX_LAG_SECONDS, Source

STEPS_PER_SECOND = 100


class Replay(Source):
    """Plays a file in real time, and a pipe as fast as its audio arrives."""

    live = False

    def __init__(self, name: str, raw: Raw | None = None) -> None:
        super().__init__(name)
        self._raw = raw

    def _produce(self) -> None:
        with AudioFile(self.name, self._raw, live=True) as audio:
            self.channels = audio.channels
            ring = self.ring = Ring(audio.name, audio.rate, audio.channels, self._wake)
            self._real_time, self._due = not audio.is_pipe, time.monotonic()
            step = max(audio.channels, audio.rate // (STEPS_PER_SECOND if self._real_time else 1))
            for block in audio.blocks():
                for start in range(0, len(block), step):
                    if self._closed:
                        return
                    self._play(ring, block[start : start + step])

    def _play(self, ring: Ring, frames: NDArray[np.float32]) -> None:
        self._wait_for_room(ring, len(frames))
        now = time.monotonic()
        self._due += len(frames) / ring.rate
        if not self._real_time or now - self._due > MAX_LAG_SECONDS:
            self._due = now
        elif now < self._due:
            time.sleep(self._due - now)
        ring.write(frames.data.cast("B"), self._due)
