"""Which part of a data set is kept from training, so that a model can be scored on it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from dlsm_live.data.reading import LoadedRecording
from dlsm_live.model.parts import RATE

_ENOUGH_HELD, _MOST_HELD = 0.15, 0.6  # of a class
_TAIL = 0.25  # of a class's only long recording
_FEWEST_HELD_SAMPLES = 2 * RATE


def hold_out(loaded: Sequence[LoadedRecording], rng: np.random.Generator) -> list[LoadedRecording]:
    """Marks about a fifth of each class: whole groups, or else files, or else one file's end."""
    split, groups = _Split(loaded), defaultdict[str | int, list[int]](list)
    for index, each in enumerate(loaded):
        groups[each.recording.group or index].append(index)
    for units in (list(groups.values()), [[index] for index in range(len(loaded))]):
        split.hold_whole([units[number] for number in rng.permutation(len(units))])
    split.hold_ends()
    return split.marked


def doubts_about(marked: Sequence[LoadedRecording]) -> list[str]:
    """Where a score on the held-out part is missing, or says less than it seems to."""
    held = [each for each in marked if each.held_from < math.inf]
    learnt = {(each.recording.labels, each.recording.group) for each in marked if each.held_from}
    doubts = {
        "Too little to hold any out, so no score": _sizes(marked).keys() - _sizes(held).keys(),
        "Scored on the end of their only long recording, which flatters them": set(
            _sizes(each for each in held if each.held_from)
        ),
        "Scored on a group that was also trained on, which flatters them": {
            label
            for (_, labels, group), _, held_from in held
            for label in labels
            if group and not held_from and (labels, group) in learnt
        },
    }
    return [f"{doubt}: {', '.join(sorted(names))}." for doubt, names in doubts.items() if names]


def _sizes(loaded: Iterable[LoadedRecording]) -> Counter[str]:
    """Samples per class. A mixture counts for each of its classes."""
    sizes = Counter[str]()
    for each in loaded:
        sizes.update(dict.fromkeys(each.recording.labels, each.size))
    return sizes


class _Split:
    def __init__(self, loaded: Sequence[LoadedRecording]) -> None:
        self.marked, self._totals, self._held = list(loaded), _sizes(loaded), Counter[str]()

    def _unscored(self) -> set[str]:
        return {label for label in self._totals if self._held[label] < _FEWEST_HELD_SAMPLES}

    def hold_whole(self, units: Iterable[list[int]]) -> None:
        """Each unit is the numbers of recordings that go together."""
        unscored, totals, held = self._unscored(), self._totals, self._held
        for unit in units:
            sizes = _sizes(self.marked[index] for index in unit)
            wanted = any(held[n] < _ENOUGH_HELD * totals[n] for n in unscored.intersection(sizes))
            spared = all(held[n] + size <= _MOST_HELD * totals[n] for n, size in sizes.items())
            if wanted and spared and all(self.marked[index].held_from for index in unit):
                held.update(sizes)
                for index in unit:
                    self.marked[index] = self.marked[index]._replace(held_from=0.0)

    def hold_ends(self) -> None:
        for index, each in sorted(enumerate(self.marked), key=lambda pair: -pair[1].size):
            count = max(round(_TAIL * len(each.excerpts)), 1)
            tail = each._replace(excerpts=each.excerpts[-count:])
            wanted = each.held_from and self._unscored().intersection(each.recording.labels)
            if wanted and _FEWEST_HELD_SAMPLES <= tail.size < each.size:
                self._held.update(_sizes([tail]))
                self.marked[index] = each._replace(held_from=tail.excerpts[0].start)
