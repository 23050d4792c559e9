"""A read-out while it learns: float weights, their gradients, and the way into a model."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from dlsm_live.model.parts import Floats, Integers, Layer, Readouts
from dlsm_live.scenes.acoustics import Random

RIVALRY = 3.0  # the weight of the loss among the classes that are not `other`


class Network(NamedTuple):
    """One liquid's part of `Readouts`. Weights are (inputs, units)."""

    hidden_weights: Floats
    hidden_bias: Floats
    context_weights: Floats
    context_bias: Floats
    output_weights: Floats
    output_bias: Floats


def new_network(inputs: int, hidden: int, context: int, classes: int, rng: Random) -> Network:
    arrays = []
    for rows, units in ((inputs, hidden), (3 * hidden, context), (context, 2 * classes)):
        weights = rng.standard_normal((rows, units), np.float32) / np.float32(np.sqrt(rows))
        arrays += [weights, np.zeros(units, np.float32)]
    return Network(*arrays)


def forward(network: Network, inputs: Floats, heard: Floats) -> tuple[Floats, ...]:
    """`inputs` is (slots, windows, inputs) and `heard` (slots, windows, 1), 0 where silent.

    Gives each layer's values. The last is the beliefs, (windows, 2, classes).
    """
    hidden = inputs.reshape(-1, inputs.shape[2]) @ network.hidden_weights
    hidden += network.hidden_bias
    hidden = np.maximum(hidden, 0, out=hidden).reshape(*heard.shape[:2], -1)
    hidden *= heard
    views = hidden[-1], hidden.sum(axis=0) / heard.sum(axis=0), hidden.max(axis=0)
    pooled = np.concatenate(views, axis=1)
    context = np.maximum(pooled @ network.context_weights + network.context_bias, 0)
    outputs = (context @ network.output_weights + network.output_bias).reshape(len(pooled), 2, -1)
    beliefs = np.exp(np.maximum(outputs - outputs.max(axis=2, keepdims=True), -30))
    return hidden, pooled, context, beliefs / beliefs.sum(axis=2, keepdims=True)


def gradients(
    network: Network, inputs: Floats, heard: Floats, targets: Integers, other: int
) -> Network:
    """Of the cross-entropy per window, summed over the heads whose target is known.

    A named class adds RIVALRY times the cross-entropy among the named classes alone.
    """
    hidden, pooled, context, beliefs = forward(network, inputs, heard)
    wanted, classes = targets[..., None], np.arange(beliefs.shape[2])
    named = beliefs * (classes != other)
    rivalry = (named / named.sum(axis=2, keepdims=True) - (wanted == classes)) * (wanted != other)
    output = (beliefs - (wanted == classes) + RIVALRY * rivalry) * (wanted >= 0) / len(targets)
    output = output.reshape(len(targets), -1)
    middle = (output @ network.output_weights.T) * (context > 0)
    newest, mean, largest = np.split(middle @ network.context_weights.T, 3, axis=1)
    first = (hidden == pooled[:, -hidden.shape[2] :]) * largest
    first += mean / heard.sum(axis=0)
    first[-1] += newest
    first *= hidden > 0
    first = first.reshape(-1, hidden.shape[2])
    return Network(
        inputs.reshape(len(first), -1).T @ first,
        first.sum(axis=0),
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


def from_readouts(readouts: Readouts, liquid: int, classes: int) -> Network:
    """Classes beyond those that it has start out unlikely."""
    arrays = []
    for weights, scale, bias in (readouts.hidden, readouts.context):
        arrays += [weights[liquid] * scale[liquid], bias[liquid].copy()]
    for outputs, start in (
        (readouts.output_weights[liquid], 0),
        (readouts.output_bias[liquid], -2),
    ):
        heads = outputs.reshape(*outputs.shape[:-1], 2, -1)
        widths = [(0, 0)] * outputs.ndim + [(0, classes - heads.shape[-1])]
        arrays.append(np.pad(heads, widths, constant_values=start).reshape(*heads.shape[:-2], -1))
    return Network(*arrays)


def blank_readouts(liquids: int, classes: int) -> Readouts:
    """The cheapest read-outs there are, for a model that is run only for its states."""
    networks = [new_network(1, 1, 1, classes, np.random.default_rng(0))] * liquids
    ones = np.ones((liquids, 1), np.float32)
    return to_readouts(networks, "relu", ones.astype(np.int32), ones, ones)
