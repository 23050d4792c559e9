"""A whole sound, in a file or in memory, read in one way."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from numpy.typing import ArrayLike

from dlsm_live.audio.conversion import Converter
from dlsm_live.audio.files import AudioFile
from dlsm_live.audio.samples import to_float
from dlsm_live.model.parts import RATE, Floats
from dlsm_live.parallel import checkpoint

_BLOCK_FRAMES = 1 << 16


class InMemory:
    """Samples shaped (frames,) or (frames, channels), which are read as an AudioFile is."""

    def __init__(self, name: str, samples: ArrayLike, rate: int) -> None:
        self.name, self._samples = name, Converter(rate, RATE).check(samples)
        self.rate = int(rate)

    def __str__(self) -> str:
        return self.name

    def blocks(self) -> Iterator[Floats]:
        for start in range(0, len(self._samples), _BLOCK_FRAMES):
            yield to_float(self._samples[start : start + _BLOCK_FRAMES])


type Source = Path | InMemory


def decode(source: Source) -> Iterator[Floats]:
    """A sound as the stepper would get it, a block at a time."""
    opened: AbstractContextManager[AudioFile | InMemory]
    opened = nullcontext(source) if isinstance(source, InMemory) else AudioFile(source)
    with opened as audio:
        converter = Converter(audio.rate, RATE)
        for block in audio.blocks():
            checkpoint()
            yield converter.convert(block)
