"""Scenes go through the stepper and come out as labelled windows of states."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlsm_live.engine.stepper import Stepper
from dlsm_live.model.parts import STATE_STEPS, WINDOW_SNAPSHOTS, Examples
from dlsm_live.scenes.acoustics import Random
from dlsm_live.scenes.staging import SNAPSHOTS, Scene
from dlsm_live.scenes.truth import UNKNOWN, Truth

type Role = tuple[int, ...]  # the classes that a sound counts as; none if it is left out

_LEADS = 0.65  # the share of the sound
_ROWS = np.arange(SNAPSHOTS)[:, None] + np.arange(1 - WINDOW_SNAPSHOTS, 1)


def examples_of(stepper: Stepper, scene: Scene, truth: Truth, *, background: bool) -> Examples:
    """A window for each audible snapshot of the scene."""
    states = np.empty((SNAPSHOTS, len(stepper.state) - stepper.neurons), np.float32)
    audible = np.empty(SNAPSHOTS, np.bool_)
    for row, number in enumerate(stepper.snapshots(scene.samples)):
        states[row] = stepper.state[: states.shape[1]]
        audible[row] = stepper.ballot.audible[number % WINDOW_SNAPSHOTS]
    targets = np.where(truth.leading.max(axis=2) > _LEADS, truth.leading.argmax(axis=2), UNKNOWN)
    return Examples(
        np.rint(np.clip(states * STATE_STEPS, -127, 127)).astype(np.int8),
        np.where((_ROWS >= 0) & audible[_ROWS], _ROWS, -1).astype(np.int32)[audible],
        targets.astype(np.int32)[audible],
        np.ones(audible.sum(), np.float32),
        np.full(audible.sum(), background),
        truth.present[audible],
    )


def join(parts: Sequence[Examples]) -> Examples:
    starts = np.cumsum([0, *(len(part.states) for part in parts)]).tolist()
    moved = (
        part._replace(windows=np.where(part.windows < 0, -1, part.windows + start))
        for part, start in zip(parts, starts, strict=False)
    )
    return Examples(*map(np.concatenate, zip(*moved, strict=True)))


def select(examples: Examples, windows: NDArray[Any]) -> Examples:
    """Those windows, by index or by mask. The states are shared."""
    return Examples(examples.states, *(values[windows] for values in examples[1:]))


def weighed(examples: Examples, total: float) -> Examples:
    """With weights in the same proportions, which add up to that."""
    return examples._replace(weights=examples.weights * (total / (examples.weights.sum() or 1)))


def balanced(examples: Examples) -> Examples:
    """With the same weight in all for each class that leads."""
    _, leaders, counts = np.unique(examples.targets[:, 1], return_inverse=True, return_counts=True)
    return examples._replace(weights=np.reciprocal(counts[leaders], dtype=np.float32))


def sounding(examples: Examples, classes: Sequence[int]) -> NDArray[np.bool_]:
    """The windows in which any of those classes may be heard."""
    return np.asarray(examples.present[..., list(classes)].any(axis=(1, 2)))


def relabel(examples: Examples, roles: Sequence[Role], classes: int, rng: Random) -> Examples:
    """Among other classes. Each old one has a role, and the windows of one with none are dropped.

    Where a role has several classes, all of them are present, and any of them may lead.
    """
    examples = select(examples, ~sounding(examples, [k for k, r in enumerate(roles) if not r]))
    member = np.array([np.isin(np.arange(classes), role) for role in roles], np.float32)
    heard, unclear = ((examples.present == value) @ member for value in (1, UNKNOWN))
    present = np.where(heard, 1, np.where(unclear, UNKNOWN, 0)).astype(np.int8)
    targets = np.full_like(examples.targets, UNKNOWN)
    for old, role in enumerate(roles):
        led = examples.targets == old
        targets[led] = rng.choice(role or (UNKNOWN,), led.sum())
    return examples._replace(targets=targets, present=present)


def sample(examples: Examples, count: int, rng: Random) -> Examples:
    """At most that many windows, drawn by weight, with only the states that they use."""
    urgency = rng.exponential(size=len(examples.weights)) / np.maximum(examples.weights, 1e-30)
    urgency[examples.windows[:, 0] < 0] *= 1e3  # whole windows first
    few = select(examples, np.sort(np.argsort(urgency)[:count]))
    rows = np.unique(few.windows[few.windows >= 0])
    windows = np.where(few.windows < 0, -1, np.searchsorted(rows, few.windows)).astype(np.int32)
    return few._replace(states=few.states[rows], windows=windows, weights=np.ones_like(few.weights))
