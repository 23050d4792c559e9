"""A frame's channels: its spectrum and its texture."""

import functools
from typing import NamedTuple

import numpy as np

from dlsm_live.engine.features.harmonics import signed_squash, squash
from dlsm_live.engine.features.pitch import Comb, plan_comb
from dlsm_live.engine.kernels.fft import Transform, plan_transform, power_spectrum
from dlsm_live.engine.kernels.jit import kernel
from dlsm_live.engine.kernels.simd import (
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
    round_up,
    splat,
    store,
    total,
    zeros,
)
from dlsm_live.model.parts import BANDS, RATE, FrontEndSpec

FLOOR = 1e-20  # keeps logarithms finite, and decaying values clear of the slow denormal range
RISE, PEAKINESS, UNREST = range(BANDS, BANDS + 3 * LANES, LANES)  # after the bands
_MARGIN = LANES  # around each stored spectrum


class Bank(NamedTuple):
    """Weighted means of a spectrum. Band b uses rows first[b] to first[b + 1]."""

    first: Integers
    bins: Integers  # the first bin under each row
    weights: Floats  # (rows, LANES)


class Frames(NamedTuple):
    """The frames of one size."""

    transform: Transform
    peak_decay: np.float32
    range_db: np.float32
    bins: int
    narrow: Bank
    wide: Bank
    comb: Comb
    peaks: Floats  # the running peak's power; log2 of the newest peak, and of the running one
    spectra: Floats  # log2 of the power of the three newest
    scratch: Floats
    channels: Floats


@functools.lru_cache(maxsize=8)
def _plan_bank(size: int, bands: int, low_hz: float, high_hz: float) -> Bank:
    """Triangles on a logarithmic axis, none narrower than a bin."""
    edges = np.geomspace(low_hz, high_hz, bands + 2) * size / RATE
    first, bins, weights = [0], list[int](), []
    for low, centre, high in np.lib.stride_tricks.sliding_window_view(edges, 3):
        low, high = min(low, centre - 1), max(high, centre + 1)
        covered = max(int(low) + 1, 1) + np.arange(round_up(int(high - low) + 1))
        triangle = np.interp(covered, [low, centre, high], [0, 1, 0])
        weights.append(triangle / triangle.sum())
        bins.extend(covered[::LANES])
        first.append(len(bins))
    return Bank(np.array(first, np.int32), np.array(bins, np.int32), aligned(np.hstack(weights)))


def plan_frames(spec: FrontEndSpec, size: int, ticks: float, channels: Floats) -> Frames:
    """They come every `ticks`, and will write to `channels`."""
    bins = int(spec.high_hz * size / RATE)
    stride = round_up(bins) + 4 * _MARGIN
    return Frames(
        plan_transform(size, hann=True),
        np.float32(spec.peak_decay(ticks)),
        np.float32(spec.frame_range_db),
        bins,
        _plan_bank(size, BANDS, spec.low_hz, spec.high_hz),
        _plan_bank(size, LANES, 2 * spec.low_hz, spec.high_hz),
        plan_comb(RATE / size, bins),
        zeros(3),
        aligned(np.full(3 * stride, np.log2(FLOOR))),
        zeros(stride + 5 * LANES),
        channels,
    )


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
def newest_spectra(frames: Frames, frame: int) -> tuple[int, int, int]:
    """Where bin 0 lies in `spectra` for that frame and the two before it."""
    stride = len(frames.spectra) // 3
    return (
        frame % 3 * stride + _MARGIN,
        (frame + 2) % 3 * stride + _MARGIN,
        (frame + 1) % 3 * stride + _MARGIN,
    )


@kernel
def analyse_frame(frames: Frames, samples: Floats, end: int, frame: int) -> None:
    """Updates the channels from the samples that precede `end`."""
    channels, spectra, scratch = frames.channels, frames.spectra, frames.scratch
    power, bins, stride = frames.transform.power, frames.bins, len(spectra) // 3
    power_spectrum(frames.transform, samples, end)

    highest = splat(FLOOR)
    for at in range(2, bins - LANES, LANES):
        highest = larger(highest, load(power, at))
    peak = largest(highest)
    running = max(frames.peaks[0] * frames.peak_decay, peak)
    frames.peaks[0] = running
    floor = running * 1e-8
    log_running = largest(log2(splat(running)))
    frames.peaks[1], frames.peaks[2] = largest(log2(splat(peak))), log_running

    now, before, _ = newest_spectra(frames, frame)
    for at in range(0, bins, LANES):
        level = log2(load(power, at) + floor)
        store(spectra, now + 1 + at, level)
        store(scratch, at, absolute(level - load(spectra, before + 1 + at)))
    spectra[now] = spectra[now + 1]

    _pool(frames.narrow, power, -1, channels, 0)
    for at in range(0, BANDS, LANES):
        level = log2(load(channels, at) + floor) - log_running
        store(channels, at, clip(level * (3.0103 / frames.range_db) + 1.0, 0.0, 1.0))

    # Per wide band: its rise or fall, how far its peaks stand out, and how restless its bins are.
    _pool(frames.wide, power, -1, scratch, stride)
    _pool(frames.wide, spectra, now, scratch, stride + LANES)
    _pool(frames.wide, scratch, -1, scratch, stride + 2 * LANES)
    level = log2(load(scratch, stride) + floor)
    audible = clip((level - log_running) * (3.0103 / 20) + 3.5, 0.0, 1.0)
    growth = level - load(scratch, stride + 3 * LANES)
    store(scratch, stride + 3 * LANES, level)
    peakiness = clip((level - load(scratch, stride + LANES)) * 0.1, 0.0, 1.0)
    store(channels, RISE, audible * signed_squash(growth, 0.03))
    store(channels, PEAKINESS, audible * peakiness)
    store(channels, UNREST, audible * squash(load(scratch, stride + 2 * LANES), 0.03))
