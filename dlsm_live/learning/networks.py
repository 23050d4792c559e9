"""A read-out while it learns: float weights, their gradients, and the way into a model."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from dlsm_live.model.parts import Floats, Integers, Layer, Readouts
from dlsm_live.scenes.acoustics import Random

LEADING, PRESENCE = slice(0, 2), slice(2, 4)  # the heads; a format-1 model has only the first two


class Network(NamedTuple):
    """One liquid's part of `Readouts`. Weights are (inputs, units)."""

    hidden_weights: Floats
    hidden_bias: Floats
    context_weights: Floats
    context_bias: Floats
    output_weights: Floats
    output_bias: Floats


class Pass(NamedTuple):
    """Each layer's values for some windows."""

    hidden: Floats
    pooled: Floats
    context: Floats
    beliefs: Floats  # (heads, classes, windows): numpy is slow along a short last axis


def new_network(inputs: int, hidden: int, context: int, outputs: int, rng: Random) -> Network:
    arrays = []
    for rows, units in ((inputs, hidden), (3 * hidden, context), (context, outputs)):
        weights = rng.standard_normal((rows, units), np.float32) / np.float32(np.sqrt(rows))
        arrays += [weights, np.zeros(units, np.float32)]
    return Network(*arrays)


def forward(network: Network, inputs: Floats, heard: Floats, classes: int) -> Pass:
    """`inputs` is (slots, windows, inputs) and `heard` (slots, windows, 1), 0 where silent."""
    hidden = inputs.reshape(-1, inputs.shape[2]) @ network.hidden_weights
    hidden += network.hidden_bias
    hidden = np.maximum(hidden, 0, out=hidden).reshape(*heard.shape[:2], -1)
    hidden *= heard
    views = hidden[-1], hidden.sum(axis=0) / heard.sum(axis=0), hidden.max(axis=0)
    pooled = np.concatenate(views, axis=1)
    context = np.maximum(pooled @ network.context_weights + network.context_bias, 0)
    outputs = network.output_weights.T @ context.T + network.output_bias[:, None]
    outputs = outputs.reshape(-1, classes, len(pooled))
    outputs[LEADING] -= outputs[LEADING].max(axis=1, keepdims=True)
    odds = np.exp(outputs.clip(-30, 30))
    odds[LEADING] /= odds[LEADING].sum(axis=1, keepdims=True)
    odds[PRESENCE] /= 1 + odds[PRESENCE]
    return Pass(hidden, pooled, context, odds)


def output_slopes(
    beliefs: Floats, wanted: Floats, known: Floats, other: int, rivalry: float
) -> Floats:
    """Of the cross-entropy wherever `known` is 1. All are shaped like the beliefs.

    `rivalry` weighs a second one, among the named classes alone: the wrong one is worse than none.
    """
    slopes = beliefs - wanted
    named, due = beliefs[LEADING].copy(), wanted[LEADING].copy()
    named[:, other] = due[:, other] = 0
    named *= due.sum(axis=1, keepdims=True) / named.sum(axis=1, keepdims=True)
    slopes[LEADING] += rivalry * (named - due)
    return slopes * known


def gradients(
    network: Network, inputs: Floats, heard: Floats, values: Pass, slopes: Floats
) -> Network:
    """Per window, given the loss's slope at each output."""
    hidden, pooled, context, _ = values
    output = slopes.reshape(-1, len(pooled)).T / np.float32(len(pooled))
    middle = (output @ network.output_weights.T) * (context > 0)
    newest, mean, largest = (middle @ part.T for part in np.split(network.context_weights, 3))
    first = (hidden == pooled[:, -hidden.shape[2] :]) * largest
    first += mean / heard.sum(axis=0)
    first[-1] += newest
    first *= hidden > 0
    first = first.reshape(-1, hidden.shape[2])
    return Network(
        inputs.reshape(len(first), -1).T @ first,
        np.ones(len(first), first.dtype) @ first,
        pooled.T @ middle,
        middle.sum(axis=0),
        context.T @ output,
        output.sum(axis=0),
    )


def to_readouts(
    networks: Sequence[Network],
    units: Literal["sigmoid", "relu"],
    inputs: Integers,
    centre: Floats,
    gain: Floats,
) -> Readouts:
    """The two wide layers are kept in 8 bits, so that all ten fit in the processor's cache."""
    stacked = [np.stack(arrays).astype(np.float32) for arrays in zip(*networks, strict=True)]
    hidden, context = Layer.rounded(*stacked[0:2]), Layer.rounded(*stacked[2:4])
    return Readouts(units, inputs, centre, gain, hidden, context, *stacked[4:])


def from_readouts(readouts: Readouts) -> list[Network]:
    arrays = []
    for weights, scale, bias in (readouts.hidden, readouts.context):
        arrays += [weights * scale[:, None], bias]
    arrays += [readouts.output_weights, readouts.output_bias]
    return list(map(Network._make, zip(*arrays, strict=True)))


def with_outputs(network: Network, blend: Floats, offset: Floats) -> Network:
    """Its new outputs are `old @ blend + offset`."""
    weights, bias = network.output_weights @ blend, network.output_bias @ blend + offset
    return network._replace(output_weights=weights, output_bias=bias)


def with_hidden_units(network: Network, units: int, rng: Random) -> Network:
    """Its first units stay, and any further ones start with no effect."""
    (inputs, had), context = network.hidden_weights.shape, len(network.context_bias)
    fresh, kept = new_network(inputs, units, context, 1, rng), min(units, had)
    fresh.hidden_weights[:, :kept] = network.hidden_weights[:, :kept]
    fresh.hidden_bias[:kept] = network.hidden_bias[:kept]
    views = np.zeros((3, units, context), np.float32)
    views[:, :kept] = network.context_weights.reshape(3, had, context)[:, :kept]
    return Network(*fresh[:2], views.reshape(-1, context), *network[3:])


def blank_readouts(liquids: int, classes: int) -> Readouts:
    """The cheapest read-outs there are, for a model that is run only for its states."""
    networks = [new_network(1, 1, 1, 2 * classes, np.random.default_rng(0))] * liquids
    ones = np.ones((liquids, 1), np.float32)
    return to_readouts(networks, "relu", ones.astype(np.int32), ones, ones)
