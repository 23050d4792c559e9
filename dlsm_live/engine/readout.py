"""Each liquid's read-out: a small network from its state to its belief in each class."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlsm_live.engine.kernels.dense import LINEAR, apply_layer, padded, pairs_for, plan_layer
from dlsm_live.engine.kernels.jit import kernel
from dlsm_live.engine.kernels.simd import (
    LANES,
    Floats,
    Integers,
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


class Networks(NamedTuple):
    """The read-outs, with their units padded to whole strips."""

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
        aligned(padded(readouts.output_weights.swapaxes(1, 2))),
        aligned(readouts.output_bias),
    )


def workspace(networks: Networks) -> Workspace:
    liquids, units = networks.hidden.bias.shape
    return Workspace(
        zeros(round_up(networks.inputs.shape[1])),
        zeros(liquids, WINDOW_SNAPSHOTS, units),
        zeros(3 * units),
        zeros(networks.context.bias.shape[1]),
        pairs_for(max(networks.inputs.shape[1], 3 * units)),
    )


@kernel
def _apply(
    layer: Layer, liquid: int, inputs: Floats, units: Floats, sigmoid: bool, pairs: Integers
) -> None:
    apply_layer(layer, liquid, inputs, units, LINEAR if sigmoid else 0.0, pairs)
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
def _output(networks: Networks, liquid: int, units: Floats, output: int) -> np.float32:
    weights, drive = networks.output_weights[liquid, output], splat(0.0)
    for at in range(0, len(units), LANES):
        drive = multiply_add(load(units, at), load(weights, at), drive)
    return np.float32(total(drive) + networks.output_bias[liquid, output])


@kernel
def _believe(networks: Networks, liquid: int, units: Floats, first: int, beliefs: Floats) -> None:
    """From the outputs that start at `first`: normalised sigmoids, or else a softmax."""
    highest, mass = -np.inf, 0.0
    for label in range(len(beliefs)):
        output = _output(networks, liquid, units, first + label)
        beliefs[label] = -np.logaddexp(0.0, -output) if networks.sigmoid else output
        highest = max(highest, beliefs[label])
    for label in range(len(beliefs)):
        beliefs[label] = np.exp(max(beliefs[label] - highest, -60.0))
        mass += beliefs[label]
    for label in range(len(beliefs)):
        beliefs[label] /= mass


@kernel
def read_out(networks: Networks, work: Workspace, state: Floats, ballot: Ballot, slot: int) -> None:
    """Fills the ballot's beliefs for the snapshot in `slot` and, with a context, for its window.

    After a silent snapshot, the window is read from the audible ones that it still holds.
    """
    inputs, hidden, pooled, context, pairs = work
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
        for head in range(0 if audible else 1, 2 if len(context) else 1):
            row = WINDOW_SNAPSHOTS if head else slot
            _believe(networks, liquid, units, head * classes, ballot.beliefs[row, liquid])
            for label in range(classes if ballot.has_presence else 0):
                output = _output(networks, liquid, units, (2 + head) * classes + label)
                odds_against = np.exp(min(-output, np.float32(60)))
                ballot.sounding[head, liquid, label] = 1 / (1 + odds_against)
