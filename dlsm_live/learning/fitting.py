"""Fits read-outs to examples, with Adam."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlsm_live.engine.kernels.jit import entry_point
from dlsm_live.learning.batches import Batches, Noise
from dlsm_live.learning.networks import (
    Network,
    forward,
    from_readouts,
    gradients,
    output_slopes,
    to_readouts,
)
from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import Examples, Floats, Model
from dlsm_live.parallel import Progress, checkpoint, in_parallel
from dlsm_live.scenes.acoustics import Random

_WARMING_STEPS = 20


class Schedule(NamedTuple):
    steps: int
    batch: int
    inner_rate: float  # of the hidden and context layers
    output_rate: float
    rivalry: float  # the weight of the loss among the classes that are not `other`
    noise: Noise


class Rehearsal(NamedTuple):
    """For the windows marked, each read-out aims at what it said in the base, not at the label."""

    base: Model
    windows: NDArray[np.bool_]


def _aims(examples: Examples, chosen: NDArray[np.intp], heads: int) -> tuple[Floats, Floats]:
    """The wanted beliefs, and where they are known."""
    present, targets = examples.present[chosen].transpose(1, 2, 0), examples.targets[chosen].T
    leads = np.where(targets[:, None] < 0, -1, targets[:, None] == np.c_[: present.shape[1]])
    truth = np.concatenate([leads, present])[:heads]
    return (truth > 0).astype(np.float32), (truth >= 0).astype(np.float32)


@entry_point
def _adam(
    weights: Floats, slopes: Floats, momentum: Floats, power: Floats, rates: Floats, factor: float
) -> None:
    real = np.float32
    for index in range(len(weights)):
        slope = slopes[index] + real(1e-15)  # a dead unit must not decay into denormals
        momentum[index] += real(0.1) * (slope - momentum[index])
        power[index] += real(0.01) * (slope * slope - power[index])
        stride = real(factor) * rates[index] / (np.sqrt(power[index]) + real(1e-8))
        weights[index] -= stride * momentum[index]


class _Adam:
    """Holds a copy of a network, whose arrays are views of one."""

    def __init__(self, start: Network, schedule: Schedule) -> None:
        self._flat, self._steps = np.concatenate(start, axis=None), schedule.steps
        pieces = np.split(self._flat, np.cumsum([array.size for array in start])[:-1])
        self.network = Network(*(p.reshape(a.shape) for p, a in zip(pieces, start, strict=True)))
        self._momentum, self._power = np.zeros_like(self._flat), np.zeros_like(self._flat)
        self._rates = np.full_like(self._flat, schedule.inner_rate)
        self._rates[-start.output_weights.size - start.output_bias.size :] = schedule.output_rate

    def step(self, number: int, slopes: Network) -> None:
        factor = min(number / _WARMING_STEPS, 1) * (1 - number / (self._steps + 1))
        factor *= (1 - 0.99**number) ** 0.5
        flat_slopes = np.concatenate(slopes, axis=None)
        _adam(self._flat, flat_slopes, self._momentum, self._power, self._rates, factor)


def with_networks(model: Model, networks: Sequence[Network]) -> Model:
    old = model.readouts
    return replace(model, readouts=to_readouts(networks, "relu", old.inputs, old.centre, old.gain))


def fit(
    model: Model,
    examples: Examples,
    rehearsal: Rehearsal | None,
    schedule: Schedule,
    rng: Random,
    progress: Progress,
) -> Model:
    """The model with its read-outs taught further. Windows are drawn by their weights."""
    starts, classes = from_readouts(model.readouts), len(model.labels)
    teachers = from_readouts(rehearsal.base.readouts) if rehearsal else []
    seeds, other = rng.spawn(len(starts)), model.labels.index(OTHER)
    shares, count = np.cumsum(examples.weights, dtype=np.float64), schedule.steps * schedule.batch

    def fit_one(liquid: int) -> Network:
        rng, adam = seeds[liquid], _Adam(starts[liquid], schedule)
        batches = Batches(examples.states, model.readouts, liquid, schedule.noise, rng)
        evenly = (np.arange(count) + rng.random()) * (shares[-1] / count)
        drawn = rng.permutation(np.searchsorted(shares[:-1], evenly))
        for number, chosen in enumerate(drawn.reshape(schedule.steps, -1), 1):
            checkpoint()
            inputs, heard = batches.of(examples.windows[chosen])
            wanted, known = _aims(examples, chosen, model.heads)
            if rehearsal and (old := rehearsal.windows[chosen]).any():
                had = len(rehearsal.base.labels)
                said = forward(teachers[liquid], inputs[:, old], heard[:, old], had).beliefs
                wanted[:, :had, old], wanted[:, had:, old], known[..., old] = said, 0, 1
            values = forward(adam.network, inputs, heard, classes)
            slopes = output_slopes(values.beliefs, wanted, known, other, schedule.rivalry)
            adam.step(number, gradients(adam.network, inputs, heard, values, slopes))
        return adam.network

    return with_networks(model, list(in_parallel(fit_one, range(len(starts)), "Fitting", progress)))
