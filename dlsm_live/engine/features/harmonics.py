"""The pitch of a spectrum, and how its first 16 harmonics behave."""

from typing import NamedTuple

import numpy as np

from dlsm_live.engine.kernels.jit import kernel
from dlsm_live.engine.kernels.simd import (
    LANES,
    Floats,
    Integers,
    Vector,
    absolute,
    aligned,
    clip,
    larger,
    largest,
    load,
    log2,
    multiply_add,
    smaller,
    splat,
    store,
    total,
    where,
    zeros,
)

CHANNELS = 11 * LANES
LOWEST_HZ = 29.0
STEPS_PER_OCTAVE = 48
PITCHES = 320  # up to 2.9 kHz
COMB_HARMONICS = 10
_BELOW = STEPS_PER_OCTAVE  # the comb looks an octave below the lowest pitch
_STEPS = _BELOW + PITCHES + 4 * STEPS_PER_OCTAVE
_LANE = np.arange(LANES, dtype=np.float32)


class Harmonics(NamedTuple):
    """Spectra are indexed by bin, and hold log2 of power: one unit is 3 dB."""

    step_bins: Floats  # where each step of the logarithmic frequency axis lies, in bins
    comb_steps: Integers
    comb_weights: Floats
    ridge: Floats  # the compressed spectrum, its peaks widened to the size of a step
    stepped: Floats  # the same on the logarithmic axis
    picked: Floats  # (rows, LANES): spectrum values around each harmonic


def plan_harmonics(bin_hz: float, bins: int) -> Harmonics:
    step_bins = LOWEST_HZ / bin_hz * 2 ** ((np.arange(_STEPS) - _BELOW) / STEPS_PER_OCTAVE)
    # A tooth on each harmonic and a notch between them, so that noise and rumble cancel out.
    multiples = np.arange(1, 2 * COMB_HARMONICS + 2) / 2
    teeth = np.where(multiples % 1 == 0, multiples**-0.5, 0)
    notches = np.convolve(teeth, [0.5, 0, 0.5], "same")
    return Harmonics(
        aligned(step_bins[step_bins < min(bins - 2, 5000 / bin_hz)]),
        np.rint(_BELOW + STEPS_PER_OCTAVE * np.log2(multiples)).astype(np.int32),
        aligned(teeth - notches),
        zeros(bins + LANES),
        zeros(_STEPS),
        zeros(12, LANES),
    )


@kernel
def _find_pitch(plan: Harmonics, spectra: Floats, now: int, peak: float) -> tuple[int, float]:
    """The step with the strongest harmonic series, and its strength."""
    step_bins, comb_steps, comb_weights, ridge, stepped, _ = plan
    for at in range(0, int(step_bins[-1]) + 2, LANES):
        level = load(spectra, now + at)
        for reach in range(1, (at + 80) // 144 + 1):
            level = larger(level, load(spectra, now + at - reach))
            level = larger(level, load(spectra, now + at + reach))
        level = clip((level - peak) * (3.0 / 80) + 1.0, 0.0, 1.0)
        store(ridge, at, level * level * level)
    for step in range(len(step_bins)):
        below = np.uint32(step_bins[step])
        share = step_bins[step] - np.float32(below)
        stepped[step] = ridge[below] + share * (ridge[below + np.uint32(1)] - ridge[below])

    best, best_at = splat(-1.0), splat(0.0)
    for at in range(0, PITCHES, 2 * LANES):
        low, high = splat(0.0), splat(0.0)
        for tooth in range(len(comb_steps)):
            start, weight = at + comb_steps[tooth], comb_weights[tooth]
            low = multiply_add(load(stepped, start), weight, low)
            high = multiply_add(load(stepped, start + LANES), weight, high)
        best_at = where(larger(low, high) >= best, where(low >= high, at, at + LANES), best_at)
        best = larger(best, larger(low, high))
    strength = largest(best)
    return int(largest(where(best >= strength, best_at + load(_LANE, 0), 0.0))), strength


@kernel
def _summit(picked: Floats, row: int) -> tuple[Vector, Vector]:
    """The offset in bins and the height of the parabola through three rows."""
    left, middle = load(picked, row * LANES), load(picked, (row + 1) * LANES)
    right = load(picked, (row + 2) * LANES)
    offset = clip((left - right) * 0.5 / smaller(left + right - middle * 2.0, -0.01), -1.0, 1.0)
    return offset, middle + (right - left) * offset * 0.25


@kernel
def squash(value: Vector, unit: float) -> Vector:
    """Maps 0 to 0, `unit` to 1/8 and 255 units to 1, so that tiny changes still show."""
    return smaller(log2(absolute(value) * (1.0 / unit) + 1.0) * 0.125, 1.0)


@kernel
def signed_squash(value: Vector, unit: float) -> Vector:
    size = squash(value, unit)
    return where(value >= 0.0, size, 0.0 - size)


@kernel
def describe_harmonics(
    plan: Harmonics,
    spectra: Floats,
    frames: tuple[int, int, int],
    bins: int,
    peak: float,
    running_peak: float,
    channels: Floats,
    at: int,
) -> None:
    """Writes CHANNELS values at `at`. `frames` locates the three newest spectra, newest first."""
    now, before, earlier = frames
    step, strength = _find_pitch(plan, spectra, now, peak)
    picked = plan.picked
    spacing = plan.step_bins[min(_BELOW + step, len(plan.step_bins) - 1)]

    # Each clear harmonic corrects the spacing, which follows a stiff string's stretched series.
    found, weighted_spacing, weights = 0, spacing * 0.05, 0.05
    while found < LANES and (found + 1.5) * spacing < bins - 2:
        centre = (found + 1) * spacing
        reach = min(max(1.0, 0.015 * centre), 0.35 * spacing)
        top = int(centre + 0.5)
        for candidate in range(int(centre - reach + 0.5), int(centre + reach + 1.5)):
            top = candidate if spectra[now + candidate] > spectra[now + top] else top
        for side in range(3):
            picked[side, found] = spectra[now + top + side - 1]
            picked[3 + side, found] = spectra[before + top + side - 1]
        picked[6, found] = spectra[earlier + top]
        valley = now + int(centre + 0.5 * spacing + 0.5)
        picked[7, found] = 0.5 * (spectra[valley] + spectra[valley - int(spacing * 0.15)])
        picked[8, found] = top
        found += 1
        weight = min(max(picked[1, found - 1] - picked[7, found - 1] - 3.0, 0.0), 5.0) * top * 1e-3
        weighted_spacing += weight * top / found
        weights += weight
        spacing = weighted_spacing / weights

    number = load(_LANE, 0) + 1.0
    present = where(found >= number, 1.0, 0.0)
    offset, height = _summit(picked, 0)
    offset_before, height_before = _summit(picked, 3)
    level = clip((height - running_peak) * (3.0 / 70) + 1.0, 0.0, 1.0) * present
    contrast = clip((height - load(picked, 7 * LANES)) * (3.0 / 60), 0.0, 1.0) * present
    clear = clip(contrast * 5.0 - 0.5, 0.0, 1.0)
    position = larger(load(picked, 8 * LANES) + offset, 1.0)
    trust = clear * level * level * level * level
    trust = trust / (total(trust) + 1e-6)

    growth = height - height_before
    bend = load(picked, LANES) + load(picked, 6 * LANES) - load(picked, 4 * LANES) * 2.0
    glide = (offset - offset_before) / position
    fundamental = position / number
    detuning = fundamental / max(total(fundamental * trust), 1.0) - 1.0
    mean_glide, mean_growth = total(glide * trust), total(growth * trust)

    store(channels, at, level)
    store(channels, at + LANES, contrast)
    store(channels, at + 2 * LANES, clear * signed_squash(growth, 0.02))
    store(channels, at + 3 * LANES, clear * squash(growth - mean_growth, 0.01))
    store(channels, at + 4 * LANES, clear * squash(bend, 0.01))
    store(channels, at + 5 * LANES, clear * squash(glide, 5e-5))
    store(channels, at + 6 * LANES, clear * signed_squash(detuning, 2e-4))
    # How far each harmonic stands above its neighbours, which no tone control changes much.
    store(picked, 10 * LANES + 1, level)
    picked[10, 0], picked[11, 1] = picked[10, 2], picked[10, LANES - 1]
    neighbours = (load(picked, 10 * LANES) + load(picked, 10 * LANES + 2)) * 0.5
    store(channels, at + 7 * LANES, clip((level - neighbours) * 2.0, -1.0, 1.0) * largest(clear))
    voiced = min(max(strength, 0.0) * 2.0, 1.0) * largest(level)
    for half in range(2):
        distance = absolute(number + (half * LANES - 0.5) - step * (2 * LANES / PITCHES))
        store(channels, at + (8 + half) * LANES, larger(1.0 - distance * 0.5, 0.0) * voiced)

    summary = picked[9]
    summary[0] = summary[1] = mean_glide * 200.0
    summary[2] = summary[3] = mean_growth
    summary[4] = summary[5] = total(bend * trust)
    summary[6] = total(absolute(glide - mean_glide) * trust) * 200.0
    summary[7] = total(absolute(detuning) * trust) * 50.0
    store(channels, at + 10 * LANES, signed_squash(load(picked, 9 * LANES), 0.005) * voiced)
    out = at + 10 * LANES
    for lane in (1, 3, 5):
        channels[out + lane] = abs(channels[out + lane])
    channels[out + 8] = voiced
    channels[out + 9] = strength * 0.4
    channels[out + 10] = voiced * step / PITCHES
    channels[out + 11] = max((peak - running_peak) * 0.1 + 1.0, 0.0)
    channels[out + 12] = total(contrast * trust)
    channels[out + 13] = total(number * trust) / 8
    channels[out + 14] = total(clear) / LANES
    channels[out + 15] = voiced * (1.0 if mean_growth > 0 else 0.0)
