"""What a model's decisions rest on: how far its beliefs fall when a part of the sound is gone."""

import itertools
from collections import defaultdict
from pathlib import Path

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from dlsm_live.data.dataset import Data, read_dataset
from dlsm_live.data.reading import Warn, load_recordings, warn_in_python
from dlsm_live.data.recording import JOINER
from dlsm_live.engine.stepper import Stepper
from dlsm_live.engine.voting import WINDOW
from dlsm_live.errors import UsageError
from dlsm_live.evaluation.marking import right_answers
from dlsm_live.evaluation.removal import PARTS, without_each_part
from dlsm_live.model.file import load_model
from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import RATE, WINDOW_SNAPSHOTS, Floats, Model
from dlsm_live.parallel import Progress, checkpoint, in_parallel, quietly

SECONDS_PER_CLASS = 60


class Reliance(Struct):
    belief: float  # in the right answer, on the whole sound
    drops: dict[str, float]  # how much of it is lost without each part; negative if it grows

    @property
    def strongest(self) -> str:
        return max(self.drops, key=self.drops.__getitem__)


class ClassReliance(Reliance):
    """The mean of the liquids', and then each one's own."""

    seconds: float
    liquids: list[Reliance]


class Explanation(Struct):
    model: str
    parts: tuple[str, ...]
    classes: dict[str, ClassReliance]
    remarks: list[str]  # on files that were passed over


def explain(
    data: Data,
    model: str | Path | Model = "default",
    *,
    progress: Progress = quietly,
    warn: Warn = warn_in_python,
) -> Explanation:
    """For each class of the data and each liquid, what the belief in the right answer rests on.

    >>> import dlsm_live
    >>> from dlsm_live.demo import CLIP
    >>> from dlsm_live.listening.sounds import decode
    >>> flute = next(decode(CLIP))[:66_150]
    >>> found = dlsm_live.explain([(flute, 22_050, "flute")]).classes["flute"]
    >>> len(found.liquids), found.drops["0-125 Hz"] < found.drops[found.strongest]
    (10, True)
    """
    loaded = model if isinstance(model, Model) else load_model(model)
    dataset = read_dataset(data, loaded.labels, part="testing")
    for line in dataset.left_out:
        warn(line)
    if OTHER not in loaded.labels and (unknown := set(dataset.labels) - set(loaded.labels)):
        raise UsageError(
            f'{dataset.name}: the model has no right answer for "{min(unknown)}"; give only its '
            f"classes: {', '.join(loaded.labels)}"
        )
    room, rng = SECONDS_PER_CLASS * RATE * len(dataset.labels), np.random.default_rng(0)
    excerpts = [
        (each.recording.labels, excerpt.samples)
        for each in load_recordings(dataset.recordings, rng, progress, warn, room)
        for excerpt in each.excerpts
    ]

    def probe(excerpt: tuple[tuple[str, ...], Floats]) -> NDArray[np.float64]:
        labels, samples = excerpt
        right = np.isin(loaded.labels, right_answers(labels, loaded))
        sounds = itertools.chain([samples], without_each_part(samples))
        return np.array([_beliefs(loaded, sound) @ right for sound in sounds])

    probed, lengths = defaultdict(list), defaultdict(list)
    for index, beliefs in enumerate(in_parallel(probe, excerpts, "Probing", progress)):
        labels, samples = excerpts[index]
        probed[JOINER.join(labels)].append(beliefs)
        lengths[JOINER.join(labels)].append(len(samples))
    classes = {}
    for name in sorted(probed):
        beliefs = np.average(probed[name], axis=0, weights=lengths[name])  # (1 + parts, liquids)
        whole, liquids = _reliance(beliefs.mean(axis=1)), list(map(_reliance, beliefs.T))
        seconds = round(sum(lengths[name]) / RATE, 1)
        classes[name] = ClassReliance(whole.belief, whole.drops, seconds, liquids)
    return Explanation(loaded.name, PARTS, classes, dataset.remarks)


def _beliefs(model: Model, samples: Floats) -> NDArray[np.float64]:
    """(liquids, classes): the mean over the windows, in which a louder one counts for more."""
    checkpoint()
    stepper = Stepper(model)
    ballot, weights = stepper.ballot, 0.0
    sums = np.zeros(ballot.beliefs.shape[1:])
    for number in stepper.snapshots(samples):
        if ballot.audible[number % WINDOW_SNAPSHOTS]:
            weight = 10 ** (ballot.levels_db[WINDOW] / 20)
            sums += weight * ballot.beliefs[WINDOW_SNAPSHOTS]
            weights += weight
    return sums / (weights or 1)


def _reliance(beliefs: NDArray[np.float64]) -> Reliance:
    drops = (beliefs[0] - beliefs[1:]).round(4).tolist()
    return Reliance(round(float(beliefs[0]), 4), dict(zip(PARTS, drops, strict=True)))
