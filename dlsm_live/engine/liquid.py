"""All liquids as one flat array of leaky integrate-and-fire neurons."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from dlsm_live.engine.model import BANDS, Liquids
from dlsm_live.engine.simd import (
    LANES,
    Floats,
    Integers,
    aligned,
    bits,
    both,
    larger,
    load,
    round_up,
    store,
    where,
    zeros,
)
from dlsm_live.jit import kernel


class Taps(NamedTuple):
    """Each row carries 16 adjacent channels to 16 adjacent neurons, one to one."""

    channel: Integers
    neuron: Integers
    weights: Floats  # (rows, LANES)


class Wiring(NamedTuple):
    """What never changes. The synapses of neuron n are rows first[n] to first[n + 1]."""

    leak: Floats
    bias: Floats
    refractory_ticks: np.float32
    tick_taps: Taps
    frame_taps: Taps
    first: NDArray[np.uint32]
    target: NDArray[np.uint32]  # the first of the 16 adjacent neurons that a row reaches
    weights: Floats  # (rows, LANES)


class Activity(NamedTuple):
    activation: Floats
    steady: Floats  # input that holds from one frame to the next
    incoming: Floats  # input for the coming tick alone
    waiting: Floats  # ticks until a neuron may fire again
    counts: Floats  # spikes since the last snapshot
    fired: NDArray[np.uint16]  # a bit per neuron, for the newest tick
    fired_words: NDArray[np.uint64]  # the same memory
    spikes: NDArray[np.uint32]


def _plan_taps(liquids: Liquids, per_tick: bool) -> Taps:
    rows = (liquids.tap_channel < BANDS) == per_tick
    return Taps(
        liquids.tap_channel[rows], liquids.tap_neuron[rows], aligned(liquids.tap_weights[rows])
    )


def plan_wiring(liquids: Liquids) -> Wiring:
    neurons = liquids.leak.size
    block, lane = np.divmod(liquids.synapse_to.astype(np.int64), LANES)
    rows, row = np.unique(liquids.synapse_from * np.int64(neurons) + block, return_inverse=True)
    weights = zeros(len(rows), LANES)
    np.add.at(weights, (row, lane), liquids.synapse_weights)
    return Wiring(
        aligned(liquids.leak.ravel()),
        aligned(liquids.bias.ravel() + 1e-20),  # an idle neuron must not decay into denormals
        np.float32(liquids.refractory_ticks),
        _plan_taps(liquids, per_tick=True),
        _plan_taps(liquids, per_tick=False),
        np.searchsorted(rows // neurons, np.arange(neurons + 1)).astype(np.uint32),
        (rows % neurons * LANES).astype(np.uint32),
        weights,
    )


def rest(wiring: Wiring) -> Activity:
    neurons = len(wiring.leak)
    fired = aligned(np.zeros(round_up(neurons, 64) // LANES), np.uint16)
    return Activity(
        zeros(neurons),
        aligned(wiring.bias),
        zeros(neurons),
        zeros(neurons),
        zeros(neurons),
        fired,
        fired.view(np.uint64),
        np.zeros(neurons, np.uint32),
    )


@kernel
def _add_taps(taps: Taps, channels: Floats, currents: Floats) -> None:
    channel, neuron, weights = taps
    for row in range(len(channel)):
        drive = load(channels, channel[row]) * load(weights, row * LANES)
        store(currents, neuron[row], load(currents, neuron[row]) + drive)


@kernel
def hold_frame(wiring: Wiring, activity: Activity, channels: Floats) -> None:
    for at in range(0, len(wiring.bias), LANES):
        store(activity.steady, at, load(wiring.bias, at))
    _add_taps(wiring.frame_taps, channels, activity.steady)


@kernel
def step_liquids(wiring: Wiring, activity: Activity, channels: Floats) -> None:
    """One tick: integrate, fire, and post the spikes for the next tick."""
    activation, steady, incoming, waiting, counts, fired, fired_words, spikes = activity
    _add_taps(wiring.tick_taps, channels, incoming)

    for block in range(len(activation) // LANES):
        at = block * LANES
        level = load(activation, at) * load(wiring.leak, at) + load(steady, at) + load(incoming, at)
        wait = load(waiting, at)
        fires = both(level >= 1.0, 0.0 >= wait)  # noqa: SIM300 (vectors have only >=)
        store(activation, at, where(fires, 0.0, level))
        store(waiting, at, where(fires, wiring.refractory_ticks, larger(wait - 1.0, 0.0)))
        store(counts, at, load(counts, at) + where(fires, 1.0, 0.0))
        store(incoming, at, 0.0)
        fired[block] = bits(fires)

    count = np.uint64(0)
    for word in range(len(fired_words)):
        remaining = fired_words[word]
        while remaining:
            spikes[count] = np.uint64(word * 64) + trailing_zeros(remaining)
            remaining &= remaining - np.uint64(1)
            count += np.uint64(1)

    first, target, weights = wiring.first, wiring.target, wiring.weights
    for spike in range(count):
        neuron = spikes[spike]
        for row in range(first[neuron], first[neuron + np.uint32(1)]):
            store(incoming, target[row], load(incoming, target[row]) + load(weights, row * LANES))
