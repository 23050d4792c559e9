"""Fits the default recipe's read-outs to examples, with Adam."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlsm_live.engine.kernels.jit import entry_point
from dlsm_live.engine.kernels.simd import LANES, load, multiply_add, store, zeros
from dlsm_live.learning.networks import Network, from_readouts, gradients, new_network, to_readouts
from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import (
    STATE_STEPS,
    WINDOW_SNAPSHOTS,
    Examples,
    Floats,
    Integers,
    Readouts,
)
from dlsm_live.parallel import Progress, checkpoint, in_parallel
from dlsm_live.scenes.acoustics import Random
from dlsm_live.scenes.truth import UNKNOWN

_NOISE_VALUES = 1 << 17
_LEAST_SPREAD = 0.02  # so that an input that hardly moves is not blown up


class Schedule(NamedTuple):
    steps: int
    batch: int = 128
    hidden: int = 64
    context: int = 64
    rate: float = 3e-3
    weight_decay: float = 0.05
    snapshot_noise: float = 0.2  # on the inputs, in standard deviations
    window_noise: float = 0.35  # the same all through a window, as another instrument's would be
    block_dropout: float = 0.2  # of blocks of 16 inputs, for a whole window
    splices: float = 0.12  # windows that start with another sound
    openings: float = 0.05  # windows that start in silence


@entry_point
def _fill(
    batch: Floats,
    states: NDArray[np.int8],
    rows: Integers,
    blocks: Integers,
    scaling: Floats,
    noise: Floats,
    offsets: Integers,
    kept: Floats,
) -> None:
    slots, windows, width = batch.shape
    for slot in range(slots):
        for window in range(windows):
            row, offset = max(rows[window, slot], 0) * states.shape[1], offsets[window, slot]
            lasting = noise.shape[1] + offsets[window, slots]
            for block in range(len(blocks)):
                at = block * LANES
                state = load(states, row + blocks[block])
                value = multiply_add(state, load(scaling, at), load(scaling, width + at))
                value = value + load(noise, offset + at) + load(noise, lasting + at)
                value = value * kept[window, block]
                store(batch, (slot * windows + window) * width + at, value)


def _draw(examples: Examples, schedule: Schedule, rng: Random) -> Iterator[tuple[Integers, ...]]:
    """The rows and the targets of each step's batch."""
    shares, count = np.cumsum(examples.weights, dtype=np.float64), schedule.steps * schedule.batch
    chosen = rng.permutation(np.searchsorted(shares, np.sort(rng.random(count)) * shares[-1]))
    rows, targets = examples.windows[chosen], examples.targets[chosen]

    # A snapshot must follow a change of sound at once, and a window once the new sound fills most.
    chance, old = rng.random(count), rng.integers(1, WINDOW_SNAPSHOTS, count)
    spliced, opening = chance < schedule.splices, chance > 1 - schedule.openings
    early = np.arange(WINDOW_SNAPSHOTS) < old[:, None]
    before, after = np.roll(targets[:, 1], 1), targets[:, 1]
    rows = np.where(early & spliced[:, None], np.roll(rows, 1, axis=0), rows)
    rows[early & opening[:, None]] = -1
    settled = (targets[:, 0] == after) & (opening | (old == 1) | (before == after))
    targets[:, 1] = np.where(~(spliced | opening) | settled, after, UNKNOWN)
    return zip(np.split(rows, schedule.steps), np.split(targets, schedule.steps), strict=True)


def _fit(
    network: Network,
    examples: Examples,
    other: int,
    inputs: Integers,
    scaling: Floats,
    schedule: Schedule,
    rng: Random,
) -> Network:
    flat = np.concatenate([array.ravel() for array in network])
    pieces = np.split(flat, np.cumsum([array.size for array in network])[:-1])
    network = Network(*(piece.reshape(a.shape) for piece, a in zip(pieces, network, strict=True)))
    momentum, power = np.zeros_like(flat), np.zeros_like(flat)
    noise = rng.standard_normal(_NOISE_VALUES + len(inputs), np.float32)
    noise = np.stack([noise * schedule.snapshot_noise, noise * schedule.window_noise])
    batch, blocks = zeros(WINDOW_SNAPSHOTS, schedule.batch, len(inputs)), inputs[::LANES].copy()
    survival = np.float32(1 - schedule.block_dropout)

    for step, (rows, targets) in enumerate(_draw(examples, schedule, rng), 1):
        checkpoint()
        offsets = rng.integers(
            _NOISE_VALUES, size=(len(rows), WINDOW_SNAPSHOTS + 1), dtype=np.int32
        )
        kept = (rng.random((len(rows), len(blocks))) < survival).astype(np.float32) / survival
        _fill(batch, examples.states, rows, blocks, scaling, noise, offsets, kept)
        heard = (rows.T >= 0).astype(np.float32)[..., None]
        layers = gradients(network, batch, heard, targets, other)
        slopes = np.concatenate([array.ravel() for array in layers])
        rate = schedule.rate * min(step / 50, 1) * (1 - step / (schedule.steps + 1))
        _adam(flat, slopes, momentum, power, rate, 1 - 0.99**step, schedule.weight_decay)
    return network


@entry_point
def _adam(
    weights: Floats,
    slopes: Floats,
    momentum: Floats,
    power: Floats,
    rate: float,
    warmth: float,
    decay: float,
) -> None:
    real = np.float32
    shrink, stride = real(1 - rate * decay), real(rate * np.sqrt(warmth))
    for index in range(len(weights)):
        slope = slopes[index] + real(1e-15)  # a dead unit must not decay into denormals
        momentum[index] += real(0.1) * (slope - momentum[index])
        power[index] += real(0.01) * (slope * slope - power[index])
        change = stride * momentum[index] / (np.sqrt(power[index]) + real(1e-8))
        weights[index] = weights[index] * shrink - change


def fit_readouts(
    examples: Examples,
    start: Readouts | Integers,
    labels: Sequence[str],
    schedule: Schedule,
    rng: Random,
    progress: Progress,
) -> Readouts:
    """`start` is read-outs to go on from, or else each liquid's inputs, in blocks of 16."""
    if isinstance(start, Readouts):
        inputs, centre, gain = start.inputs, start.centre, start.gain
    else:
        rows = rng.choice(examples.windows[:, -1], 4000)
        some = examples.states[rows].astype(np.float32) / STATE_STEPS
        inputs, centre = start, some.mean(axis=0)[start]
        gain = np.reciprocal(np.maximum(some.std(axis=0), _LEAST_SPREAD)[start], dtype=np.float32)
    seeds, classes, other = rng.spawn(len(inputs)), len(labels), labels.index(OTHER)

    def fit(liquid: int) -> Network:
        sizes = inputs.shape[1], schedule.hidden, schedule.context, classes
        network = (
            from_readouts(start, liquid, classes)
            if isinstance(start, Readouts)
            else new_network(*sizes, seeds[liquid])
        )
        scaling = np.stack([gain[liquid] / STATE_STEPS, -centre[liquid] * gain[liquid]])
        return _fit(network, examples, other, inputs[liquid], scaling, schedule, seeds[liquid])

    networks = list(in_parallel(fit, range(len(inputs)), "Fitting", progress))
    return to_readouts(networks, "relu", inputs, centre, gain)
