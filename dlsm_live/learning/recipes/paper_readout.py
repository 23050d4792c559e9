"""The paper's read-out: sigmoids and squared error, trained one pattern at a time."""

import numpy as np

from dlsm_live.engine.kernels.jit import entry_point
from dlsm_live.engine.kernels.simd import LANES, aligned, load, multiply_add, splat, store, zeros
from dlsm_live.learning.networks import Network
from dlsm_live.model.parts import Floats, Integers
from dlsm_live.parallel import checkpoint

HIDDEN = 50
LEARNING_RATE = 0.1
SURE_FACTOR = 1.5
MOST_PASSES = 2000
_WIDTH = 4 * LANES  # HIDDEN, padded to whole vectors


@entry_point
def _one_pass(
    network: Network, patterns: Floats, targets: Integers, order: Integers, rate: float
) -> int:
    """Returns how many answers were not right by SURE_FACTOR."""
    weights, bias, _, _, output_weights, output_bias = network
    hidden, step = np.zeros(_WIDTH, np.float32), np.zeros(_WIDTH, np.float32)
    outputs = np.zeros(len(output_bias), np.float32)
    unsure = 0
    for pattern in order:
        inputs, target = patterns[pattern], targets[pattern]
        for at in range(0, _WIDTH, 2 * LANES):
            low, high = splat(0.0), splat(0.0)
            for index in range(len(inputs)):
                low = multiply_add(load(weights, index * _WIDTH + at), inputs[index], low)
                high = multiply_add(load(weights, index * _WIDTH + at + LANES), inputs[index], high)
            store(hidden, at, low)
            store(hidden, at + LANES, high)
        for unit in range(HIDDEN):
            hidden[unit] = 1 / (1 + np.exp(-hidden[unit] - bias[unit]))
            step[unit] = 0
        for label in range(len(outputs)):
            drive = output_bias[label]
            for unit in range(HIDDEN):
                drive += hidden[unit] * output_weights[unit, label]
            outputs[label] = 1 / (1 + np.exp(-drive))

        sure = True
        for label in range(len(outputs)):
            sure &= label == target or outputs[target] >= SURE_FACTOR * outputs[label]
            error = (
                rate * ((label == target) - outputs[label]) * outputs[label] * (1 - outputs[label])
            )
            error = error if abs(error) > 1e-20 else 0.0  # denormals are slow, and change nothing
            output_bias[label] += error
            for unit in range(HIDDEN):
                step[unit] += (
                    error * output_weights[unit, label] * hidden[unit] * (1 - hidden[unit])
                )
                output_weights[unit, label] += error * hidden[unit]
        unsure += not sure
        for at in range(0, _WIDTH, LANES):
            change = load(step, at)
            store(bias, at, load(bias, at) + change)
            for index in range(len(inputs)):
                row = index * _WIDTH + at
                store(weights, row, multiply_add(change, inputs[index], load(weights, row)))
    return unsure


def backpropagate(
    patterns: Floats, targets: Integers, classes: int, rng: np.random.Generator
) -> Network:
    def small(*shape: int) -> Floats:
        return aligned(rng.uniform(-0.1, 0.1, shape))

    # What is left of a long-idle neuron would only make denormal products.
    patterns = aligned(np.where(abs(patterns) < 1e-10, 0, patterns))
    hidden = small(patterns.shape[1], _WIDTH), zeros(_WIDTH)
    no_context = zeros(3 * HIDDEN, 0), zeros(0)
    network = Network(*hidden, *no_context, small(HIDDEN, classes), zeros(classes))
    for _ in range(MOST_PASSES):
        checkpoint()
        order = rng.permutation(len(patterns)).astype(np.int32)
        # The weights move during a pass, so a pass without learning confirms its count.
        if not any(_one_pass(network, patterns, targets, order, r) for r in (LEARNING_RATE, 0.0)):
            break
    return network._replace(
        hidden_weights=network.hidden_weights[:, :HIDDEN], hidden_bias=network.hidden_bias[:HIDDEN]
    )
