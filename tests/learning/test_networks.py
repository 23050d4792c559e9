import numpy as np
import pytest

from dlsm_live.learning.networks import (
    Network,
    forward,
    gradients,
    new_network,
    output_slopes,
    with_hidden_units,
)

CLASSES, OTHER, RIVALRY = 3, 1, 1.5


@pytest.mark.parametrize("heads", [2, 4])
def test_the_gradients_are_the_slopes_of_the_loss(heads):
    rng = np.random.default_rng(0)
    start = new_network(6, 5, 4, heads * CLASSES, rng)
    network = Network(*(array + rng.normal(0, 0.1, array.shape) for array in start))
    inputs, heard = rng.normal(size=(5, 8, 6)), np.ones((5, 8, 1))
    heard[:2, :3] = 0
    wanted = rng.dirichlet(np.ones(CLASSES), (heads, 8)).transpose(0, 2, 1)
    known = rng.integers(2, size=wanted.shape)
    known[:2] = known[:2, :1]

    def loss():
        beliefs = forward(network, inputs, heard, CLASSES).beliefs
        terms = wanted * np.log(beliefs)
        terms[2:] += (1 - wanted[2:]) * np.log(1 - beliefs[2:])
        among_named = wanted[:2] * np.log(beliefs[:2] / (1 - beliefs[:2, [OTHER]]))
        terms[:2] += RIVALRY * among_named * (np.c_[:CLASSES] != OTHER)
        return -np.sum(terms * known) / 8

    values = forward(network, inputs, heard, CLASSES)
    at_outputs = output_slopes(values.beliefs, wanted, known, OTHER, RIVALRY)
    layers = gradients(network, inputs, heard, values, at_outputs)
    for weights, slopes in zip(network, layers, strict=True):
        nudge, before = rng.normal(0, 1e-7, weights.shape), loss()
        weights += nudge
        assert loss() - before == pytest.approx(np.sum(slopes * nudge), rel=1e-3)


def test_added_units_change_no_belief():
    rng = np.random.default_rng(0)
    narrow = new_network(6, 5, 4, 4 * CLASSES, rng)
    wide, seen = with_hidden_units(narrow, 9, rng), (rng.normal(size=(5, 8, 6)), np.ones((5, 8, 1)))
    assert wide.hidden_bias.shape == (9,)
    np.testing.assert_allclose(*(forward(n, *seen, CLASSES).beliefs for n in (narrow, wide)))
