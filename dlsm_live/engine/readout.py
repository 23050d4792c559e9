"""Each liquid's read-out: a small network from its state to its belief in each class."""

from typing import Any, NamedTuple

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
    total,
    zeros,
)
from dlsm_live.engine.voting import Ballot
from dlsm_live.model.parts import WINDOW_SNAPSHOTS, Layer, Readouts

_STRIP = 4 * LANES  # units summed at once


class Networks(NamedTuple):
    """Units are padded to whole strips. A layer's weights are (liquids, strips, inputs, _STRIP)."""

    sigmoid: bool
    inputs: NDArray[np.uint32]
    centre: Floats
    gain: Floats
    hidden: Layer
    context: Layer
    output_weights: Floats  # (liquids, outputs, units)
    output_bias: Floats


class Workspace(NamedTuple):
    inputs: Floats
    hidden: Floats  # (liquids, WINDOW_SNAPSHOTS, units)
    pooled: Floats  # newest, mean, largest
    context: Floats


def _padded(values: NDArray[Any], axis: int = -1) -> NDArray[Any]:
    widths = [(0, 0)] * values.ndim
    widths[axis] = (0, round_up(values.shape[axis], _STRIP) - values.shape[axis])
    return np.pad(values, widths)


def _plan_layer(layer: Layer, weights: NDArray[np.int8]) -> Layer:
    weights = _padded(weights)
    strips = weights.reshape(*weights.shape[:2], weights.shape[2] // _STRIP, _STRIP).swapaxes(1, 2)
    return Layer(
        aligned(strips, np.int8), aligned(_padded(layer.scale)), aligned(_padded(layer.bias))
    )


def plan_networks(readouts: Readouts) -> Networks:
    hidden, context = readouts.hidden, readouts.context
    (liquids, units), width = hidden.bias.shape, context.bias.shape[1]
    views = _padded(context.weights.reshape(liquids, 3, units, width), axis=2)
    return Networks(
        readouts.units == "sigmoid",
        readouts.inputs.astype(np.uint32),
        aligned(readouts.centre),
        aligned(readouts.gain),
        _plan_layer(hidden, hidden.weights),
        _plan_layer(context, views.reshape(liquids, 3 * views.shape[2], width)),
        aligned(_padded(readouts.output_weights.swapaxes(1, 2))),
        aligned(readouts.output_bias),
    )


def workspace(networks: Networks) -> Workspace:
    liquids, units = networks.hidden.bias.shape
    return Workspace(
        zeros(networks.inputs.shape[1]),
        zeros(liquids, WINDOW_SNAPSHOTS, units),
        zeros(3 * units),
        zeros(networks.context.bias.shape[1]),
    )


@kernel
def _apply(layer: Layer, liquid: int, inputs: Floats, units: Floats, sigmoid: bool) -> None:
    weights, first = layer.weights, liquid * len(units)
    for strip in range(0, len(units), _STRIP):
        a = b = c = d = splat(0.0)
        at = (first + strip) * len(inputs)
        for index in range(len(inputs)):
            value = inputs[index]
            a = multiply_add(load(weights, at), value, a)
            b = multiply_add(load(weights, at + LANES), value, b)
            c = multiply_add(load(weights, at + 2 * LANES), value, c)
            d = multiply_add(load(weights, at + 3 * LANES), value, d)
            at += _STRIP
        store(units, strip, a)
        store(units, strip + LANES, b)
        store(units, strip + 2 * LANES, c)
        store(units, strip + 3 * LANES, d)
    for at in range(0, len(units), LANES):
        drive = load(units, at) * load(layer.scale, first + at) + load(layer.bias, first + at)
        store(units, at, drive if sigmoid else larger(drive, 0.0))
    for unit in range(len(units) if sigmoid else 0):
        units[unit] = 1.0 / (1.0 + np.exp(-units[unit]))


@kernel
def _pool(hidden: Floats, audible: NDArray[np.bool_], newest: int, pooled: Floats) -> None:
    units = hidden.shape[1]
    for at in range(0, units, LANES):
        summed, highest, heard = splat(0.0), splat(0.0), 0
        for slot in range(WINDOW_SNAPSHOTS):
            if audible[slot]:
                value = load(hidden, slot * units + at)
                summed, highest, heard = summed + value, larger(highest, value), heard + 1
        store(pooled, at, load(hidden, newest * units + at))
        store(pooled, units + at, summed / heard)
        store(pooled, 2 * units + at, highest)


@kernel
def _believe(networks: Networks, liquid: int, units: Floats, first: int, beliefs: Floats) -> None:
    """From the outputs that start at `first`: normalised sigmoids, or else a softmax."""
    highest, mass = -np.inf, 0.0
    for label in range(len(beliefs)):
        weights, drive = networks.output_weights[liquid, first + label], splat(0.0)
        for at in range(0, len(units), LANES):
            drive = multiply_add(load(units, at), load(weights, at), drive)
        output = total(drive) + networks.output_bias[liquid, first + label]
        beliefs[label] = -np.logaddexp(0.0, -output) if networks.sigmoid else output
        highest = max(highest, beliefs[label])
    for label in range(len(beliefs)):
        beliefs[label] = np.exp(max(beliefs[label] - highest, -60.0))
        mass += beliefs[label]
    for label in range(len(beliefs)):
        beliefs[label] /= mass


@kernel
def read_out(networks: Networks, work: Workspace, state: Floats, ballot: Ballot, slot: int) -> None:
    """Fills the ballot's beliefs for an audible snapshot and, with a context, for its window."""
    inputs, hidden, pooled, context = work
    _, liquids, classes = ballot.beliefs.shape
    for liquid in range(liquids):
        for index in range(len(inputs)):
            value = state[networks.inputs[liquid, index]] - networks.centre[liquid, index]
            inputs[index] = value * networks.gain[liquid, index]
        units = hidden[liquid, slot]
        _apply(networks.hidden, liquid, inputs, units, networks.sigmoid)
        if len(context):
            units = context
            _pool(hidden[liquid], ballot.audible, slot, pooled)
            _apply(networks.context, liquid, pooled, units, networks.sigmoid)
        for head in range(2 if len(context) else 1):
            row = WINDOW_SNAPSHOTS if head else slot
            _believe(networks, liquid, units, head * classes, ballot.beliefs[row, liquid])
