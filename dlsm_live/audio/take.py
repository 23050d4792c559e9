"""One recording, written to a new WAV file as it comes."""

import itertools
import time
import wave
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

_SAMPLE_BYTES = 3
_FULL_SCALE = 1 << 23
# A WAV file holds 4 GB.
MAX_FRAMES = ((1 << 32) - 1024) // _SAMPLE_BYTES


class Take:
    """Mono, 24 bits. The file is whole after every block, so even a crash keeps what was heard."""

    def __init__(self, folder: Path, rate: int) -> None:
        self.rate, self.frames = rate, 0
        self.path, self._file = _create(folder)
        self._wave = wave.open(self._file, "wb")  # noqa: SIM115
        self._wave.setparams((1, _SAMPLE_BYTES, rate, 0, "NONE", ""))

    @property
    def seconds(self) -> float:
        return self.frames / self.rate

    def add(self, samples: NDArray[np.float32]) -> None:
        scaled = np.clip(np.nan_to_num(samples), -1, 1 - 1 / _FULL_SCALE) * _FULL_SCALE
        words = np.rint(scaled).astype("<i4").view(np.uint8).reshape(-1, 4)
        self._wave.writeframes(words[:, :_SAMPLE_BYTES].tobytes())
        self._file.flush()
        self.frames += len(samples)

    def close(self) -> None:
        with self._file:
            self._wave.close()


def _create(folder: Path) -> tuple[Path, BinaryIO]:
    folder.mkdir(parents=True, exist_ok=True)
    stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
    for number in itertools.count(1):
        path = folder / (f"{stamp}.wav" if number == 1 else f"{stamp}_{number}.wav")
        try:
            return path, path.open("xb")
        except FileExistsError:
            continue
    raise AssertionError
