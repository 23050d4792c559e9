"""What is kept in memory of a data set, and which part of it is held out."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from dlsm_live.engine.model import RATE
from dlsm_live.errors import DlsmError, UsageError
from dlsm_live.labels import OTHER
from dlsm_live.parallel import Progress, in_parallel
from dlsm_live.training.acoustics import Random
from dlsm_live.training.dataset import Recording
from dlsm_live.training.excerpts import EXCERPT_SAMPLES, Excerpt, read_excerpts

KEPT_SAMPLES = 3600 * RATE  # of all classes together: more than the scenes can use
_ENOUGH_HELD, _MOST_HELD = 0.15, 0.6  # of a class
_TAIL = 0.25  # of a class's only recording
_SHORTEST_TAIL_SECONDS = 2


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
    recordings: Sequence[Recording], rng: Random, progress: Progress, warn: Callable[[str], None]
) -> list[Lesson]:
    """Each class gets an equal part of KEPT_SAMPLES, however much of it there is."""
    sizes = [max(r.path.stat().st_size, 1) if r.path.is_file() else 1 for r in recordings]
    class_sizes = Counter[str]()
    for recording, size in zip(recordings, sizes, strict=True):
        class_sizes[recording.label] += size
    room, seeds = KEPT_SAMPLES // len(class_sizes), rng.spawn(len(recordings))

    def read(index: int) -> list[Excerpt] | DlsmError:
        path, label, _ = recordings[index]
        most = math.ceil(1.5 * room / EXCERPT_SAMPLES * sizes[index] / class_sizes[label])
        try:
            return read_excerpts(path, max(most, 2), seeds[index], keep_pauses=label == OTHER)
        except DlsmError as error:
            return DlsmError(str(error))  # without the traceback, which holds the audio

    kept: dict[str, list[tuple[float, int, float, Excerpt]]] = {name: [] for name in class_sizes}
    used = Counter[str]()
    for index, excerpts in enumerate(in_parallel(read, range(len(sizes)), "Reading", progress)):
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


def hold_out(lessons: Sequence[Lesson], rng: Random) -> list[Lesson]:
    """Marks about a fifth of each class: whole groups, or else files, or else one file's end."""
    totals, held, marked = Counter[str](), Counter[str](), list(lessons)
    for lesson in lessons:
        totals[lesson.recording.label] += lesson.size
    files = Counter(lesson.recording.label for lesson in lessons)

    def hold(units: list[list[int]], labels: set[str], most: float) -> None:
        for unit in (units[number] for number in rng.permutation(len(units))):
            shares = Counter[str]()
            for index in unit:
                shares[lessons[index].recording.label] += lessons[index].size
            wanted = any(held[name] < _ENOUGH_HELD * totals[name] for name in labels & set(shares))
            if wanted and all(held[n] + size <= most * totals[n] for n, size in shares.items()):
                held.update(shares)
                for index in unit:
                    marked[index] = lessons[index]._replace(held_from=0.0)

    groups = defaultdict[tuple[str, int], list[int]](list)
    for index, lesson in enumerate(lessons):
        group = lesson.recording.group
        groups[group, -1 if group else index].append(index)
    singles = [[index] for index in range(len(lessons))]
    for units, most in ((list(groups.values()), _MOST_HELD), (singles, _MOST_HELD)):
        hold(units, set(totals) - set(held), most)

    for index, lesson in enumerate(lessons):
        if files[lesson.recording.label] == 1:
            tail = lesson.excerpts[-max(round(_TAIL * len(lesson.excerpts)), 1) :]
            seconds = sum(len(excerpt.samples) for excerpt in tail) / RATE
            if len(tail) < len(lesson.excerpts) and seconds >= _SHORTEST_TAIL_SECONDS:
                marked[index] = lesson._replace(held_from=tail[0].start)
    return marked
