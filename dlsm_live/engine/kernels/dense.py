"""Layers of units with 8-bit weights, for the feed and the read-outs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlsm_live.engine.kernels.jit import kernel
from dlsm_live.engine.kernels.simd import (
    LANES,
    Floats,
    aligned,
    larger,
    load,
    multiply_add,
    round_up,
    splat,
    store,
)
from dlsm_live.model.parts import VOICES, Layer

STRIP = 4 * LANES  # units summed at once
LINEAR = -np.inf  # the floor of units that are not rectified
assert VOICES == 6  # apply_to_voices keeps a sum for each in a register


def padded(values: NDArray[Any], axis: int = -1) -> NDArray[Any]:
    widths = [(0, 0)] * values.ndim
    widths[axis] = (0, round_up(values.shape[axis], STRIP) - values.shape[axis])
    return np.pad(values, widths)


def plan_layer(layer: Layer) -> Layer:
    """Units are padded to whole strips, and the weights become (groups, strips, inputs, STRIP)."""
    weights = padded(layer.weights)
    strips = weights.reshape(*weights.shape[:2], weights.shape[2] // STRIP, STRIP).swapaxes(1, 2)
    return Layer(
        aligned(strips, np.int8), aligned(padded(layer.scale)), aligned(padded(layer.bias))
    )


@kernel
def apply_layer(layer: Layer, group: int, inputs: Floats, units: Floats, floor: float) -> None:
    """`units` may span several groups that share their inputs."""
    weights, first, count = layer.weights, group * len(units), layer.weights.shape[2]
    for strip in range(0, len(units), STRIP):
        a = b = c = d = splat(0.0)
        at = (first + strip) * count
        for index in range(count):
            value = inputs[index]
            a = multiply_add(load(weights, at), value, a)
            b = multiply_add(load(weights, at + LANES), value, b)
            c = multiply_add(load(weights, at + 2 * LANES), value, c)
            d = multiply_add(load(weights, at + 3 * LANES), value, d)
            at += STRIP
        store(units, strip, a)
        store(units, strip + LANES, b)
        store(units, strip + 2 * LANES, c)
        store(units, strip + 3 * LANES, d)
    for at in range(0, len(units), LANES):
        drive = load(units, at) * load(layer.scale, first + at) + load(layer.bias, first + at)
        store(units, at, larger(drive, floor))


@kernel
def apply_to_voices(layer: Layer, inputs: Floats, units: Floats) -> None:
    """Rectified units for each voice's row of `inputs`, reading each weight once."""
    weights, count, width = layer.weights, inputs.shape[1], units.shape[1]
    for unit in range(0, width, LANES):
        a = b = c = d = e = f = splat(0.0)
        at = (unit & -STRIP) * count + (unit & STRIP - 1)
        for index in range(count):
            weight = load(weights, at + index * STRIP)
            a = multiply_add(weight, inputs[0, index], a)
            b = multiply_add(weight, inputs[1, index], b)
            c = multiply_add(weight, inputs[2, index], c)
            d = multiply_add(weight, inputs[3, index], d)
            e = multiply_add(weight, inputs[4, index], e)
            f = multiply_add(weight, inputs[5, index], f)
        scale, bias = load(layer.scale, unit), load(layer.bias, unit)
        for voice, summed in enumerate((a, b, c, d, e, f)):
            store(units, voice * width + unit, larger(multiply_add(summed, scale, bias), 0.0))
