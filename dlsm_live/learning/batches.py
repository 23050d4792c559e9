"""Windows as one read-out sees them, disturbed as another instrument's would be."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlsm_live.engine.kernels.jit import entry_point
from dlsm_live.engine.kernels.simd import LANES, load, multiply_add, store, zeros
from dlsm_live.model.parts import STATE_STEPS, WINDOW_SNAPSHOTS, Floats, Integers, Readouts
from dlsm_live.scenes.acoustics import Random

_NOISE_VALUES = 1 << 15  # drawn once, and read from a random place each time
_ROWS_FOR_SPREAD = 500


class Noise(NamedTuple):
    snapshot: float  # in standard deviations of the inputs
    window: float  # the same, but steady all through a window
    dropout: float  # the share of inputs that a window loses


@entry_point
def _fill(
    batch: Floats,
    states: NDArray[np.int8],
    rows: Integers,
    blocks: Integers,
    scaling: Floats,
    noise: Floats,
    offsets: Integers,
) -> None:
    slots, windows, width = batch.shape
    for slot in range(slots):
        for window in range(windows):
            row, offset = max(rows[window, slot], 0) * states.shape[1], offsets[window, slot]
            lasting = noise.shape[1] + offsets[window, slots]
            kept = noise.shape[1] + lasting
            for block in range(len(blocks)):
                at = block * LANES
                state = load(states, row + blocks[block])
                value = multiply_add(state, load(scaling, at), load(scaling, width + at))
                value = value + load(noise, offset + at) + load(noise, lasting + at)
                value = value * load(noise, kept + at)
                store(batch, (slot * windows + window) * width + at, value)


class Batches:
    """For one liquid, whose inputs lie in blocks of 16."""

    def __init__(
        self, states: NDArray[np.int8], readouts: Readouts, liquid: int, noise: Noise, rng: Random
    ) -> None:
        inputs, gain = readouts.inputs[liquid], readouts.gain[liquid]
        self._states, self._blocks, self._rng = states, inputs[::LANES].copy(), rng
        self._scaling = np.stack([gain / STATE_STEPS, -readouts.centre[liquid] * gain])
        some = states[rng.integers(len(states), size=_ROWS_FOR_SPREAD)][:, inputs]
        spread, count = np.mean(some.std(axis=0) * self._scaling[0]), _NOISE_VALUES + len(inputs)
        white = spread * rng.standard_normal(count)
        kept = (rng.random(count) >= noise.dropout) / (1 - noise.dropout)
        self._noise = np.array([white * noise.snapshot, white * noise.window, kept], np.float32)

    def of(self, rows: Integers) -> tuple[Floats, Floats]:
        """The inputs of those windows, and which of their snapshots are heard."""
        batch = zeros(WINDOW_SNAPSHOTS, len(rows), self._scaling.shape[1])
        offsets = self._rng.integers(0, _NOISE_VALUES, (len(rows), WINDOW_SNAPSHOTS + 1), np.int32)
        _fill(batch, self._states, rows, self._blocks, self._scaling, self._noise, offsets)
        return batch, (rows.T >= 0).astype(np.float32)[..., None]
