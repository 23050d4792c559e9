import numpy as np
import pytest

from dlsm_live.learning.recipe import PaperRecipe
from dlsm_live.learning.recipes.paper import CLIP_SAMPLES, cut_clips
from dlsm_live.learning.recipes.paper_readout import SURE_FACTOR, backpropagate
from dlsm_live.learning.wiring import grid_distances, paper_liquids


@pytest.mark.parametrize("units", [7, 50, 100])
def test_backpropagation_stops_once_every_answer_is_sure(units):
    rng = np.random.default_rng(0)
    targets = rng.integers(2, size=60, dtype=np.int32)
    patterns = np.float32(rng.random((60, 32)) + 0.4 * targets[:, None] * (np.arange(32) < 8))
    patterns[rng.random(patterns.shape) < 0.05] = 0
    network = backpropagate(patterns, targets, 2, PaperRecipe(hidden_units=units), rng)
    hidden = 1 / (1 + np.exp(-patterns @ network.hidden_weights - network.hidden_bias))
    outputs = 1 / (1 + np.exp(-hidden @ network.output_weights - network.output_bias))
    ratios = outputs[np.arange(60), targets] / outputs[np.arange(60), 1 - targets]
    assert hidden.shape == (60, units)
    assert SURE_FACTOR - 1e-3 <= ratios.min() < 2.5


@pytest.mark.parametrize(
    ("distance", "expected"),
    [("bits", 3), ("coordinates", 2), ("city-block", 7), ("euclidean", 5)],
)
def test_each_distance_on_a_worked_example(distance, expected):
    """From the first input neuron to row 4 of column 3, which is number 19: 10011 in binary."""
    assert grid_distances(PaperRecipe(distance=distance))[0, 64 + 3 * 4 + 3] == expected


def test_the_papers_wiring_follows_its_rules():
    liquids = paper_liquids(np.random.default_rng(0), PaperRecipe(synapses_into_inputs=True))
    source, target = liquids.synapse_from, liquids.synapse_to
    assert liquids.leak.shape == (10, 320)
    assert np.all((source // 320 == target // 320) & (source != target))
    assert np.mean(liquids.synapse_weights < 0) == pytest.approx(0.1, abs=0.01)
    distances = grid_distances(PaperRecipe())
    for distance in (1, 2):
        joined = np.sum(distances[source % 320, target % 320] == distance)
        chance = joined / 10 / np.sum(distances == distance)
        assert chance == pytest.approx(0.9 * np.exp(-(distance**2) / 4), abs=0.02)


def test_the_recipe_reaches_the_liquids():
    recipe = PaperRecipe(liquids=2, rows=3, leak=0.5, refractory_ticks=4, weight=0.25)
    recipe = recipe.replace(inhibitory=1)
    liquids = paper_liquids(np.random.default_rng(0), recipe)
    assert (liquids.leak.shape, liquids.refractory_ticks) == ((2, 192), 4)
    assert (set(liquids.leak.flat), set(liquids.synapse_weights)) == ({0.5}, {-0.25})
    assert (liquids.synapse_to % 192).min() == 64


def test_unequal_classes_get_equally_many_clips():
    sounds = {"long": [np.zeros(9 * CLIP_SAMPLES)], "short": [np.zeros(CLIP_SAMPLES // 2)]}
    assert [len(some) for some in cut_clips(sounds, np.random.default_rng(0)).values()] == [9, 9]
