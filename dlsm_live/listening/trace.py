"""Everything that happens inside a model while it hears a sound."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dlsm_live.engine.stepper import Stepper
from dlsm_live.engine.voting import SNAPSHOT
from dlsm_live.errors import DlsmError, UsageError
from dlsm_live.listening.files import TOO_SHORT
from dlsm_live.listening.sounds import InMemory, Source, decode
from dlsm_live.model.file import load_model
from dlsm_live.model.parts import (
    HOP,
    RATE,
    SNAPSHOT_SAMPLES,
    SNAPSHOT_TICKS,
    WINDOW_SNAPSHOTS,
    Floats,
    Integers,
    Model,
)

LONGEST_MINUTES = 10  # a trace takes up to 70 MB a minute


@dataclass(frozen=True, eq=False)
class Trace:
    """Up to the last whole snapshot. Neurons are numbered liquid by liquid."""

    labels: tuple[str, ...]
    inputs: Floats  # (ticks, channels): the front end's output
    spikes: NDArray[np.bool_]  # (ticks, neurons)
    activations: Floats  # (snapshots, neurons)
    states: Floats  # (snapshots, features): what the read-outs see, one's after another's
    beliefs: Floats  # (snapshots, liquids, classes); zero in silence
    votes: Integers  # (snapshots, classes), as in the snapshot messages

    @property
    def tick_times(self) -> NDArray[np.float64]:
        """When each tick ends, in seconds."""
        return np.arange(1, len(self.spikes) + 1, dtype=np.float64) * (HOP / RATE)

    @property
    def snapshot_times(self) -> NDArray[np.float64]:
        return self.tick_times[SNAPSHOT_TICKS - 1 :: SNAPSHOT_TICKS]


def trace(
    sound: str | os.PathLike[str] | ArrayLike,
    model: str | Path | Model = "default",
    *,
    sample_rate: int | None = None,
) -> Trace:
    """Runs a file, or samples at `sample_rate`, through the live code, and keeps every stage.

    >>> import dlsm_live
    >>> from dlsm_live.demo import CLIP
    >>> trace = dlsm_live.trace(CLIP, model="paper")
    >>> trace.spikes.shape[1], trace.spikes.dtype.name, trace.states.shape[1]
    (3200, 'bool', 2560)
    >>> trace.labels[trace.votes[:15].sum(axis=0).argmax()]
    'flute'
    """
    model = model if isinstance(model, Model) else load_model(model)
    samples = _read(_as_source(sound, sample_rate))
    stepper, layout = Stepper(model, record=True), model.layout
    ballot, seen = stepper.ballot, model.readouts.inputs.ravel()
    snapshots = len(samples) // SNAPSHOT_SAMPLES
    stages: list[NDArray[Any]] = []
    for number in stepper.snapshots(samples):
        slot = number % WINDOW_SNAPSHOTS
        now = (
            stepper.inputs,
            stepper.spikes,
            stepper.state[layout.activations :],
            stepper.state[seen],
            ballot.beliefs[slot] * ballot.audible[slot],
            ballot.votes[SNAPSHOT],
        )
        stages = stages or [np.empty((snapshots, *values.shape), values.dtype) for values in now]
        for stage, values in zip(stages, now, strict=True):
            stage[number - 1] = values
    inputs, spikes = (stage.reshape(snapshots * SNAPSHOT_TICKS, -1) for stage in stages[:2])
    return Trace(model.labels, inputs, spikes, *stages[2:])


def _as_source(sound: str | os.PathLike[str] | ArrayLike, sample_rate: int | None) -> Source:
    if isinstance(sound, str | os.PathLike):
        if sample_rate is not None:
            raise UsageError(f"{sound}: a file states its own rate; leave out sample_rate")
        return Path(sound)
    if sample_rate is None:
        raise UsageError("samples do not state their rate; pass sample_rate=")
    return InMemory("the sound", sound, sample_rate)


def _read(source: Source) -> Floats:
    blocks, length = [], 0
    for block in decode(source):
        blocks.append(block)
        if (length := length + len(block)) > LONGEST_MINUTES * 60 * RATE:
            raise UsageError(f"{source}: is over {LONGEST_MINUTES} minutes; trace a part of it")
    if length < SNAPSHOT_SAMPLES:
        raise DlsmError(f"{source}: {TOO_SHORT}")
    return np.concatenate(blocks)
