"""Each liquid's read-out: a small network from its state to its belief in each class."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlsm_live.engine.kernels.dense import LINEAR, apply_layer, padded, pairs_for, plan_layer
from dlsm_live.engine.kernels.jit import kernel
from dlsm_live.engine.kernels.simd import (
    LANE,
    LANES,
    Floats,
    Integers,
    aligned,
    exp,
    larger,
    load,
    multiply_add,
    round_up,
    splat,
    store,
    where,
    zeros,
)
from dlsm_live.engine.voting import Ballot, best_of
from dlsm_live.model.parts import WINDOW_SNAPSHOTS, Layer, Readouts


class Networks(NamedTuple):
    """The read-outs, with their units padded to whole strips."""

    sigmoid: bool
    inputs: NDArray[np.uint32]
    centre: Floats
    gain: Floats
    hidden: Layer
    context: Layer
    output_weights: Floats  # (liquids, units, outputs), the last padded to whole vectors
    output_bias: Floats


class Workspace(NamedTuple):
    inputs: Floats
    hidden: Floats  # (liquids, WINDOW_SNAPSHOTS, units)
    pooled: Floats  # newest, mean, largest
    context: Floats
    outputs: Floats
    pairs: Integers


def plan_networks(readouts: Readouts) -> Networks:
    hidden, context = readouts.hidden, readouts.context
    (liquids, units), width = hidden.bias.shape, context.bias.shape[1]
    views = padded(context.weights.reshape(liquids, 3, units, width), axis=2)
    return Networks(
        readouts.units == "sigmoid",
        readouts.inputs.astype(np.uint32),
        aligned(readouts.centre),
        aligned(readouts.gain),
        plan_layer(hidden),
        plan_layer(context._replace(weights=views.reshape(liquids, 3 * views.shape[2], width))),
        aligned(padded(padded(readouts.output_weights, 1), step=LANES)),
        aligned(padded(readouts.output_bias, step=LANES)),
    )


def workspace(networks: Networks) -> Workspace:
    liquids, units = networks.hidden.bias.shape
    return Workspace(
        zeros(round_up(networks.inputs.shape[1])),
        zeros(liquids, WINDOW_SNAPSHOTS, units),
        zeros(3 * units),
        zeros(networks.context.bias.shape[1]),
        zeros(networks.output_bias.shape[1]),
        pairs_for(max(networks.inputs.shape[1], 3 * units)),
    )


@kernel
def _apply(
    layer: Layer, liquid: int, inputs: Floats, units: Floats, sigmoid: bool, pairs: Integers
) -> None:
    apply_layer(layer, liquid, inputs, units, LINEAR if sigmoid else 0.0, pairs)
    for at in range(0, len(units) if sigmoid else 0, LANES):
        store(units, at, 1.0 / (1.0 + exp(0.0 - load(units, at))))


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
def _output(networks: Networks, liquid: int, units: Floats, outputs: Floats) -> None:
    weights, width = networks.output_weights[liquid], len(outputs)
    for at in range(0, width, LANES):
        a, b = load(networks.output_bias, liquid * width + at), splat(0.0)
        for unit in range(np.uint64(0), np.uint64(len(units)), np.uint64(2)):
            row = np.int64(unit) * width + at
            a = multiply_add(load(weights, row), units[unit], a)
            b = multiply_add(load(weights, row + width), units[unit + np.uint64(1)], b)
        store(outputs, at, a + b)


@kernel
def _to_chances(outputs: Floats, softmaxes: int, classes: int) -> None:
    """The first outputs, in that many groups, become softmaxes unscaled, and the rest sigmoids."""
    for first in range(0, softmaxes * classes, classes):
        group = outputs[first : first + classes]
        highest = group[best_of(group)]
        for label in range(classes):
            group[label] -= highest
    for at in range(0, len(outputs), LANES):
        odds = exp(load(outputs, at))
        is_sigmoid = load(LANE, 0) >= softmaxes * classes - at
        store(outputs, at, where(is_sigmoid, odds / (odds + 1.0), odds))


@kernel
def _share_out(chances: Floats, beliefs: Floats) -> None:
    mass = np.float32(0)
    for label in range(len(beliefs)):
        mass += chances[label]
    for label in range(len(beliefs)):
        beliefs[label] = chances[label] / mass


@kernel
def read_out(networks: Networks, work: Workspace, state: Floats, ballot: Ballot, slot: int) -> None:
    """Fills the ballot's beliefs for the snapshot in `slot` and, with a context, for its window.

    After a silent snapshot, the window is read from the audible ones that it still holds.
    """
    inputs, hidden, pooled, context, outputs, pairs = work
    _, liquids, classes = ballot.beliefs.shape
    newest, audible = slot, ballot.audible[slot]
    for _ in range(WINDOW_SNAPSHOTS):
        newest = newest if ballot.audible[newest] else (newest - 1) % WINDOW_SNAPSHOTS
    if not ballot.audible[newest]:
        return
    for liquid in range(liquids):
        units = hidden[liquid, slot]
        if audible:
            for index in range(networks.inputs.shape[1]):
                value = state[networks.inputs[liquid, index]] - networks.centre[liquid, index]
                inputs[index] = value * networks.gain[liquid, index]
            _apply(networks.hidden, liquid, inputs, units, networks.sigmoid, pairs)
        if len(context):
            units = context
            _pool(hidden[liquid], ballot.audible, newest, pooled)
            _apply(networks.context, liquid, pooled, units, networks.sigmoid, pairs)
        heads = 2 if len(context) else 1
        _output(networks, liquid, units, outputs)
        _to_chances(outputs, 0 if networks.sigmoid else heads, classes)
        for head in range(0 if audible else 1, heads):
            row = WINDOW_SNAPSHOTS if head else slot
            _share_out(outputs[head * classes :], ballot.beliefs[row, liquid])
            sounding, chances = ballot.sounding[head, liquid], outputs[(2 + head) * classes :]
            for label in range(classes if ballot.has_presence else 0):
                sounding[label] = chances[label]
