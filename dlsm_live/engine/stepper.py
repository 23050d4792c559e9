"""The one path from samples to votes, for live audio, files and training alike."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlsm_live.engine.features.frontend import (
    FrontEnd,
    analyse_tick,
    band_centres,
    follow_pitch,
    follow_voices,
    plan_front_end,
    take_samples,
)
from dlsm_live.engine.feed import Feeding, charge_synapses, drive_neurons, plan_feed, start_feeding
from dlsm_live.engine.jury import Jury
from dlsm_live.engine.kernels.handle import Handle
from dlsm_live.engine.kernels.jit import entry_point, kernel
from dlsm_live.engine.kernels.simd import LANES, Floats, load, store, zeros
from dlsm_live.engine.liquid import Activity, Wiring, hold_frame, plan_wiring, rest, step_liquids
from dlsm_live.model.parts import BANDS, HOP, SNAPSHOT_SAMPLES, SNAPSHOT_TICKS, Feed, Model


class Pools(NamedTuple):
    """What gathers between two snapshots, and the state that it becomes."""

    taken: NDArray[np.int64]  # samples so far, and the ticks that the liquids have made
    energy: NDArray[np.float64]  # so far, and of the last whole snapshot
    channel_sums: Floats  # of the quick channels
    state: Floats  # laid out as in model.StateLayout
    inputs: Floats  # (SNAPSHOT_TICKS, channels), or no rows if they are not recorded


class Chain(NamedTuple):
    front: FrontEnd
    feeding: Feeding | None
    wiring: Wiring
    activity: Activity
    pools: Pools


@kernel
def _take_means(sums: Floats, state: Floats, start: int) -> None:
    for at in range(0, len(sums), LANES):
        store(state, start + at, load(sums, at) * (HOP / SNAPSHOT_SAMPLES))
        store(sums, at, 0.0)


@kernel
def _take_snapshot(pools: Pools, channels: Floats, counts: Floats) -> None:
    shown = len(pools.state) - 2 * len(counts)
    _take_means(pools.channel_sums, pools.state, 0)
    for at in range(len(pools.channel_sums), shown, LANES):
        store(pools.state, at, load(channels, at))
    _take_means(counts, pools.state, shown)


@kernel
def _step_until(tick: int, chain: Chain) -> None:
    wiring, pools, channels = chain.wiring, chain.pools, chain.front.channels
    sums, state, inputs = pools.channel_sums, pools.state, pools.inputs
    span = tick - pools.taken[1] if wiring.unconnected else 1
    for now in range(pools.taken[1] + 1, tick + 1):
        if span == 1 or now == tick:
            activations = state[: 0 if now % SNAPSHOT_TICKS else len(state)][-len(wiring.leak) :]
            step_liquids(wiring, chain.activity, channels, now, span, activations)
        for at in range(0, len(sums), LANES):
            store(sums, at, load(sums, at) + load(channels, at))
        for at in range(0, len(channels) if len(inputs) else 0, LANES):
            store(inputs, (now - 1) % SNAPSHOT_TICKS * len(channels) + at, load(channels, at))
    pools.taken[1] = tick


@kernel
def _take_tick(tick: int, chain: Chain, feeding: Feeding | None) -> None:
    """A feed drives the very ticks that its frame ends, so those wait for it."""
    front, activity, channels = chain.front, chain.activity, chain.front.channels
    if feeding is None:
        if follow_pitch(front.short, front.samples, tick):
            hold_frame(chain.wiring, activity, channels)
        follow_pitch(front.long, front.samples, tick)
        _step_until(tick, chain)
    elif follow_voices(front.voiced, front.samples, channels, tick):
        drive_neurons(feeding, activity.counts, activity.steady)
        _step_until(tick, chain)
        charge_synapses(feeding, activity.counts)


@entry_point
def _advance(chain: Any, block: Floats, start: int) -> int:
    """Takes samples up to the block's end or the next snapshot. Returns where it stopped.

    `chain` is the Handle of a Chain.
    """
    front, pools = chain.front, chain.pools
    taken = pools.taken[0]
    end = min(len(block), start + SNAPSHOT_SAMPLES - taken % SNAPSHOT_SAMPLES)
    while start < end:
        count = min(end - start, HOP - taken % HOP)
        take_samples(front, block, start, count, taken)
        start, taken = start + count, taken + count
        if taken % HOP:
            break
        pools.energy[0] += analyse_tick(front, taken)
        _take_tick(taken // HOP, chain, chain.feeding)
        if taken % SNAPSHOT_SAMPLES == 0:
            pools.energy[1], pools.energy[0] = pools.energy[0], 0.0
            _take_snapshot(pools, front.channels, chain.activity.counts)
    pools.taken[0] = taken
    return end


@functools.lru_cache(maxsize=2)
def _plan(model: Model) -> tuple[Feed | None, Wiring]:
    """The weights in the kernels' layout, shared by all steppers of one model."""
    return plan_feed(model.feed) if model.feed else None, plan_wiring(model.liquids)


class Stepper:
    """Runs one model on one stream of finite, mono float32 samples at RATE."""

    def __init__(self, model: Model, gate_db: float | None = None, *, record: bool = False) -> None:
        """`record` keeps each snapshot's `inputs`."""
        feed, wiring = _plan(model)
        spec, front = model.spec, plan_front_end(model.spec.front_end)
        self._front, self._activity = front, rest(wiring)
        feeding = start_feeding(feed, front.channels) if feed else None
        self._pools = Pools(
            np.zeros(2, np.int64),
            np.zeros(2),
            zeros(0 if feed else spec.front_end.quick_channels),
            zeros(model.layout.size),
            zeros(SNAPSHOT_TICKS if record else 0, len(front.channels)),
        )
        self._chain = Handle(Chain(front, feeding, wiring, self._activity, self._pools))
        self._spec = spec.front_end
        self.neurons = len(wiring.leak)
        self.taken = 0
        _advance(self._chain, zeros(0), 0)  # compile now, not on the first sound
        self._jury = Jury(model, self._pools.state, gate_db)
        self.ballot = self._jury.ballot

    def snapshots(self, samples: Floats) -> Iterator[int]:
        """Takes the samples, pausing at each snapshot to yield its number, counted from 1.

        During the pause, `state`, `ballot`, `inputs` and `spikes` describe that snapshot.
        """
        start = 0
        while start < len(samples):
            end = _advance(self._chain, samples, start)
            self.taken += end - start
            start = end
            if self.taken % SNAPSHOT_SAMPLES == 0:
                number = self.taken // SNAPSHOT_SAMPLES
                self._jury.vote(number, self._pools.energy.item(1) / SNAPSHOT_SAMPLES)
                yield number

    @property
    def state(self) -> Floats:
        return self._pools.state

    @property
    def channels(self) -> Floats:
        return self._front.channels

    @property
    def inputs(self) -> Floats:
        """(SNAPSHOT_TICKS, channels): what drove the liquids, if it is recorded."""
        return self._pools.inputs

    @property
    def band_hz(self) -> Floats:
        return band_centres(self._spec)

    @property
    def bands(self) -> Floats:
        """The spectrum among the `inputs`, in 0..1, at the frequencies `band_hz`."""
        return self.inputs[:, BANDS * bool(self._spec.frame_size) :][:, :BANDS]

    @property
    def spikes(self) -> NDArray[np.bool_]:
        """(SNAPSHOT_TICKS, neurons)"""
        packed = self._activity.fired.view(np.uint8)
        return np.unpackbits(packed, axis=1, count=self.neurons, bitorder="little").view(np.bool_)
