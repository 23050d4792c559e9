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
from dlsm_live.model.parts import Examples, Integers, Model
from dlsm_live.parallel import in_parallel
from dlsm_live.scenes.acoustics import Random

MOST_FORGOTTEN = 0.02  # of a class's recall
_STRENGTHS = (1.0, 0.85, 0.7, 0.55)  # shares of the change in the weights
_OFTEN_WRONG, _HARDLY_LESS = 0.35, 0.65
# Each window is judged several times, a little disturbed, so that a near tie counts in part.
_HEARINGS, _DISTURBANCE = 6, Noise(snapshot=0.15, window=0.15, dropout=0.0)


class Change(NamedTuple):
    """An old class's recall, on remembered windows that the fit did not see."""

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


def _winners(model: Model, examples: Examples, seed: int) -> NDArray[np.intp]:
    """(hearings, windows). The same seed gives the same disturbances."""
    networks, classes = from_readouts(model.readouts), len(model.labels)

    def vote(liquid: int) -> NDArray[np.floating]:
        rng = np.random.default_rng([seed, liquid])
        batches = Batches(examples.states, model.readouts, liquid, _DISTURBANCE, rng)
        seen = (batches.of(examples.windows) for _ in range(_HEARINGS))
        beliefs = np.array([forward(networks[liquid], *each, classes).beliefs[1] for each in seen])
        settling: NDArray[np.floating] = beliefs / (2 * len(networks))  # of equal votes
        return settling + (beliefs == beliefs.max(axis=1, keepdims=True))

    return np.asarray(np.argmax(sum(in_parallel(vote, range(len(networks)))), axis=1))


def compare(base: Model, extended: Model, unseen: Examples, rng: Random) -> list[Change]:
    unseen, seed = select(unseen, unseen.targets[:, 1] >= 0), int(rng.integers(2**32))
    truth = unseen.targets[:, 1]
    if not len(truth):
        return []
    before, after = ((_winners(m, unseen, seed) == truth).mean(axis=0) for m in (base, extended))
    return [
        Change(label, float(before[own].mean()), float(after[own].mean()), int(own.sum()))
        for index, label in enumerate(base.labels)
        if (own := truth == index).any()
    ]


def resists(
    start: Model, taught: Model, own: Examples, classes: Collection[int], rng: Random
) -> bool:
    """Whether one of those classes is still often wrong, and hardly less so than at the start."""
    truth, seed = own.targets[:, 1], int(rng.integers(2**32))
    before, after = (_winners(model, own, seed) != truth for model in (start, taught))
    return any(
        after[:, led].mean() > max(_OFTEN_WRONG, _HARDLY_LESS * before[:, led].mean())
        for index in classes
        if (led := truth == index).any()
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
    base: Model, start: Model, taught: Model, unseen: Examples, rng: Random
) -> tuple[float, list[Change]]:
    """The greatest at which no class is forgotten, or else 1, and what it does to each."""
    tried = []
    for strength in _STRENGTHS:
        tried.append((strength, compare(base, weakened(start, taught, strength), unseen, rng)))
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
