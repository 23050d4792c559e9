"""Each liquid's read-out: a network with one hidden layer."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlsm_live.engine.model import Readouts
from dlsm_live.engine.simd import (
    LANES,
    Floats,
    aligned,
    larger,
    load,
    multiply_add,
    round_up,
    splat,
    store,
    total,
    zeros,
)
from dlsm_live.jit import kernel

_STRIP = 4 * LANES  # hidden units summed at once


class Networks(NamedTuple):
    sigmoid: bool
    inputs: NDArray[np.uint32]  # (liquids, inputs)
    centre: Floats  # (liquids, inputs)
    scale: Floats  # (liquids, inputs)
    hidden_weights: NDArray[np.int8]  # (liquids, strips, inputs, _STRIP)
    hidden_bias: Floats  # (liquids, hidden)
    output_weights: Floats  # (liquids, classes, hidden)
    output_bias: Floats  # (liquids, classes)


class Workspace(NamedTuple):
    inputs: Floats
    hidden: Floats


def plan_networks(readouts: Readouts) -> Networks:
    liquids, inputs, hidden = readouts.hidden_weights.shape

    def padded(values: NDArray[np.generic]) -> NDArray[np.generic]:
        return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, round_up(hidden, _STRIP) - hidden)])

    strips = padded(readouts.hidden_weights).reshape(liquids, inputs, -1, _STRIP).swapaxes(1, 2)
    return Networks(
        readouts.units == "sigmoid",
        readouts.inputs.astype(np.uint32),
        aligned(readouts.centre),
        aligned(readouts.scale),
        aligned(strips, np.int8),
        aligned(padded(readouts.hidden_bias)),
        aligned(padded(readouts.output_weights.swapaxes(1, 2))),
        aligned(readouts.output_bias),
    )


def workspace(networks: Networks) -> Workspace:
    return Workspace(zeros(networks.inputs.shape[1]), zeros(networks.hidden_bias.shape[1]))


@kernel
def read_out(networks: Networks, work: Workspace, state: Floats, outputs: Floats) -> None:
    """Fills `outputs` (liquids, classes) with the logarithm of each output unit, unnormalised."""
    inputs, hidden = work
    weights, width = networks.hidden_weights, len(hidden)
    liquids, classes = outputs.shape
    for liquid in range(liquids):
        for index in range(len(inputs)):
            value = state[networks.inputs[liquid, index]] - networks.centre[liquid, index]
            inputs[index] = value * networks.scale[liquid, index]

        for strip in range(0, width, _STRIP):
            a = b = c = d = splat(0.0)
            at = (liquid * width + strip) * len(inputs)
            for index in range(len(inputs)):
                value = inputs[index]
                a = multiply_add(load(weights, at), value, a)
                b = multiply_add(load(weights, at + LANES), value, b)
                c = multiply_add(load(weights, at + 2 * LANES), value, c)
                d = multiply_add(load(weights, at + 3 * LANES), value, d)
                at += _STRIP
            store(hidden, strip, a)
            store(hidden, strip + LANES, b)
            store(hidden, strip + 2 * LANES, c)
            store(hidden, strip + 3 * LANES, d)
        for at in range(0, width, LANES):
            drive = load(hidden, at) + load(networks.hidden_bias, liquid * width + at)
            store(hidden, at, drive if networks.sigmoid else larger(drive, 0.0))
        if networks.sigmoid:
            for unit in range(width):
                hidden[unit] = 1.0 / (1.0 + np.exp(-hidden[unit]))

        for label in range(classes):
            drive, row = splat(0.0), (liquid * classes + label) * width
            for at in range(0, width, LANES):
                drive = multiply_add(load(hidden, at), load(networks.output_weights, row + at), drive)
            output = total(drive) + networks.output_bias[liquid, label]
            outputs[liquid, label] = -np.logaddexp(0.0, -output) if networks.sigmoid else output
