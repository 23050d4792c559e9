"""Instruments that are blown, bowed or sung."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from dlsm_live.model.parts import Floats
from dlsm_live.scenes.acoustics import (
    COARSE_HERTZ,
    SECONDS,
    Random,
    from_db,
    high_pass,
    log_uniform,
    noise,
    rms,
)
from dlsm_live.scenes.music import Music
from dlsm_live.scenes.synthesis.partials import (
    NUMBERS,
    OCTAVES,
    PARTIALS,
    Curve,
    bump,
    melody,
    octaves_above,
    render,
    wander,
)

Range = tuple[float, float]
Timbre = Callable[[float, Curve], Curve]  # levels in dB, from the pitch and the partials' curves
_EVEN = NUMBERS % 2 == 0


class Family(NamedTuple):
    midi: tuple[int, int]
    invent_timbre: Callable[[Random], Timbre]
    vibrato_chance: float
    vibrato_cents: Range
    tremolo_db: Range = (0.0, 0.8)
    jitter_cents: Range = (0.5, 4.0)
    shimmer_db: Range = (0.03, 0.3)
    drift_db: Range = (0.2, 1.2)
    breath_db: Range = (-60.0, -33.0)
    brightening: Range = (0.2, 0.4)  # how much more the upper partials swell


def _flute(rng: Random) -> Timbre:
    force, hollow, corner = rng.random(), rng.uniform(0, 6), log_uniform(rng, 2000, 4500)

    def levels(pitch: float, _: Curve) -> Curve:
        register = np.clip(np.log2(pitch / 262) / 2, 0, 1.3)
        strong_partials = 1 + (1 + 3.5 * force) * max(1 - register, 0) ** 1.5
        return (
            rng.normal(0, 3.5, PARTIALS)
            - rng.uniform(13, 21) * octaves_above(NUMBERS, strong_partials)
            - (NUMBERS > 1) * rng.uniform(-2, 9) * (1.2 - force)
            - _EVEN * hollow * register
            - 6 * octaves_above(pitch * NUMBERS, corner)
        )

    return levels


def _clarinet(rng: Random) -> Timbre:
    tilt, corner = rng.uniform(2, 7), log_uniform(rng, 1200, 2500)
    return lambda pitch, _: (
        rng.normal(0, 3, PARTIALS)
        - tilt * OCTAVES
        - _EVEN * rng.uniform(18, 35) * np.clip(1.25 - pitch * NUMBERS / (1.2 * corner), 0, 1)
        - rng.uniform(14, 26) * octaves_above(pitch * NUMBERS, corner)
    )


def _formants(rng: Random, *bands: Range) -> Callable[[Curve], Curve]:
    peaks = [
        (log_uniform(rng, *band), rng.uniform(0.12, 0.45), rng.uniform(8, 24)) for band in bands
    ]
    return lambda hertz: np.sum([gain * bump(hertz, at, wide) for at, wide, gain in peaks], axis=0)


def _reed(first: Range, second: Range, cutoff: Range, rng: Random) -> Timbre:
    formants, corner = _formants(rng, first, second), log_uniform(rng, *cutoff)
    return lambda pitch, _: (
        rng.normal(0, 3, PARTIALS)
        + formants(pitch * NUMBERS)
        - 2 * OCTAVES
        - rng.uniform(12, 26) * octaves_above(pitch * NUMBERS, corner)
    )


def _brass(bell_hz: Range, rng: Random) -> Timbre:
    force = rng.random()
    bell = log_uniform(rng, *bell_hz) * (0.6 + 0.7 * force)

    def levels(pitch: float, _: Curve) -> Curve:
        distance = np.log2(pitch * NUMBERS / max(bell, 1.8 * pitch))
        return rng.normal(0, 1.5, PARTIALS) + np.minimum(4 * distance, (12 * force - 22) * distance)

    return levels


def _bowed(bridge_hz: Range, rng: Random) -> Timbre:
    body, bridge = rng.normal(0, 5, 400), log_uniform(rng, *bridge_hz)
    return lambda _, hertz: (
        np.interp(np.log2(hertz) * 25, np.arange(len(body)), body)
        - 6 * OCTAVES
        + 6 * bump(hertz[0], bridge, 0.6)
        - 12 * octaves_above(hertz[0], 1.4 * bridge)
    )


def _voice(rng: Random) -> Timbre:
    vowel = _formants(rng, (300, 850), (850, 2300), (2400, 3300))
    return lambda _, hertz: vowel(hertz) - rng.uniform(7, 13) * OCTAVES


FLUTE = Family(
    (59, 96),
    _flute,
    0.75,
    (1, 14),
    tremolo_db=(0.3, 2.5),
    shimmer_db=(0.1, 1.0),
    breath_db=(-45, -20),
    brightening=(0.3, 1.0),
)
# A sampler loops a short piece of the note and adds a vibrato of its own.
SAMPLED_FLUTE = FLUTE._replace(
    vibrato_chance=1.0,
    vibrato_cents=(4, 25),
    tremolo_db=(0, 1.5),
    jitter_cents=(0.01, 1),
    shimmer_db=(0.002, 0.2),
    drift_db=(0, 0.3),
    breath_db=(-80, -35),
    brightening=(0, 0.6),
)
CLARINET = Family((50, 90), _clarinet, 0.1, (3, 15))
OBOE = Family((58, 89), partial(_reed, (1000, 1400), (2600, 3400), (1500, 3300)), 0.7, (4, 16))
BASSOON = Family((34, 70), partial(_reed, (420, 560), (1000, 1300), (500, 1300)), 0.4, (3, 12))
SAXOPHONE = Family(
    (44, 84),
    partial(_reed, (450, 950), (1500, 2800), (1500, 4000)),
    0.45,
    (5, 25),
    breath_db=(-48, -26),
)
TRUMPET = Family((54, 83), partial(_brass, (1100, 1700)), 0.3, (3, 15))
TROMBONE = Family((40, 71), partial(_brass, (520, 750)), 0.15, (3, 15))
HORN = Family((41, 76), partial(_brass, (300, 450)), 0.05, (3, 8))
VIOLIN = Family((55, 96), partial(_bowed, (2200, 3700)), 0.8, (8, 30), shimmer_db=(0.2, 1.0))
CELLO = VIOLIN._replace(midi=(36, 72), invent_timbre=partial(_bowed, (1100, 2200)))
VOICE = Family((43, 79), _voice, 0.8, (15, 70), jitter_cents=(5, 20), shimmer_db=(0.2, 1.0))


def play_sustained(family: Family, rng: Random, music: Music) -> Floats:
    timbre, vibrato_hz = family.invent_timbre(rng), rng.uniform(4, 6.5)
    has_vibrato = rng.random() < family.vibrato_chance
    depth = has_vibrato * rng.uniform(*family.vibrato_cents)
    tremolo = has_vibrato * rng.uniform(*family.tremolo_db)
    jitter, shimmer = log_uniform(rng, *family.jitter_cents), log_uniform(rng, *family.shimmer_db)
    breath, breath_corner = from_db(rng.uniform(*family.breath_db)), log_uniform(rng, 900, 3500)
    attack, chiff = log_uniform(rng, 0.02, 0.15), log_uniform(rng, 0.003, 0.2)

    def note(pitch: float, time: Curve) -> Floats:
        phase = 2 * np.pi * vibrato_hz * time + 0.4 * wander(rng, 2, time) + rng.uniform(0, 7)
        swell = np.clip((time - 0.5 * rng.random() ** 2) / rng.uniform(0.05, 0.6), 0, 1)
        vibrato = np.sin(phase) * swell * (1 + 0.25 * wander(rng, 2, time))
        cents = depth * vibrato + jitter * (wander(rng, 3, time) + 0.6 * wander(rng, 25, time))
        cents += rng.normal(0, 10 + 4 * jitter) * np.exp(-time / 0.05)
        hertz = pitch * 2 ** (cents / 1200) * NUMBERS

        loudness = tremolo * vibrato + rng.uniform(*family.drift_db) * wander(rng, 1.5, time)
        loudness += 12 * np.log10(1 - np.exp(-(time + 1e-3) / attack))
        unrest = wander(rng, 40, time, PARTIALS) + wander(rng, 8, time, PARTIALS)
        decibels = (
            timbre(pitch, hertz)
            + loudness * (1 + OCTAVES * rng.uniform(*family.brightening))
            + unrest * (0.6 * shimmer * np.sqrt(np.minimum(NUMBERS, 8)))
        )
        tone = render(rng, time, hertz, decibels)

        # Breath rings in the bore's resonances, which for an overblown note also lie halfway.
        turn = COARSE_HERTZ * np.float32(np.pi / pitch)
        bore = 1 + rng.uniform(0, 5) / (1 + np.square(8 * np.sin(turn)))
        bore += (pitch > 560) * rng.uniform(0, 3) / (1 + np.square(10 * np.cos(turn)))
        air = noise(
            rng,
            bore
            * high_pass(0.6 * pitch, 2, COARSE_HERTZ)
            / (1 + np.square(COARSE_HERTZ / breath_corner)),
        )
        seconds = SECONDS[: len(tone)]
        strength = (breath + chiff * np.exp(-seconds / 0.04)) * np.minimum(seconds / 0.01, 1)
        return (tone / rms(tone) + air[: len(tone)] * strength).astype(np.float32)

    return melody(rng, music, note, *family.midi)
