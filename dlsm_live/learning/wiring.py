"""Random liquids: the paper's grid."""

import numpy as np
from numpy.typing import NDArray

from dlsm_live.engine.kernels.simd import LANES
from dlsm_live.learning.recipe import PaperRecipe
from dlsm_live.model.parts import BANDS, Liquids

_PAPER = PaperRecipe()


def grid_distances(recipe: PaperRecipe) -> NDArray[np.number]:
    """(neurons, neurons). The 64 input neurons come first, then the rest of each column in turn."""
    column = np.concatenate([np.arange(BANDS), np.arange(BANDS).repeat(recipe.rows - 1)])
    row = np.concatenate([np.zeros(BANDS, int), np.tile(np.arange(1, recipe.rows), BANDS)])
    across, down = abs(column[:, None] - column), abs(row[:, None] - row)
    match recipe.distance:
        case "bits":  # in which two neurons' numbers differ, counted column by column
            number = column * recipe.rows + row
            return np.bitwise_count(number[:, None] ^ number)
        case "coordinates":
            return np.sign(across) + np.sign(down)
        case "city-block":
            return across + down
        case "euclidean":
            return np.hypot(across, down)


def paper_liquids(rng: np.random.Generator, recipe: PaperRecipe = _PAPER) -> Liquids:
    distance = grid_distances(recipe)
    count, neurons = recipe.liquids, len(distance)
    chance = recipe.connection * np.exp(-((distance / recipe.reach) ** 2)) * (distance > 0)
    chance[:, :BANDS] *= recipe.synapses_into_inputs
    joined = np.array([rng.random(chance.shape) < chance for _ in range(count)])
    liquid, source, target = np.nonzero(joined)
    sign = np.where(rng.random(len(source)) < recipe.inhibitory, -1, 1)
    bands = np.tile(np.arange(0, BANDS, LANES), count)
    return Liquids(
        refractory_ticks=recipe.refractory_ticks,
        leak=np.full((count, neurons), recipe.leak, np.float32),
        bias=np.zeros((count, neurons), np.float32),
        tap_channel=bands.astype(np.int32),
        tap_neuron=(bands + neurons * np.arange(count).repeat(BANDS // LANES)).astype(np.int32),
        tap_weights=np.ones((len(bands), LANES), np.float32),
        synapse_from=(liquid * neurons + source).astype(np.int32),
        synapse_to=(liquid * neurons + target).astype(np.int32),
        synapse_weights=(sign * recipe.weight).astype(np.float32),
        overshoot_kept=float(recipe.reset == "subtract"),
    )
