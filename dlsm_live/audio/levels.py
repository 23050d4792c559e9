"""How loud each channel is, in dBFS."""

import math

import numpy as np
from numpy.typing import NDArray

FLOOR_DB = -120.0


def to_db(power: float) -> float:
    return round(max(FLOOR_DB, 10 * math.log10(power)), 1) if power > 0 else FLOOR_DB


class Levels:
    """Mean power per channel between two readings, and how long each has been exactly zero."""

    def __init__(self, channels: int) -> None:
        self.zero_frames = [0] * channels
        self._energy = [0.0] * channels
        self._frames = 0
        self._last = [FLOOR_DB] * channels

    def add(self, samples: NDArray[np.float32]) -> None:
        frames = len(samples)
        self._frames += frames
        for channel, energy in enumerate(np.einsum("ij,ij->j", samples, samples).tolist()):
            if math.isfinite(energy):
                self._energy[channel] += energy
            self.zero_frames[channel] = self.zero_frames[channel] + frames if energy == 0 else 0

    def read_db(self) -> list[float]:
        if self._frames:
            self._last = [to_db(energy / self._frames) for energy in self._energy]
            self._energy, self._frames = [0.0] * len(self._energy), 0
        return self._last
