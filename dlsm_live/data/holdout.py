"""What is kept in memory of a data set, and which part of it is held out."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dlsm_live.data.dataset import Recording
from dlsm_live.data.excerpts import Excerpt, read_excerpts
from dlsm_live.errors import DlsmError, UsageError
from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import RATE
from dlsm_live.parallel import Progress, in_parallel

KEPT_SAMPLES = 3600 * RATE  # of all classes together: more than the scenes can use
_ENOUGH_HELD, _MOST_HELD = 0.15, 0.6  # of a class
_TAIL = 0.25  # of a class's only long recording
_FEWEST_HELD_SAMPLES = 2 * RATE


class Lesson(NamedTuple):
    recording: Recording
    excerpts: list[Excerpt]
    held_from: float = math.inf  # seconds into the recording

    @property
    def size(self) -> int:
        return sum(len(excerpt.samples) for excerpt in self.excerpts)

    def is_held(self, excerpt: Excerpt) -> bool:
        return excerpt.start >= self.held_from


def read_lessons(
    recordings: Sequence[Recording],
    rng: np.random.Generator,
    progress: Progress,
    warn: Callable[[str], None],
) -> list[Lesson]:
    """Each class gets an equal part of KEPT_SAMPLES, however much of it there is."""
    kept: dict[str, list[tuple[float, int, float, Excerpt]]] = {r.label: [] for r in recordings}
    room, seeds = KEPT_SAMPLES // len(kept), rng.spawn(len(recordings))

    def read(index: int) -> list[Excerpt] | DlsmError:
        path, label, _ = recordings[index]
        try:
            return read_excerpts(path, seeds[index], keep_pauses=label == OTHER)
        except DlsmError as error:
            return DlsmError(str(error))  # without the traceback, which holds the audio

    used = Counter[str]()
    for index, excerpts in enumerate(in_parallel(read, range(len(seeds)), "Reading", progress)):
        label = recordings[index].label
        if isinstance(excerpts, DlsmError):
            warn(str(excerpts))
            continue
        for excerpt in excerpts:
            heapq.heappush(kept[label], (-excerpt.ticket, index, excerpt.start, excerpt))
            used[label] += len(excerpt.samples)
        while used[label] > room:
            used[label] -= len(heapq.heappop(kept[label])[-1].samples)

    lessons: dict[int, Lesson] = {}
    for label, entries in kept.items():
        if not entries:
            raise UsageError(f'the class "{label}" has no usable recording; add one, or remove it')
        for _, index, _, excerpt in sorted(entries, key=lambda entry: entry[1:3]):
            lessons.setdefault(index, Lesson(recordings[index], [])).excerpts.append(excerpt)
    return list(lessons.values())


def hold_out(lessons: Sequence[Lesson], rng: np.random.Generator) -> list[Lesson]:
    """Marks about a fifth of each class: whole groups, or else files, or else one file's end."""
    totals, held, marked = Counter[str](), Counter[str](), list(lessons)
    for lesson in lessons:
        totals[lesson.recording.label] += lesson.size

    def hold(units: list[list[int]], labels: set[str]) -> None:
        for unit in (units[number] for number in rng.permutation(len(units))):
            shares = Counter[str]()
            for index in unit:
                shares[lessons[index].recording.label] += lessons[index].size
            wanted = any(held[name] < _ENOUGH_HELD * totals[name] for name in labels & set(shares))
            wanted &= all(marked[index].held_from for index in unit)
            if wanted and all(
                held[n] + size <= _MOST_HELD * totals[n] for n, size in shares.items()
            ):
                held.update(shares)
                for index in unit:
                    marked[index] = lessons[index]._replace(held_from=0.0)

    groups = defaultdict[tuple[str, int], list[int]](list)
    for index, lesson in enumerate(lessons):
        group = lesson.recording.group
        groups[group, -1 if group else index].append(index)
    singles = [[index] for index in range(len(lessons))]
    for units in (list(groups.values()), singles):
        hold(units, {name for name in totals if held[name] < _FEWEST_HELD_SAMPLES})

    for index in sorted(range(len(lessons)), key=lambda index: -lessons[index].size):
        recording, excerpts, held_from = marked[index]
        tail = excerpts[-max(round(_TAIL * len(excerpts)), 1) :]
        size = sum(len(excerpt.samples) for excerpt in tail)
        wanted = held[recording.label] < _FEWEST_HELD_SAMPLES <= size
        if wanted and held_from and len(tail) < len(excerpts):
            held[recording.label] += size
            marked[index] = Lesson(recording, excerpts, tail[0].start)
    return marked
