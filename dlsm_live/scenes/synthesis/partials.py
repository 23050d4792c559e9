"""Additive synthesis: curves of frequency and level in, samples out."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from dlsm_live.engine.kernels.jit import entry_point
from dlsm_live.engine.kernels.simd import LANES, load, splat, store, total
from dlsm_live.model.parts import RATE, Floats
from dlsm_live.scenes.acoustics import LENGTH, Random, fade_out, from_db
from dlsm_live.scenes.music import Music, line

PARTIALS = 48
STEP = 64  # samples between two points of a curve
NUMBERS = np.arange(1.0, PARTIALS + 1)
OCTAVES = np.log2(NUMBERS)

Curve = NDArray[np.float64]  # (points, 1) or (points, PARTIALS)
Note = Callable[[float, Curve], Floats]  # from a frequency and a timeline


def timeline(seconds: float = LENGTH / RATE) -> Curve:
    return np.arange(int(seconds * RATE / STEP + 0.5) + 1, dtype=np.float64)[:, None] * (
        STEP / RATE
    )


def wander(rng: Random, hertz: float, time: Curve, columns: int = 1) -> Curve:
    """Smooth random curves of unit size that turn about `hertz` times a second."""
    position = time[:, 0] * hertz + rng.random()
    knot = position.astype(int)
    knots = rng.standard_normal((knot[-1] + 2, columns))
    blend = (1 - np.cos(np.pi * (position - knot)))[:, None] / 2
    curves: Curve = knots[knot] + np.diff(knots, axis=0)[knot] * blend
    return curves


def bump(hertz: Curve, centre: float, octaves: float) -> Curve:
    return 1 / (1 + (np.log2(hertz / centre) / octaves) ** 2)


def octaves_above(hertz: Curve, corner: float) -> Curve:
    return np.log2(np.maximum(hertz / corner, 1))


@entry_point
def _oscillate(cos: Floats, sin: Floats, amplitudes: Floats, phasors: Floats, out: Floats) -> None:
    sums = np.empty(STEP * LANES, np.float32)
    for point in range(len(out) // STEP):
        sums[:] = 0
        for group in range(0, PARTIALS, LANES):
            at = point * PARTIALS + group
            re, im = load(phasors, group), load(phasors, PARTIALS + group)
            turn_re, turn_im, amplitude = load(cos, at), load(sin, at), load(amplitudes, at)
            slope = (load(amplitudes, at + PARTIALS) - amplitude) * splat(1 / STEP)
            for sample in range(0, STEP * LANES, LANES):
                re, im = re * turn_re - im * turn_im, re * turn_im + im * turn_re
                amplitude = amplitude + slope
                store(sums, sample, load(sums, sample) + amplitude * re)
            store(phasors, group, re)
            store(phasors, PARTIALS + group, im)
        for sample in range(STEP):
            out[point * STEP + sample] = total(load(sums, sample * LANES))


def render(rng: Random, time: Curve, hertz: Curve, decibels: Curve) -> Floats:
    shape = len(time), PARTIALS
    turns = np.broadcast_to(hertz * (2 * np.pi / RATE), shape).astype(np.float32, order="C")
    levels = np.broadcast_to(np.maximum(decibels - decibels.max(), -140), shape)
    amplitudes = np.exp(levels.astype(np.float32, order="C") * np.float32(np.log(10) / 20))
    phases = rng.uniform(0, 2 * np.pi, PARTIALS).astype(np.float32)
    samples = np.empty((len(time) - 1) * STEP, np.float32)
    phasors = np.stack([np.cos(phases), np.sin(phases)])
    _oscillate(np.cos(turns), np.sin(turns), amplitudes * (turns < 3), phasors, samples)
    return samples


def melody(
    rng: Random, music: Music, note: Note, lowest: int, highest: int, chords: float = 0.0
) -> Floats:
    """The music, between two MIDI numbers."""
    samples = np.zeros(LENGTH, np.float32)
    for start, length, pitch, _ in line(rng, music, lowest, highest, chords):
        time = timeline(min(length + 700, LENGTH - start - STEP) / RATE)
        sound = note(440 * 2 ** ((pitch - 69) / 12), time)
        fade_out(rng, sound)
        samples[start : start + len(sound)] += sound * from_db(rng.normal(0, 2))
    return samples
