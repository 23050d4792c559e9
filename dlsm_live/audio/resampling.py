"""A polyphase resampler that holds nothing back.

soxr works in blocks and keeps up to 25 ms of audio, which would make every message that late.
"""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from dlsm_live.audio.mixing import usable
from dlsm_live.engine.kernels.jit import entry_point
from dlsm_live.engine.kernels.simd import (
    LANES,
    Floats,
    aligned,
    load,
    multiply_add,
    round_up,
    splat,
    total,
)

_MOST_PHASES = 1024  # an odd rate takes the nearest; the error stays under -60 dB
_CUTOFF = 0.46  # of the lower rate
_KAISER_BETA = 7.0  # about 70 dB of rejection


@functools.lru_cache(maxsize=8)
def _filters(up: int, down: int) -> tuple[Floats, NDArray[np.int64]]:
    """A row of taps per phase, and for each output of a cycle its row and its newest input."""
    taps, phases = round_up(max(64, 29 * down // up), 2 * LANES), min(up, _MOST_PHASES)
    distance = np.arange(taps) - (taps / 2 - 1) - np.arange(phases)[:, None] / phases
    taper = np.i0(_KAISER_BETA * np.sqrt(np.maximum(1 - (2 * distance / taps) ** 2, 0)))
    rows = np.sinc(2 * _CUTOFF * min(1, up / down) * distance) * taper
    newest, remainder = np.divmod(np.arange(up + 1) * down, up)
    cycle = np.stack([remainder * phases // up * taps, newest], axis=1)
    return aligned(rows / rows.sum(axis=1, keepdims=True)), cycle


@entry_point
def _filter(
    rows: Floats, cycle: NDArray[np.int64], past: Floats, block: Floats, out: Floats, taken: int
) -> None:
    """`taken` counts the inputs so far within the cycle. `past` holds the newest of them."""
    up, down, taps = len(cycle) - 1, cycle[-1, 1], rows.shape[1]
    samples = np.empty(taps + len(block), np.float32)
    for index in range(taps):
        samples[index] = past[index] if taken >= 0 or not len(block) else usable(block[0])
    for index in range(len(block)):
        samples[np.uint64(taps + index)] = usable(block[index])
    for index in range(taps):
        past[index] = samples[len(block) + index]

    taken = max(taken, 0)
    step = -(-taken * up // down)
    origin = 1 - taken
    for index in range(len(out)):
        if step == up:
            step, origin = 0, origin + down
        row, start = cycle[np.uint64(step), 0], origin + cycle[np.uint64(step), 1]
        low, high = splat(0.0), splat(0.0)
        for at in range(0, taps, 2 * LANES):
            low = multiply_add(load(samples, start + at), load(rows, row + at), low)
            high = multiply_add(
                load(samples, start + at + LANES), load(rows, row + at + LANES), high
            )
        out[index] = total(low + high)
        step += 1


class Resampler:
    """Sample n comes out as soon as input n * from_rate // to_rate has gone in."""

    def __init__(self, from_rate: int, to_rate: int) -> None:
        common = math.gcd(from_rate, to_rate)
        self._up, self._down = to_rate // common, from_rate // common
        self._rows, self._cycle = _filters(self._up, self._down)
        self._past = np.zeros(self._rows.shape[1], np.float32)
        self._taken = -1  # until the first sample, which also fills the past: DC makes no click

    def resample(self, block: Floats) -> Floats:
        up, down, taken = self._up, self._down, self._taken
        before = taken if taken > 0 else 0
        after = before + len(block)
        out = np.empty(-before * up // down - -after * up // down, np.float32)
        _filter(self._rows, self._cycle, self._past, block, out, taken)
        if after:
            self._taken = after % down
        return out
