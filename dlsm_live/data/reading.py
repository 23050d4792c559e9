"""A data set's sound, read into memory: all of it, or a fair sample of a large one."""

import heapq
import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dlsm_live.data.excerpts import Excerpt, read_excerpts
from dlsm_live.data.recording import Recording
from dlsm_live.errors import DlsmError, UsageError
from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import RATE
from dlsm_live.parallel import Progress, in_parallel

KEPT_SAMPLES = 3600 * RATE  # of all classes together: more than the scenes can use

type Warn = Callable[[str], None]  # takes a line on a recording that is left out


def warn_in_python(line: str) -> None:
    """The Warn of a program that gives none. It names the line that called this package."""
    warnings.warn(line, skip_file_prefixes=(str(Path(__file__).parents[1]),))


class LoadedRecording(NamedTuple):
    """A recording, the excerpts of it that are in memory, and where its held-out part starts."""

    recording: Recording
    excerpts: list[Excerpt]
    held_from: float = math.inf  # seconds: 0 if all of it is held out, and infinite if none is

    @property
    def size(self) -> int:
        return sum(len(excerpt.samples) for excerpt in self.excerpts)

    def is_held(self, excerpt: Excerpt) -> bool:
        return excerpt.start >= self.held_from


def load_recordings(
    recordings: Sequence[Recording],
    rng: np.random.Generator,
    progress: Progress,
    warn: Warn,
    kept_samples: int = KEPT_SAMPLES,
) -> list[LoadedRecording]:
    """Each class gets an equal part of `kept_samples`, however much of it there is."""
    counts = Counter(label for recording in recordings for label in recording.labels)
    room, seeds = kept_samples // len(counts), rng.spawn(len(recordings))

    def read(index: int) -> list[Excerpt] | DlsmError:
        source, labels, _ = recordings[index]
        try:
            return read_excerpts(source, seeds[index], keep_pauses=labels == (OTHER,))
        except DlsmError as error:
            return DlsmError(str(error))  # without the traceback, which holds the audio

    kept, used = defaultdict[str, list[tuple[float, int, float, Excerpt]]](list), Counter[str]()
    for index, excerpts in enumerate(in_parallel(read, range(len(seeds)), "Reading", progress)):
        if isinstance(excerpts, DlsmError):
            warn(str(excerpts))
            continue
        label = min(recordings[index].labels, key=counts.__getitem__)  # a mixture's rarest class
        for excerpt in excerpts:
            heapq.heappush(kept[label], (-excerpt.ticket, index, excerpt.start, excerpt))
            used[label] += len(excerpt.samples)
        while used[label] > room:
            used[label] -= len(heapq.heappop(kept[label])[-1].samples)

    loaded: dict[int, LoadedRecording] = {}
    for entries in kept.values():
        for _, index, _, excerpt in sorted(entries, key=lambda entry: entry[1:3]):
            if index not in loaded:
                loaded[index] = LoadedRecording(recordings[index], [])
            loaded[index].excerpts.append(excerpt)
    if lost := counts.keys() - {label for index in loaded for label in recordings[index].labels}:
        raise UsageError(f'the class "{min(lost)}" has no usable recording; add one, or remove it')
    return list(loaded.values())
