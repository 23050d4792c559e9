"""All liquids as one flat array of leaky integrate-and-fire neurons."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from dlsm_live.engine.kernels.jit import kernel
from dlsm_live.engine.kernels.simd import (
    LANES,
    Floats,
    Integers,
    aligned,
    bits,
    clip,
    lanes_of,
    load,
    round_up,
    store,
    where,
    zeros,
)
from dlsm_live.model.parts import BANDS, SNAPSHOT_TICKS, Liquids


class Taps(NamedTuple):
    """Each row carries 16 adjacent channels to 16 adjacent neurons, one to one."""

    channel: Integers
    neuron: Integers
    weights: Floats  # (rows, LANES)


class Wiring(NamedTuple):
    """What never changes. The synapses of neuron n are rows first[n] to first[n + 1]."""

    leak: Floats
    bias: Floats
    refractory_ticks: int
    overshoot_kept: np.float32
    unconnected: bool  # only the steady current reaches a neuron from one tick to the next
    tick_taps: Taps
    frame_taps: Taps
    first: NDArray[np.uint32]
    target: NDArray[np.uint32]  # the first of the 16 adjacent neurons that a row reaches
    weights: Floats  # (rows, LANES)


class Activity(NamedTuple):
    """A tick touches only `carried` and `steady` in full, so that it stays in the fastest cache."""

    carried: Floats  # what is left of each activation after the leak, plus the coming tick's input
    steady: Floats  # input that holds from one frame to the next
    counts: Floats  # spikes since the last snapshot
    fired: NDArray[np.uint16]  # (SNAPSHOT_TICKS, blocks): a bit per neuron, round and round
    resting: NDArray[np.uint16]  # the same, for those that may not fire
    fired_words: NDArray[np.uint64]  # these two share their memory
    resting_words: NDArray[np.uint64]
    history: NDArray[np.uint64]  # (refractory ticks, words) of `fired`, round and round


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
        liquids.refractory_ticks,
        np.float32(liquids.overshoot_kept),
        not (len(rows) or len(liquids.tap_channel) or liquids.refractory_ticks),
        _plan_taps(liquids, per_tick=True),
        _plan_taps(liquids, per_tick=False),
        np.searchsorted(rows // neurons, np.arange(neurons + 1)).astype(np.uint32),
        (rows % neurons * LANES).astype(np.uint32),
        weights,
    )


def rest(wiring: Wiring) -> Activity:
    neurons = len(wiring.leak)
    words = round_up(neurons, 64) // 64
    fired, resting = np.zeros((SNAPSHOT_TICKS, words), np.uint64), np.zeros(words, np.uint64)
    return Activity(
        zeros(neurons),
        aligned(wiring.bias),
        zeros(neurons),
        fired.view(np.uint16),
        resting.view(np.uint16),
        fired,
        resting,
        np.zeros((wiring.refractory_ticks, words), np.uint64),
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
def step_liquids(
    wiring: Wiring, activity: Activity, channels: Floats, tick: int, span: int, activations: Floats
) -> None:
    """Tick number `tick`, from 1: take the input, fire, leak, and send the spikes on.

    Unconnected neurons can make the `span` ticks up to that one at once, within a snapshot.
    The activations are written out unless that array is empty.
    """
    carried, steady, counts, fired, resting, fired_words, resting_words, history = activity
    now, leaks, kept = (tick - 1) % SNAPSHOT_TICKS, wiring.leak, wiring.overshoot_kept
    _add_taps(wiring.tick_taps, channels, carried)
    for block in range(len(carried) // LANES):
        at = block * LANES
        left, drive, leak = load(carried, at), load(steady, at), load(leaks, at)
        level, count = left, load(counts, at)
        threshold = where(lanes_of(resting[block]), np.inf, 1.0)
        for row in range(np.uint64(now + 1 - span), np.uint64(now + 1)):
            level = left + drive
            # Compared apart: with AVX2, a mask that is packed into bits is slow to use again.
            fired[row, block] = bits(level - threshold >= 0.0)
            fires = level >= threshold
            level = where(fires, (level - 1.0) * kept, level)
            if kept:  # so that no drive is remembered for longer than a tick
                level = clip(level, 0.0, 1.0)
            left, count = level * leak, count + where(fires, 1.0, 0.0)
        store(carried, at, left)
        store(counts, at, count)
        if len(activations):
            store(activations, at, level)

    if len(history):
        oldest = history[tick % len(history)]
        for word in range(len(oldest)):
            resting_words[word] ^= oldest[word] ^ fired_words[now, word]
            oldest[word] = fired_words[now, word]

    first, target, weights = wiring.first, wiring.target, wiring.weights
    for word in range(len(resting_words) if len(target) else 0):
        remaining = fired_words[now, word]
        while remaining:
            neuron = np.uint64(word * 64) + trailing_zeros(remaining)
            remaining &= remaining - np.uint64(1)
            for row in range(first[neuron], first[neuron + np.uint64(1)]):
                arriving = load(weights, row * LANES)
                store(carried, target[row], load(carried, target[row]) + arriving)
