"""Random liquids: the paper's grid, and the default recipe's."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlsm_live.engine.kernels.simd import LANES
from dlsm_live.learning.recipe import PaperRecipe
from dlsm_live.model.parts import BANDS, Floats, Liquids

LIQUIDS = 10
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


class Design(NamedTuple):
    """A default liquid is a few blocks of 16 neurons. Each block mixes a few rows of channels."""

    blocks: int = 8
    tick_blocks: int = 2  # those that hear each tick's spectrum
    taps: int = 3
    drive: float = 0.4  # the spread of a neuron's input, as a share of its threshold
    offset: float = -0.7  # its mean, in spreads
    memory_ticks: tuple[float, float] = (2, 30)
    synapses: int = 3  # per neuron, all into one block
    weight: float = 0.25
    inhibitory: float = 0.5


def default_liquids(rng: np.random.Generator, channels: Floats, design: Design) -> Liquids:
    """`channels` holds the channels at many ticks. They set each neuron's gain and bias."""
    blocks, lanes = LIQUIDS * design.blocks, np.arange(LANES)
    shape = blocks, design.taps
    row = rng.integers(BANDS // LANES, channels.shape[1] // LANES, shape) * LANES
    # A block that hears the ticks compares neighbouring bands, so that it fires on their flutter.
    near = rng.integers(0, BANDS // 2, (blocks, 1)) + rng.integers(0, 6, shape)
    first = np.where(np.arange(blocks)[:, None] % design.blocks < design.tick_blocks, near, row)
    heard = channels[:, first[..., None] + lanes]
    weights = rng.standard_normal((*shape, LANES)) / np.maximum(heard.std(axis=0), 0.05)
    weights -= np.where(first[..., None] < BANDS, weights.mean(axis=1, keepdims=True), 0)
    drive = np.einsum("nbtl,btl->nbl", heard, weights)
    gain = design.drive / np.maximum(drive.std(axis=0), 0.3)
    bias = design.offset * design.drive - drive.mean(axis=0) * gain

    neurons = design.blocks * LANES
    source = np.arange(blocks * LANES)[:, None]
    block = source // neurons * neurons + LANES * rng.integers(design.blocks, size=source.shape)
    target = block + rng.integers(LANES, size=(len(source), design.synapses))
    sign = np.where(rng.random(source.shape) < design.inhibitory, -1, 1)
    shortest, longest = np.log(design.memory_ticks)
    memory = np.exp(rng.uniform(shortest, longest, (LIQUIDS, neurons)))
    return Liquids(
        refractory_ticks=0,
        leak=np.exp(-1 / memory).astype(np.float32),
        bias=bias.reshape(LIQUIDS, neurons).astype(np.float32),
        tap_channel=first.ravel().astype(np.int32),
        tap_neuron=(LANES * np.arange(blocks)).repeat(design.taps).astype(np.int32),
        tap_weights=(weights * gain[:, None]).reshape(-1, LANES).astype(np.float32),
        synapse_from=source.repeat(design.synapses).astype(np.int32),
        synapse_to=target.ravel().astype(np.int32),
        synapse_weights=(design.weight * sign).repeat(design.synapses).astype(np.float32),
    )
