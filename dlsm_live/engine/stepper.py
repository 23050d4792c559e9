"""The one path from samples to votes, for live audio, files and training alike."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.experimental import structref
from numpy.typing import NDArray

from dlsm_live.engine.features.frontend import (
    FrontEnd,
    analyse_if_due,
    analyse_tick,
    band_centres,
    plan_front_end,
    take_samples,
)
from dlsm_live.engine.kernels.jit import entry_point, kernel
from dlsm_live.engine.kernels.simd import LANES, Floats, load, store, zeros
from dlsm_live.engine.liquid import Activity, Wiring, hold_frame, plan_wiring, rest, step_liquids
from dlsm_live.engine.readout import Networks, Workspace, plan_networks, read_out, workspace
from dlsm_live.engine.voting import Ballot, decide, new_ballot
from dlsm_live.model.parts import BANDS, HOP, SNAPSHOT_SAMPLES, WINDOW_SNAPSHOTS, Model


class Pools(NamedTuple):
    """What gathers between two snapshots, and the state that it becomes."""

    taken: NDArray[np.int64]  # (1,) samples so far
    energy: NDArray[np.float64]  # (1,)
    channel_sums: Floats  # of the quick channels
    state: Floats  # laid out as in model.StateLayout


class Chain(NamedTuple):
    front: FrontEnd
    wiring: Wiring
    activity: Activity
    pools: Pools
    networks: Networks
    work: Workspace
    ballot: Ballot


@structref.register
class _HandleType(types.StructRef):  # type: ignore[misc]
    """A Chain on numba's side. Passing it in is one pointer; unpacking the tuple is 20 µs."""


class _Handle(structref.StructRefProxy):  # type: ignore[misc]
    pass


structref.define_proxy(_Handle, _HandleType, ["chain"])


@entry_point
def _hand_over(chain: Chain) -> Any:
    return _Handle(chain)


@kernel
def _take_means(sums: Floats, state: Floats, start: int) -> None:
    for at in range(0, len(sums), LANES):
        store(state, start + at, load(sums, at) * (HOP / SNAPSHOT_SAMPLES))
        store(sums, at, 0.0)


@kernel
def _take_snapshot(pools: Pools, channels: Floats, counts: Floats) -> None:
    _take_means(pools.channel_sums, pools.state, 0)
    for at in range(len(pools.channel_sums), len(channels), LANES):
        store(pools.state, at, load(channels, at))
    _take_means(counts, pools.state, len(channels))


@entry_point
def _advance(handle: Any, block: Floats, start: int) -> int:
    """Takes samples up to the block's end or the next snapshot. Returns where it stopped."""
    front, wiring, activity, pools, networks, work, ballot = handle.chain
    channels, sums, taken = front.channels, pools.channel_sums, pools.taken[0]
    activations, unwanted = pools.state[-len(wiring.leak) :], pools.state[:0]
    end = min(len(block), start + SNAPSHOT_SAMPLES - taken % SNAPSHOT_SAMPLES)
    while start < end:
        count = min(end - start, HOP - taken % HOP)
        take_samples(front, block, start, count, taken)
        start, taken = start + count, taken + count
        if taken % HOP:
            break
        pools.energy[0] += analyse_tick(front, taken)
        if analyse_if_due(front.short, front.samples, taken):
            hold_frame(wiring, activity, channels)
        due = taken % SNAPSHOT_SAMPLES == 0
        step_liquids(wiring, activity, channels, taken // HOP, activations if due else unwanted)
        for at in range(0, len(sums), LANES):
            store(sums, at, load(sums, at) + load(channels, at))

        if due:
            slot = taken // SNAPSHOT_SAMPLES % WINDOW_SNAPSHOTS
            ballot.powers[slot], pools.energy[0] = pools.energy[0] / SNAPSHOT_SAMPLES, 0.0
            ballot.audible[slot] = ballot.powers[slot] >= ballot.gate_power
            analyse_if_due(front.long, front.samples, taken)
            _take_snapshot(pools, channels, activity.counts)
            if ballot.audible[slot]:
                read_out(networks, work, pools.state, ballot, slot)
            decide(ballot, slot)
    pools.taken[0] = taken
    return end


@functools.lru_cache(maxsize=2)
def _plan(model: Model) -> tuple[Wiring, Networks]:
    """The weights in the kernels' layout, shared by all steppers of one model."""
    return plan_wiring(model.liquids), plan_networks(model.readouts)


class Stepper:
    """Runs one model on one stream of finite, mono float32 samples at RATE."""

    def __init__(self, model: Model, gate_db: float | None = None) -> None:
        wiring, networks = _plan(model)
        spec, front = model.spec, plan_front_end(model.spec.front_end)
        self._front, self._activity = front, rest(wiring)
        sums, state = zeros(spec.front_end.quick_channels), zeros(model.layout.size)
        self._pools = Pools(np.zeros(1, np.int64), np.zeros(1), sums, state)
        gate_db = spec.voting.gate_db if gate_db is None else gate_db
        self.ballot = new_ballot(model, gate_db)
        work = workspace(networks)
        self._handle = _hand_over(
            Chain(front, wiring, self._activity, self._pools, networks, work, self.ballot)
        )
        self.band_hz = band_centres(spec.front_end)
        self.neurons = len(wiring.leak)
        self.taken = 0
        _advance(self._handle, zeros(0), 0)  # compile now, not on the first sound

    def snapshots(self, samples: Floats) -> Iterator[int]:
        """Takes the samples, pausing at each snapshot to yield its number, counted from 1.

        During the pause, `state` and `ballot` describe that snapshot.
        """
        start = 0
        while start < len(samples):
            end = _advance(self._handle, samples, start)
            self.taken += end - start
            start = end
            if self.taken % SNAPSHOT_SAMPLES == 0:
                yield self.taken // SNAPSHOT_SAMPLES

    @property
    def state(self) -> Floats:
        return self._pools.state

    @property
    def channels(self) -> Floats:
        return self._front.channels

    @property
    def bands(self) -> Floats:
        """The newest spectrum, in 0..1, at the frequencies `band_hz`."""
        return self.channels[BANDS : 2 * BANDS] if self._front.short.ticks else self.channels

    @property
    def spikes(self) -> NDArray[np.intp]:
        """The neurons that fired in the newest tick."""
        spikes = self._activity.spikes
        return spikes[1 : 1 + spikes[0]].astype(np.intp)
