"""What a model remembers of its old classes, and whether it still knows them once extended."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlsm_live.errors import DlsmError, UsageError
from dlsm_live.learning.batches import Batches, Noise
from dlsm_live.learning.fitting import with_networks
from dlsm_live.learning.networks import Network, forward, from_readouts
from dlsm_live.learning.windows import Role, select
from dlsm_live.model.file import load_model
from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import Examples, Floats, Integers, Model
from dlsm_live.parallel import in_parallel
from dlsm_live.scenes.acoustics import Random

MOST_FORGOTTEN = 0.02  # of a class's recall
_STRENGTHS = (1.0, 0.9, 0.8, 0.7)  # shares of the change in the weights; less learns nothing
_OFTEN_WRONG, _HARDLY_LESS = 0.35, 0.65
_UNDISTURBED = Noise(snapshot=0.0, window=0.0, dropout=0.0)


class Change(NamedTuple):
    """An old class's recall, on remembered windows that the fit did not see.

    An instrument's window counts by its score. Remembered ones win by a wide margin, so a count
    of their wins would hide what other players' instruments lose.
    """

    label: str
    before: float
    after: float
    windows: int

    @property
    def forgotten(self) -> bool:
        """Among few windows, the loss of one says nothing."""
        return self.before - self.after > max(MOST_FORGOTTEN, 1 / self.windows) + 1e-9


def load_base(model: str | Path | Model) -> Model:
    """A model that can be taught more."""
    base = model if isinstance(model, Model) else load_model(model)
    if base.memory is None or OTHER not in base.labels:
        raise UsageError(
            f"{base.name} cannot be extended; only a model of the default recipe can, "
            "if it has kept its memory"
        )
    return base


def memory_of(model: Model) -> Examples:
    assert model.memory is not None
    return model.memory


def twins(memory: Examples, pretrained: Examples) -> Integers:
    """For each window, its index in the pretrained memory if it came from there, or else -1."""

    def keys(examples: Examples) -> list[bytes]:
        return [row.tobytes() for row in examples.states[examples.windows[:, -1]]]

    places = {key: place for place, key in enumerate(keys(pretrained))}
    return np.array([places.get(key, -1) for key in keys(memory)], np.int32)


def present_roles(memory: Examples, pretrained: Examples, twin: Integers) -> list[Role]:
    """What each pretrained class counts as in a memory, going by the windows that it leads."""
    now, then = memory.targets[:, 1], np.where(twin < 0, -1, pretrained.targets[twin, 1])
    led = (now[(then == known) & (now >= 0)] for known in range(pretrained.present.shape[2]))
    return [(int(np.bincount(some).argmax()),) if len(some) else () for some in led]


def set_aside(memory: Examples, share: float, rng: Random) -> NDArray[np.bool_]:
    """That share of each class's windows. Those that have a snapshot in common stay together."""
    order = np.argsort(memory.windows[:, -1])
    rows = memory.windows[order]
    firsts = np.where(rows < 0, rows[:, -1:], rows).min(axis=1)
    opens = np.r_[True, firsts[1:] > rows[:-1, -1]]
    classes = memory.targets[order[opens], 1]
    place = np.argsort(np.lexsort((rng.random(len(classes)), classes)))
    aside = np.empty(len(order), np.bool_)
    aside[order] = (np.floor((place + 1) * share) > np.floor(place * share))[np.cumsum(opens) - 1]
    return aside


def _rightness(model: Model, examples: Examples) -> Floats:
    """For each window, the score of the class that leads it. For `other`, whether that wins."""
    networks, classes = from_readouts(model.readouts), len(model.labels)

    def believe(liquid: int) -> Floats:
        rng = np.random.default_rng(0)
        batches = Batches(examples.states, model.readouts, liquid, _UNDISTURBED, rng)
        beliefs: Floats = forward(networks[liquid], *batches.of(examples.windows), classes).beliefs
        return beliefs

    scores = np.mean(list(in_parallel(believe, range(len(networks)))), axis=0)[1]
    truth, other = examples.targets[:, 1], model.labels.index(OTHER)
    # Any added class takes a little of `other`'s score everywhere, which does no harm.
    return np.where(
        truth == other, scores.argmax(axis=0) == other, scores[truth, np.arange(len(truth))]
    )


def compare(base: Model, extended: Model, unseen: Examples) -> list[Change]:
    unseen = select(unseen, unseen.targets[:, 1] >= 0)
    truth = unseen.targets[:, 1]
    if not len(truth):
        return []
    before, after = (_rightness(model, unseen) for model in (base, extended))
    return [
        Change(label, float(before[own].mean()), float(after[own].mean()), int(own.sum()))
        for index, label in enumerate(base.labels)
        if (own := truth == index).any()
    ]


def resists(start: Model, taught: Model, own: Examples, classes: Collection[int]) -> bool:
    """Whether one of those classes is still often wrong, and hardly less so than at the start."""
    before, after = (_rightness(model, own) < 0.5 for model in (start, taught))
    return any(
        after[led].mean() > max(_OFTEN_WRONG, _HARDLY_LESS * before[led].mean())
        for index in classes
        if (led := own.targets[:, 1] == index).any()
    )


def weakened(start: Model, taught: Model, strength: float) -> Model:
    """With only that share of the change in its read-outs."""
    pairs = zip(from_readouts(start.readouts), from_readouts(taught.readouts), strict=True)
    share = np.float32(strength)
    networks = [
        Network(*(old + share * (new - old) for old, new in zip(*pair, strict=True)))
        for pair in pairs
    ]
    return with_networks(taught, networks)


def safe_strength(
    base: Model, start: Model, taught: Model, unseen: Examples
) -> tuple[float, list[Change]]:
    """The greatest at which no class is forgotten, or else 1, and what it does to each."""
    tried = []
    for strength in _STRENGTHS:
        tried.append((strength, compare(base, weakened(start, taught, strength), unseen)))
        if not any(change.forgotten for change in tried[-1][1]):
            return tried[-1]
    return tried[0]


def refuse_forgetting(changes: Sequence[Change], override: str) -> None:
    lost = [f'"{c.label}" from {c.before:.1%} to {c.after:.1%}' for c in changes if c.forgotten]
    if lost:
        raise DlsmError(
            f"no model was made, since recall would drop for {', '.join(lost)}; add recordings of "
            f"what is lost, take out those that sound like it, or accept that with {override}"
        )
