"""One labelled recording: a file, or samples in memory."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

from numpy.typing import ArrayLike

from dlsm_live.audio.conversion import Converter
from dlsm_live.audio.files import AudioFile
from dlsm_live.audio.samples import to_float
from dlsm_live.model.parts import RATE, Floats
from dlsm_live.parallel import checkpoint

JOINER = "+"  # between the names of classes that sound together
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


class Recording(NamedTuple):
    source: Source
    labels: tuple[str, ...]  # the classes that sound in it, sorted
    group: str = ""  # one instrument or speaker, which is held out whole

    @property
    def label(self) -> str:
        return JOINER.join(self.labels)


class Listed(NamedTuple):
    """A recording as a folder, a table or a program names it, before its label is checked."""

    source: Source
    label: str
    group: str
    where: str  # what to name in a complaint
    may_join: bool = True  # whether a JOINER in the label parts it


def decode(source: Source) -> Iterator[Floats]:
    """A recording as the stepper would get it, a block at a time."""
    opened: AbstractContextManager[AudioFile | InMemory]
    opened = nullcontext(source) if isinstance(source, InMemory) else AudioFile(source)
    with opened as audio:
        converter = Converter(audio.rate, RATE)
        for block in audio.blocks():
            checkpoint()
            yield converter.convert(block)
