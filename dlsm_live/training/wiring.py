"""Random liquids: the paper's grid, and the default recipe's."""

import numpy as np

from dlsm_live.engine.model import BANDS, Liquids
from dlsm_live.engine.simd import LANES

LIQUIDS = 10
PAPER_ROWS = 5


def paper_liquids(rng: np.random.Generator, count: int = LIQUIDS, weight: float = 0.2) -> Liquids:
    """Each liquid has its 64 input neurons first, then the other four of each column in turn."""
    others = PAPER_ROWS - 1
    column = np.concatenate([np.arange(BANDS), np.arange(BANDS).repeat(others)])
    row = np.concatenate([np.zeros(BANDS, int), np.tile(np.arange(1, PAPER_ROWS), BANDS)])
    neurons = len(row)
    distance = abs(column[:, None] - column) + abs(row[:, None] - row)
    chance = 0.9 * np.exp(-(distance**2) / 2**2) * (distance > 0) * (row > 0)
    liquid, source, target = np.nonzero(rng.random((count, neurons, neurons)) < chance)
    bands = np.tile(np.arange(0, BANDS, LANES), count)
    return Liquids(
        refractory_ticks=15,
        leak=np.full((count, neurons), 0.1 ** (1 / 15), np.float32),
        bias=np.zeros((count, neurons), np.float32),
        tap_channel=bands.astype(np.int32),
        tap_neuron=(bands + neurons * np.arange(count).repeat(BANDS // LANES)).astype(np.int32),
        tap_weights=np.ones((len(bands), LANES), np.float32),
        synapse_from=(liquid * neurons + source).astype(np.int32),
        synapse_to=(liquid * neurons + target).astype(np.int32),
        synapse_weights=np.where(rng.random(len(source)) < 0.1, -weight, weight).astype(np.float32),
    )
