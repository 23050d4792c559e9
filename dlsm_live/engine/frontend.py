"""From samples to the channels that drive the liquids. No channel depends on the absolute level.

Every tick has its own short spectrum. Every few ticks, a long frame adds what that cannot resolve:
low notes, pitch and harmonics. A model without frames has only the first BANDS channels.
"""

import functools
from typing import NamedTuple

import numpy as np

from dlsm_live.engine import harmonics
from dlsm_live.engine.fft import Transform, plan_transform, power_spectrum
from dlsm_live.engine.harmonics import (
    Harmonics,
    describe_harmonics,
    plan_harmonics,
    signed_squash,
    squash,
)
from dlsm_live.engine.model import BANDS, FAINTEST, HOP, RATE, FrontEndSpec
from dlsm_live.engine.simd import (
    LANES,
    Floats,
    Integers,
    absolute,
    aligned,
    clip,
    larger,
    largest,
    load,
    log2,
    multiply_add,
    root,
    round_up,
    splat,
    store,
    total,
    zeros,
)
from dlsm_live.jit import kernel

_TEXTURE_AT = 2 * BANDS
_HARMONICS_AT = _TEXTURE_AT + 3 * LANES
_FLOOR = 1e-20  # keeps logarithms finite, and decaying values clear of the slow denormal range
_DC_POLE = np.float32(1 - 2 * np.pi * 10 / RATE)
_LAST_SAMPLE, _LAST_OUTPUT, _TICK_PEAK, _FRAME_PEAK = range(4)
_MARGIN = LANES  # around each stored spectrum


class Bank(NamedTuple):
    """Weighted means of a spectrum. Band b uses rows first[b] to first[b + 1]."""

    first: Integers
    bins: Integers  # the first bin under each row
    weights: Floats  # (rows, LANES)


class FrontEnd(NamedTuple):
    tick_transform: Transform
    tick_peak_decay: np.float32
    tick_range_db: np.float32
    frame_ticks: int
    frame_transform: Transform
    frame_peak_decay: np.float32
    frame_range_db: np.float32
    frame_bins: int
    narrow: Bank
    wide: Bank
    harmonics: Harmonics
    samples: Floats  # the recent past, without DC, twice over so that any frame is contiguous
    memory: Floats
    spectra: Floats  # log2 of the power of the three newest frames
    scratch: Floats
    channels: Floats


def band_centres(spec: FrontEndSpec) -> Floats:
    """The frequencies in Hz of the finest spectrum among the channels."""
    if spec.frame_size:
        return np.geomspace(spec.low_hz, spec.high_hz, BANDS + 2)[1:-1].astype(np.float32)
    return np.arange(1, BANDS + 1, dtype=np.float32) * (RATE / HOP)


@functools.lru_cache(maxsize=4)
def _plan_bank(spec: FrontEndSpec, bands: int, low_hz: float) -> Bank:
    """Triangles on a logarithmic axis, none narrower than a bin."""
    size = max(spec.frame_size, HOP)
    edges = np.geomspace(low_hz, spec.high_hz, bands + 2) * size / RATE
    first, bins, weights = [0], list[int](), []
    for low, centre, high in np.lib.stride_tricks.sliding_window_view(edges, 3):
        low, high = min(low, centre - 1), max(high, centre + 1)
        covered = max(int(low) + 1, 1) + np.arange(round_up(int(high - low) + 1))
        triangle = np.interp(covered, [low, centre, high], [0, 1, 0])
        weights.append(triangle / triangle.sum())
        bins.extend(covered[::LANES])
        first.append(len(bins))
    return Bank(np.array(first, np.int32), np.array(bins, np.int32), aligned(np.hstack(weights)))


def plan_front_end(spec: FrontEndSpec) -> FrontEnd:
    size = max(spec.frame_size, HOP)
    bins = int(spec.high_hz * size / RATE)

    def decay(ticks: int) -> np.float32:
        return np.float32(10 ** (-spec.peak_decay_db_per_second * ticks * HOP / RATE / 10))

    stride = round_up(bins) + 4 * _MARGIN
    return FrontEnd(
        plan_transform(HOP, hann=spec.tick_taper == "hann"),
        decay(1),
        np.float32(spec.tick_range_db),
        spec.frame_ticks if spec.frame_size else 0,
        plan_transform(size, hann=True),
        decay(spec.frame_ticks),
        np.float32(spec.frame_range_db),
        bins,
        _plan_bank(spec, BANDS, spec.low_hz),
        _plan_bank(spec, LANES, 2 * spec.low_hz),
        plan_harmonics(RATE / size, bins),
        zeros(2 * size),
        zeros(LANES),
        aligned(np.full(3 * stride, np.log2(_FLOOR))),
        zeros(stride + 5 * LANES),
        zeros(spec.channels),
    )


assert FrontEndSpec().channels == _HARMONICS_AT + harmonics.CHANNELS


@kernel
def take_samples(front: FrontEnd, block: Floats, start: int, count: int, taken: int) -> None:
    """Appends samples, all within one tick, to the `taken` so far, and removes their DC."""
    samples, memory = front.samples, front.memory
    size = len(samples) // 2
    at = np.uint64(taken & size - 1)
    last = memory[_LAST_SAMPLE] if taken else block[start]
    output = memory[_LAST_OUTPUT]
    for index in range(count):
        sample = block[np.uint64(start + index)]
        output = output * _DC_POLE + (sample - last)
        last = sample
        samples[at + np.uint64(index)] = output
    memory[_LAST_SAMPLE], memory[_LAST_OUTPUT] = last, output


@kernel
def analyse_tick(front: FrontEnd, taken: int) -> float:
    """Updates the first BANDS channels. Returns the tick's energy."""
    samples, channels, power = front.samples, front.channels, front.tick_transform.power
    size = len(samples) // 2
    start = taken - HOP & size - 1
    energy = splat(0.0)
    for at in range(start, start + HOP, LANES):
        value = load(samples, at)
        store(samples, size + at, value)
        energy = multiply_add(value, value, energy)
    if abs(front.memory[_LAST_OUTPUT]) < FAINTEST:
        front.memory[_LAST_OUTPUT] = 0
    power_spectrum(front.tick_transform, samples, start + HOP)

    highest = splat(max(front.memory[_TICK_PEAK] * front.tick_peak_decay, _FLOOR))
    for at in range(0, BANDS, LANES):
        highest = larger(highest, load(power, at))
    peak = front.memory[_TICK_PEAK] = largest(highest)
    for at in range(0, BANDS, LANES):
        share = load(power, at) * (1.0 / peak)
        if front.tick_range_db:
            level = log2(share + _FLOOR) * (3.0103 / front.tick_range_db) + 1.0
            store(channels, at, clip(level, 0.0, 1.0))
        else:
            store(channels, at, root(share))
    return float(total(energy))


@kernel
def _pool(bank: Bank, spectrum: Floats, bin_zero: int, out: Floats, at: int) -> None:
    first, bins, weights = bank
    for band in range(len(first) - 1):
        mean = splat(0.0)
        for row in range(np.uint64(first[band]), np.uint64(first[band + 1])):
            values = load(spectrum, bin_zero + bins[row])
            mean = multiply_add(values, load(weights, row * LANES), mean)
        out[np.uint64(at + band)] = total(mean)


@kernel
def analyse_frame(front: FrontEnd, taken: int) -> None:
    """Updates all other channels."""
    channels, spectra, scratch = front.channels, front.spectra, front.scratch
    power, bins, stride = front.frame_transform.power, front.frame_bins, len(spectra) // 3
    size = len(front.samples) // 2
    power_spectrum(front.frame_transform, front.samples, size + (taken - 1 & size - 1) + 1)

    highest = splat(_FLOOR)
    for at in range(2, bins - LANES, LANES):
        highest = larger(highest, load(power, at))
    peak = largest(highest)
    running = max(front.memory[_FRAME_PEAK] * front.frame_peak_decay, peak)
    front.memory[_FRAME_PEAK] = running
    floor = running * 1e-8
    log_running = largest(log2(splat(running)))

    frame = taken // (HOP * front.frame_ticks)
    now = frame % 3 * stride + _MARGIN
    before = (frame + 2) % 3 * stride + _MARGIN
    earlier = (frame + 1) % 3 * stride + _MARGIN
    for at in range(0, bins, LANES):
        level = log2(load(power, at) + floor)
        store(spectra, now + 1 + at, level)
        store(scratch, at, absolute(level - load(spectra, before + 1 + at)))
    spectra[now] = spectra[now + 1]

    _pool(front.narrow, power, -1, channels, BANDS)
    for at in range(BANDS, 2 * BANDS, LANES):
        level = log2(load(channels, at) + floor) - log_running
        store(channels, at, clip(level * (3.0103 / front.frame_range_db) + 1.0, 0.0, 1.0))

    # Per wide band: its rise or fall, how far its peaks stand out, and how restless its bins are.
    _pool(front.wide, power, -1, scratch, stride)
    _pool(front.wide, spectra, now, scratch, stride + LANES)
    _pool(front.wide, scratch, -1, scratch, stride + 2 * LANES)
    level = log2(load(scratch, stride) + floor)
    audible = clip((level - log_running) * (3.0103 / 20) + 3.5, 0.0, 1.0)
    growth = level - load(scratch, stride + 3 * LANES)
    store(scratch, stride + 3 * LANES, level)
    peakiness = clip((level - load(scratch, stride + LANES)) * 0.1, 0.0, 1.0)
    store(channels, _TEXTURE_AT, audible * signed_squash(growth, 0.03))
    store(channels, _TEXTURE_AT + LANES, audible * peakiness)
    store(
        channels, _TEXTURE_AT + 2 * LANES, audible * squash(load(scratch, stride + 2 * LANES), 0.03)
    )

    frames, log_peak = (now, before, earlier), largest(log2(splat(peak)))
    describe_harmonics(
        front.harmonics, spectra, frames, bins, log_peak, log_running, channels, _HARMONICS_AT
    )
