"""Scenes go through the stepper and come out as labelled windows of states."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlsm_live.engine.stepper import Stepper
from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import STATE_STEPS, WINDOW_SNAPSHOTS, Examples, Integers, Model
from dlsm_live.parallel import Progress, in_parallel
from dlsm_live.scenes.acoustics import Random, Spectrum
from dlsm_live.scenes.staging import SNAPSHOTS, Player, Scene, stage
from dlsm_live.scenes.truth import UNKNOWN, Truth

_LEADS = 0.65  # the share of the sound
_PLAYING = 10 ** (-28 / 10)  # of the phrase's greatest power
_CLEAR, _DROWNED = 2.0, 0.03  # of the noise's power
_SCENES_PER_TASK = 20
_RUN_ON = 0.4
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


def clear_snapshots(scene: Scene, source: Player) -> NDArray[np.bool_]:
    """Those in which the source can be heard for what it is."""
    return (
        (scene.powers[:, 0] > _PLAYING * scene.powers.max()) & (scene.clarity > _CLEAR)
    ) | source.background


def listen(stepper: Stepper, scene: Scene, source: Player, labels: Sequence[str]) -> Examples:
    """A source without a label gets whichever class the stepper's model gives it."""
    states = np.empty((SNAPSHOTS, len(stepper.state) - stepper.neurons), np.float32)
    audible, winners = np.empty(SNAPSHOTS, np.bool_), np.empty((SNAPSHOTS, 2), np.int32)
    for row, number in enumerate(stepper.snapshots(scene.samples)):
        states[row] = stepper.state[: states.shape[1]]
        audible[row] = stepper.ballot.audible[number % WINDOW_SNAPSHOTS]
        winners[row] = stepper.ballot.winners
    heard = (_ROWS >= 0) & audible[_ROWS]

    drowned = scene.clarity < _DROWNED
    only_noise = np.all(drowned[_ROWS] | ~heard, axis=1)
    if source.label is None:
        targets = np.maximum(winners, UNKNOWN)
    else:
        own, other = labels.index(source.label), labels.index(OTHER)
        clear = clear_snapshots(scene, source)
        enough = np.sum(clear[_ROWS] & heard, axis=1) >= np.minimum(heard.sum(axis=1), 2)
        targets = np.where(
            np.stack([clear, enough], axis=1),
            own,
            np.where(np.stack([drowned, only_noise], axis=1), other, UNKNOWN),
        )
    kept = audible & (targets.max(axis=1) != UNKNOWN)
    leader = targets[kept][..., None]
    return Examples(
        np.rint(np.clip(states * STATE_STEPS, -127, 127)).astype(np.int8),
        np.where(heard, _ROWS, -1).astype(np.int32)[kept],
        targets.astype(np.int32)[kept],
        np.ones(kept.sum(), np.float32),
        (only_noise | source.background)[kept],
        np.where(leader < 0, UNKNOWN, leader == np.arange(len(labels))).astype(np.int8),
    )


def gather(
    model: Model,
    sources: Sequence[Player],
    labels: Sequence[str],
    rooms: Sequence[Spectrum],
    scenes: int,
    rng: Random,
    progress: Progress,
) -> tuple[Examples, Integers]:
    """Examples from that many scenes, and for each window the index of its source."""
    shares = np.cumsum([source.weight for source in sources])
    chosen = np.searchsorted(shares, (np.arange(scenes) + 0.5) * shares[-1] / scenes)
    chosen = np.array(sorted(rng.permutation(chosen), key=lambda index: sources[index].part))
    tasks = np.array_split(chosen, -(-scenes // _SCENES_PER_TASK))

    def play(task: tuple[NDArray[np.intp], Random]) -> list[Examples]:
        heard, part = [], None
        for source in (sources[index] for index in task[0]):
            # Some scenes begin while the last still rings in the frames, but never a held-out one
            # before a trained one. The model's own labels must be for one sound alone.
            if source.part != part or source.label is None or task[1].random() > _RUN_ON:
                stepper, part = Stepper(model), source.part
            heard.append(listen(stepper, stage([source], rooms, task[1]), source, labels))
        return heard

    seeded = list(zip(tasks, rng.spawn(len(tasks)), strict=True))
    parts = [part for done in in_parallel(play, seeded, "Listening", progress) for part in done]
    return join(parts), chosen.repeat([len(part.windows) for part in parts]).astype(np.int32)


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


def classes_of(examples: Examples) -> Integers:
    snapshot, window = examples.targets.T
    return np.where(window == UNKNOWN, snapshot, window)


def balanced(examples: Examples) -> Examples:
    """Each class gets a total weight of 1."""
    classes = classes_of(examples)
    totals = np.bincount(classes, examples.weights)
    return examples._replace(weights=(examples.weights / totals[classes]).astype(np.float32))


def sample(examples: Examples, count: int, rng: Random) -> Examples:
    """At most that many windows, drawn by weight, with only the states that they use."""
    urgency = rng.exponential(size=len(examples.weights)) / np.maximum(examples.weights, 1e-30)
    urgency[examples.windows[:, 0] < 0] *= 1e3  # whole windows first: fitting shortens some itself
    few = select(examples, np.sort(np.argsort(urgency)[:count]))
    rows = np.unique(few.windows[few.windows >= 0])
    windows = np.where(few.windows < 0, -1, np.searchsorted(rows, few.windows)).astype(np.int32)
    return few._replace(states=few.states[rows], windows=windows, weights=np.ones_like(few.weights))
