"""The paper's read-out: sigmoids and squared error, trained one pattern at a time."""

import numpy as np

from dlsm_live.engine.kernels.jit import entry_point
from dlsm_live.engine.kernels.simd import (
    LANES,
    aligned,
    load,
    multiply_add,
    round_up,
    splat,
    store,
    zeros,
)
from dlsm_live.learning.networks import Network
from dlsm_live.learning.recipe import PaperRecipe
from dlsm_live.model.parts import Floats, Integers
from dlsm_live.parallel import checkpoint

SURE_FACTOR = 1.5
_STRIDE = 4 * LANES  # hidden units at a time: four sums keep the multipliers busy


@entry_point
def _one_pass(
    network: Network, patterns: Floats, targets: Integers, order: Integers, rate: float
) -> int:
    """Returns how many answers were not right by SURE_FACTOR."""
    weights, bias, _, _, output_weights, output_bias = network
    width, units = len(bias), len(output_weights)
    hidden, step = np.zeros(width, np.float32), np.zeros(width, np.float32)
    outputs = np.zeros(len(output_bias), np.float32)
    rows, values = np.zeros(len(weights), np.int64), np.zeros(len(weights), np.float32)
    unsure = 0
    for pattern in order:
        inputs, target = patterns[pattern], targets[pattern]
        count = 0
        for index in range(len(inputs)):  # most neurons of a quiet liquid are at rest
            rows[count], values[count] = index * width, inputs[index]
            count += inputs[index] != 0
        for at in range(0, width, _STRIDE):
            a = b = c = d = splat(0.0)
            for index in range(count):
                row, value = rows[index] + at, values[index]
                a = multiply_add(load(weights, row), value, a)
                b = multiply_add(load(weights, row + LANES), value, b)
                c = multiply_add(load(weights, row + 2 * LANES), value, c)
                d = multiply_add(load(weights, row + 3 * LANES), value, d)
            store(hidden, at, a)
            store(hidden, at + LANES, b)
            store(hidden, at + 2 * LANES, c)
            store(hidden, at + 3 * LANES, d)
        for unit in range(units):
            hidden[unit] = 1 / (1 + np.exp(-hidden[unit] - bias[unit]))
            step[unit] = 0
        for label in range(len(outputs)):
            drive = output_bias[label]
            for unit in range(units):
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
            for unit in range(units):
                step[unit] += (
                    error * output_weights[unit, label] * hidden[unit] * (1 - hidden[unit])
                )
                output_weights[unit, label] += error * hidden[unit]
        unsure += not sure
        for at in range(0, width, 2 * LANES):
            low, high = load(step, at), load(step, at + LANES)
            store(bias, at, load(bias, at) + low)
            store(bias, at + LANES, load(bias, at + LANES) + high)
            for index in range(count):
                row, value = rows[index] + at, values[index]
                store(weights, row, multiply_add(low, value, load(weights, row)))
                store(weights, row + LANES, multiply_add(high, value, load(weights, row + LANES)))
    return unsure


def backpropagate(
    patterns: Floats, targets: Integers, classes: int, recipe: PaperRecipe, rng: np.random.Generator
) -> Network:
    def small(*shape: int) -> Floats:
        return aligned(rng.uniform(-0.1, 0.1, shape))

    units, rates = recipe.hidden_units, (recipe.learning_rate, 0.0)
    width = round_up(units, _STRIDE)
    # What is left of a long-idle neuron is lost in the rounding of a sum.
    patterns = aligned(np.where(abs(patterns) < 1e-7, 0, patterns))
    hidden = small(patterns.shape[1], width), zeros(width)
    no_context = zeros(3 * units, 0), zeros(0)
    network = Network(*hidden, *no_context, small(units, classes), zeros(classes))
    for _ in range(recipe.most_passes):
        checkpoint()
        order = rng.permutation(len(patterns)).astype(np.int32)
        # The weights move during a pass, so a pass without learning confirms its count.
        if not any(_one_pass(network, patterns, targets, order, r) for r in rates):
            break
    return network._replace(
        hidden_weights=network.hidden_weights[:, :units], hidden_bias=network.hidden_bias[:units]
    )
