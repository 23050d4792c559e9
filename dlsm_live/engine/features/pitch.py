"""Finds the strongest harmonic series in a spectrum, with a comb on a logarithmic axis."""

import functools
from typing import NamedTuple

import numpy as np

from dlsm_live.engine.kernels.jit import kernel
from dlsm_live.engine.kernels.simd import (
    LANE,
    LANES,
    Floats,
    Integers,
    absolute,
    aligned,
    clip,
    larger,
    largest,
    load,
    multiply_add,
    splat,
    store,
    where,
    zeros,
)

LOWEST_HZ = 29.0
STEPS_PER_OCTAVE = 48
PITCHES = 320  # up to 2.9 kHz
COMB_HARMONICS = 10
_BELOW = STEPS_PER_OCTAVE  # the comb looks an octave below the lowest pitch
_STEPS = _BELOW + PITCHES + 4 * STEPS_PER_OCTAVE


class Comb(NamedTuple):
    """Spectra are indexed by bin, and hold log2 of power: one unit is 3 dB."""

    step_bins: Floats  # where each step of the logarithmic frequency axis lies, in bins
    steps: Integers
    weights: Floats  # a row for each number of teeth
    ridge: Floats  # the compressed spectrum, its peaks widened to the size of a step
    stepped: Floats  # the same on the logarithmic axis
    taken: Floats  # per pitch, from LANES on: far below zero near those that were set aside


@functools.lru_cache(maxsize=8)
def _teeth(bin_hz: float, bins: int) -> tuple[Floats, Integers, Floats]:
    step_bins = LOWEST_HZ / bin_hz * 2 ** ((np.arange(_STEPS) - _BELOW) / STEPS_PER_OCTAVE)
    # A tooth on each harmonic and a notch between them, so that noise and rumble cancel out.
    multiples = np.arange(1, 2 * COMB_HARMONICS + 2) / 2
    lengths = np.arange(COMB_HARMONICS + 1)[:, None]
    teeth = np.where((multiples % 1 == 0) & (multiples <= lengths), multiples**-0.5, 0)
    notches = (np.roll(teeth, 1, axis=1) + np.roll(teeth, -1, axis=1)) / 2
    return (
        aligned(step_bins[step_bins < min(bins - 2, 5000 / bin_hz)]),
        np.rint(_BELOW + STEPS_PER_OCTAVE * np.log2(multiples)).astype(np.int32),
        aligned(teeth - notches),
    )


def plan_comb(bin_hz: float, bins: int) -> Comb:
    work = zeros(bins + LANES), zeros(_STEPS), zeros(PITCHES + 2 * LANES)
    return Comb(*_teeth(bin_hz, bins), *work)


@kernel
def take_spectrum(comb: Comb, spectra: Floats, now: int, peak: float, range_db: float) -> None:
    step_bins, _, _, ridge, stepped, taken = comb
    for at in range(0, int(step_bins[-1]) + 2, LANES):
        level = load(spectra, now + at)
        for reach in range(1, (at + 80) // 144 + 1):
            level = larger(level, load(spectra, now + at - reach))
            level = larger(level, load(spectra, now + at + reach))
        level = clip((level - peak) * (3.0 / range_db) + 1.0, 0.0, 1.0)
        store(ridge, at, level * level * level)
    for step in range(len(step_bins)):
        below = np.uint32(step_bins[step])
        share = step_bins[step] - np.float32(below)
        stepped[step] = ridge[below] + share * (ridge[below + np.uint32(1)] - ridge[below])
    for at in range(0, len(taken), LANES):
        store(taken, at, 0.0)


@kernel
def strongest_pitch(comb: Comb, first: int, end: int, harmonics: int) -> tuple[int, float]:
    """The best step and its strength. The bounds are multiples of 2 * LANES."""
    _, steps, weights, _, stepped, taken = comb
    best, best_at, row = splat(-1.0), splat(first), weights[harmonics]
    for at in range(first, end, 2 * LANES):
        low, high = load(taken, LANES + at), load(taken, 2 * LANES + at)
        notch, weight = at + steps[0], row[0]  # apart from the teeth, so that no sum waits
        low_gaps, high_gaps = load(stepped, notch) * weight, load(stepped, notch + LANES) * weight
        for place in range(np.uint64(2), np.uint64(2 * harmonics + 1), np.uint64(2)):
            tooth, weight = at + steps[place - np.uint64(1)], row[place - np.uint64(1)]
            low = multiply_add(load(stepped, tooth), weight, low)
            high = multiply_add(load(stepped, tooth + LANES), weight, high)
            notch, weight = at + steps[place], row[place]
            low_gaps = multiply_add(load(stepped, notch), weight, low_gaps)
            high_gaps = multiply_add(load(stepped, notch + LANES), weight, high_gaps)
        low, high = low + low_gaps, high + high_gaps
        best_at = where(larger(low, high) >= best, where(low >= high, at, at + LANES), best_at)
        best = larger(best, larger(low, high))
    strength = largest(best)
    return int(largest(where(best >= strength, best_at + load(LANE, 0), 0.0))), strength


@kernel
def set_aside(comb: Comb, step: int) -> None:
    """Weakens a pitch's harmonics, but leaves enough for another pitch that shares some."""
    distance = absolute(load(LANE, 0) - LANES // 2)
    at = step + LANES // 2
    store(comb.taken, at, where(distance >= 3.0, load(comb.taken, at), -9.0))
    for tooth in range(1, len(comb.steps), 2):
        at = step + comb.steps[tooth] - LANES // 2
        store(comb.stepped, at, load(comb.stepped, at) * clip(distance * 0.3 - 0.4, 0.5, 1.0))


@kernel
def bins_of(comb: Comb, step: int) -> float:
    return float(comb.step_bins[min(_BELOW + step, len(comb.step_bins) - 1)])
