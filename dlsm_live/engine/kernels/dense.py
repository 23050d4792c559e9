"""Layers of units with 8-bit weights, for the feed and the read-outs.

The inputs are rounded to 16 bits, since processors multiply those two to a lane.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlsm_live.engine.kernels.jit import kernel
from dlsm_live.engine.kernels.pairs import add_products, no_sums, store_rounded, to_floats
from dlsm_live.engine.kernels.simd import (
    LANES,
    Floats,
    Integers,
    absolute,
    aligned,
    larger,
    largest,
    load,
    multiply_add,
    round_up,
    splat,
    store,
)
from dlsm_live.model.parts import VOICES, Layer

STRIP = 4 * LANES  # units summed at once
LINEAR = -np.inf  # the floor of units that are not rectified
_PAIRED = 2 * LANES  # weights from a pair of inputs to a vector of units
assert VOICES == 6  # apply_to_voices keeps a sum for each in a register


def padded(values: NDArray[Any], axis: int = -1, step: int = STRIP) -> NDArray[Any]:
    widths = [(0, 0)] * values.ndim
    widths[axis] = (0, round_up(values.shape[axis], step) - values.shape[axis])
    return np.pad(values, widths)


def plan_layer(layer: Layer) -> Layer:
    """The weights become (groups, strips, pairs of inputs, STRIP, 2), padded with zeros."""
    weights = padded(padded(layer.weights), 1, LANES)
    groups, inputs, units = weights.shape
    pairs = weights.reshape(groups, inputs // 2, 2, units // STRIP, STRIP).transpose(0, 3, 1, 4, 2)
    return Layer(aligned(pairs, np.int8), aligned(padded(layer.scale)), aligned(padded(layer.bias)))


def pairs_for(inputs: int) -> Integers:
    """Room for that many rounded inputs."""
    return aligned(np.zeros(round_up(inputs) // 2), np.int32)


@kernel
def _round(inputs: Floats, count: int, pairs: Integers) -> float:
    """Returns the size of a step. No sum over `count` of them overflows."""
    greatest = splat(1e-10)
    for at in range(0, inputs.size, LANES):
        greatest = larger(greatest, absolute(load(inputs, at)))
    step = largest(greatest) / min(32_767, 2**24 // count - 1)
    for at in range(0, inputs.size, LANES):
        store_rounded(pairs, at // 2, load(inputs, at) * (1 / step))
    return float(step)


@kernel
def apply_layer(
    layer: Layer, group: int, inputs: Floats, units: Floats, floor: float, pairs: Integers
) -> None:
    """`units` may span several groups that share their inputs, which are whole vectors."""
    weights, first, count = layer.weights, group * len(units), len(inputs)
    step = _round(inputs, count, pairs)
    for strip in range(0, len(units), STRIP):
        a = b = c = d = no_sums()
        at = (first + strip) * count
        for index in range(count // 2):
            pair = pairs[index]
            a = add_products(a, weights, at, pair)
            b = add_products(b, weights, at + _PAIRED, pair)
            c = add_products(c, weights, at + 2 * _PAIRED, pair)
            d = add_products(d, weights, at + 3 * _PAIRED, pair)
            at += 2 * STRIP
        store(units, strip, to_floats(a))
        store(units, strip + LANES, to_floats(b))
        store(units, strip + 2 * LANES, to_floats(c))
        store(units, strip + 3 * LANES, to_floats(d))
    for at in range(0, len(units), LANES):
        scale, bias = load(layer.scale, first + at) * step, load(layer.bias, first + at)
        store(units, at, larger(multiply_add(load(units, at), scale, bias), floor))


@kernel
def apply_to_voices(layer: Layer, inputs: Floats, units: Floats, pairs: Integers) -> None:
    """Rectified units for each voice's row of `inputs`, reading each weight once."""
    weights, count, width = layer.weights, inputs.shape[1], units.shape[1]
    step, row = _round(inputs, count, pairs), np.uint64(count // 2)
    for unit in range(0, width, LANES):
        a = b = c = d = e = f = no_sums()
        at = (unit & -STRIP) * count + 2 * (unit & STRIP - 1)
        for index in range(row):
            a = add_products(a, weights, at, pairs[index])
            b = add_products(b, weights, at, pairs[index + row])
            c = add_products(c, weights, at, pairs[index + row * np.uint64(2)])
            d = add_products(d, weights, at, pairs[index + row * np.uint64(3)])
            e = add_products(e, weights, at, pairs[index + row * np.uint64(4)])
            f = add_products(f, weights, at, pairs[index + row * np.uint64(5)])
            at += 2 * STRIP
        scale, bias = load(layer.scale, unit) * step, load(layer.bias, unit)
        for voice, sums in enumerate((a, b, c, d, e, f)):
            drive = multiply_add(to_floats(sums), scale, bias)
            store(units, voice * width + unit, larger(drive, 0.0))
