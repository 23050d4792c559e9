"""Strings that are plucked or struck."""

from typing import NamedTuple

import numpy as np

from dlsm_live.model.parts import Floats
from dlsm_live.scenes.acoustics import (
    COARSE_HERTZ,
    SECONDS,
    Random,
    from_db,
    log_uniform,
    low_pass,
    noise,
    rms,
)
from dlsm_live.scenes.music import Music
from dlsm_live.scenes.synthesis.partials import (
    NUMBERS,
    OCTAVES,
    PARTIALS,
    Curve,
    melody,
    render,
)

Range = tuple[float, float]


class Strings(NamedTuple):
    midi: tuple[int, int]
    corner_hz: Range
    tilt_db: Range  # per octave
    decay_db: Range  # per second
    treble_decay_db: Range  # per second, more at 1 kHz
    stiffness: Range = (1e-5, 3e-4)
    beating_db: Range = (0.05, 1.5)
    unevenness: float = 0.25  # of the partials' decays
    fretted: bool = True
    chord_chance: float = 0.0


BASS = Strings((23, 67), (250, 5000), (2, 9), (1.5, 18), (3, 60))
# A sampler transposes one note far up and loops a cycle of it, so all partials fade together.
SAMPLED_BASS = Strings(
    (28, 69), (400, 4000), (1, 9), (1, 14), (0.02, 6), (1e-9, 1e-6), (0.001, 0.05), 0.01, True, 0
)
GUITAR = Strings((40, 84), (2000, 7000), (3, 8), (5, 25), (1, 8), (3e-6, 6e-5), chord_chance=0.4)
PIANO = GUITAR._replace(midi=(30, 96), stiffness=(5e-5, 5e-4), beating_db=(1.5, 4), fretted=False)


def _comb(position: float) -> Curve:
    """Plucking or listening at a node of a partial loses that partial."""
    return 20 * np.log10(abs(np.sin(np.pi * NUMBERS * min(position, 0.48))) + 0.09)


def play_strings(strings: Strings, rng: Random, music: Music) -> Floats:
    pluck, pickup = rng.uniform(0.08, 0.3), rng.uniform(0.05, 0.22)
    corner, tilt = log_uniform(rng, *strings.corner_hz), rng.uniform(*strings.tilt_db)
    decay, treble = log_uniform(rng, *strings.decay_db), log_uniform(rng, *strings.treble_decay_db)
    stiffness, beating = log_uniform(rng, *strings.stiffness), log_uniform(rng, *strings.beating_db)
    click = noise(rng, low_pass(log_uniform(rng, 300, 5000), 2, COARSE_HERTZ)) * from_db(
        rng.uniform(-35, -3)
    )
    lowest_hz = 440 * 2 ** ((strings.midi[0] - 64) / 12)

    def note(pitch: float, time: Curve) -> Floats:
        open_string = lowest_hz * rng.uniform(1, 3)
        shortening = float(np.clip(pitch / open_string, 1, 3.5)) if strings.fretted else 1.0
        hertz = pitch * NUMBERS * np.sqrt(1 + stiffness * (shortening * NUMBERS) ** 2)
        start = (
            rng.normal(0, 2, PARTIALS) - tilt * OCTAVES - 10 * np.log10(1 + (hertz / corner) ** 4)
        )
        start += _comb(pluck * shortening) + strings.fretted * _comb(pickup * shortening)
        rates = decay * np.sqrt(shortening) + treble * (hertz / 1000) ** 1.2
        rates *= np.exp(rng.normal(0, strings.unevenness, PARTIALS))
        beats = np.sin(time * rng.uniform(1, 12, PARTIALS) + rng.uniform(0, 7, PARTIALS))
        decibels = (
            start
            - rates * (time + rng.uniform(0, 0.4) * (1 - np.exp(-time / 0.15)))
            + beating * beats
            + 20 * np.log10(np.minimum((time + 1e-5) / log_uniform(rng, 0.003, 0.015), 1))
        )
        cents = 15 * rng.random() ** 2 * np.exp(-time / 0.2)
        if strings.fretted and rng.random() < 0.1:
            cents += rng.uniform(3, 20) * np.sin(time * rng.uniform(25, 38)) * np.minimum(time, 1)
        tone = render(rng, time, hertz * 2 ** (cents / 1200), decibels)
        knock = click[: len(tone)] * np.exp(-SECONDS[: len(tone)] / log_uniform(rng, 0.004, 0.05))
        return (tone / rms(tone[:2000]) + knock).astype(np.float32)

    return melody(rng, music, note, *strings.midi, strings.chord_chance)
