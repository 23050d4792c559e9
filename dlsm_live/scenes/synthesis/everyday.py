"""Sounds that no model should take for an instrument."""

import numpy as np

from dlsm_live.model.parts import RATE, Floats
from dlsm_live.scenes.acoustics import (
    LENGTH,
    SECONDS,
    Random,
    from_db,
    high_pass,
    hiss,
    log_uniform,
    low_pass,
    noise,
    pick,
    rms,
)
from dlsm_live.scenes.synthesis.partials import (
    NUMBERS,
    OCTAVES,
    PARTIALS,
    STEP,
    Curve,
    bump,
    render,
    timeline,
    wander,
)

_TIME = timeline()
_CYCLE = 4096


def _steady(rng: Random, hertz: float, amplitudes: Curve) -> Floats:
    """A perfectly regular wave, read from a table so that it can have hundreds of harmonics."""
    count = min(len(amplitudes), int(0.48 * RATE / hertz))
    phases = rng.random(count) if rng.random() < 0.5 else np.full(count, rng.integers(4) / 4)
    cycle = np.fft.irfft(np.append(0, amplitudes[:count] * np.exp(2j * np.pi * phases)), _CYCLE)
    position = (np.arange(LENGTH) * (hertz / RATE) + rng.random()) % 1 * _CYCLE
    return np.interp(position, np.arange(_CYCLE + 1), np.append(cycle, cycle[0])).astype(np.float32)


def hum(rng: Random) -> Floats:
    """Mains hum or buzz."""
    numbers = np.arange(1.0, 1 + rng.choice([1, 2, 3, 5, 8, 12, 20, 40, 200]))
    unevenness = np.exp(rng.normal(0, rng.random() ** 2, len(numbers)))
    amplitudes = numbers ** -rng.uniform(0, 2.2) * unevenness
    amplitudes[1::2] *= rng.choice([1, 1, 0.2, 0])
    return _steady(rng, rng.choice([50, 60, 100, 120]) * rng.normal(1, 0.001), amplitudes)


def beeps(rng: Random) -> Floats:
    """One or two electronic tones: held, pulsed or alternating, and sometimes dying away."""
    sine, odd = 1.0 * (NUMBERS == 1), NUMBERS % 2
    shapes = [sine, sine, odd / NUMBERS, 1 / NUMBERS, odd / NUMBERS**2]
    shape = shapes[rng.integers(len(shapes))]
    first, second = (_steady(rng, log_uniform(rng, 150, 4500), shape) for _ in range(2))
    period, duty = log_uniform(rng, 0.12, 2), rng.uniform(0.2, 0.8)
    phase = (SECONDS + rng.uniform(0, period) * int(rng.integers(2))) % period
    gate = np.clip(np.minimum(phase, duty * period - phase) / log_uniform(rng, 1e-4, 0.01), 0, 1)
    gates: list[tuple[Curve | int, Curve | int]] = [
        (1, 0),
        (gate, 0),
        (gate, 0),
        (gate, 1 - gate),
        (gate, gate),
        (gate * np.exp(-phase * log_uniform(rng, 3, 20)), 0),
    ]
    first_gate, second_gate = gates[rng.integers(len(gates))]
    return np.asarray(first * first_gate + second * second_gate, np.float32)


def knocks(rng: Random) -> Floats:
    """Steps, doors, drums and crockery."""
    lowest = log_uniform(rng, 40, 2500)
    ratios = np.sort(np.append(1, rng.uniform(1.2, 16, PARTIALS - 1)))
    decay = log_uniform(rng, 60, 600) if lowest < 500 else log_uniform(rng, 15, 400)
    decibels = rng.normal(0, 6, PARTIALS) - rng.uniform(3, 15) * np.log2(ratios)
    sag = 1 + max(rng.uniform(-1.5, 1), 0) * np.exp(-_TIME / 0.04)
    ring = render(rng, _TIME, lowest * ratios * sag, decibels - decay * _TIME * ratios**0.4)
    thud = hiss(rng) * from_db(rng.uniform(-20, 8)) * np.exp(-np.minimum(SECONDS * decay / 8.7, 20))
    knock = ring / rms(ring[:1500]) + thud

    samples = np.zeros(LENGTH, np.float32)
    pace, at = log_uniform(rng, 0.15, 2), int(rng.integers(8000))
    while at < LENGTH:
        samples[at:] += knock[: LENGTH - at] * from_db(rng.normal(0, 3))
        at += int(RATE * pace * log_uniform(rng, 0.7, 1.4))
    return samples


def calls(rng: Random) -> Floats:
    """Birds and animals: a pitch that slides."""
    semitones = log_uniform(rng, 1, 8) * wander(rng, log_uniform(rng, 0.7, 14), _TIME)
    semitones += 0.2 * rng.random() * wander(rng, 40, _TIME)
    pauses = np.minimum(wander(rng, log_uniform(rng, 1, 10), _TIME) + rng.uniform(-0.3, 2), 0)
    decibels = rng.normal(0, 5, PARTIALS) - rng.uniform(3, 35) * OCTAVES
    decibels = decibels + 50 * pauses + 2 * wander(rng, 10, _TIME, PARTIALS)
    return render(
        rng, _TIME, log_uniform(rng, 90, 4000) * 2 ** (semitones / 12) * NUMBERS, decibels
    )


def whistle(rng: Random) -> Floats:
    """Kettles, brakes and people: a nearly pure tone that drifts, or slides from note to note."""
    semitones = log_uniform(rng, 0.05, 1) * wander(rng, log_uniform(rng, 0.3, 12), _TIME)
    semitones += log_uniform(rng, 0.02, 0.3) * wander(rng, 35, _TIME) + rng.normal(0, 0.4) * _TIME
    decibels = log_uniform(rng, 0.2, 3) * wander(rng, log_uniform(rng, 1, 25), _TIME)
    lowest = log_uniform(rng, 1100, 4500)
    if rng.random() < 0.3:
        turns = wander(rng, rng.uniform(1.5, 4), _TIME)
        semitones += 3 * turns + 0.45 * np.sin(6 * turns)
        decibels += 30 * np.minimum(wander(rng, 3, _TIME) + 1, 0)
        lowest = log_uniform(rng, 800, 2400)
    elif rng.random() < 0.4:  # a lid or a flap that flutters at its own steady rate
        semitones += log_uniform(rng, 0.05, 0.8) * np.sin(_TIME * log_uniform(rng, 3, 90))
    decibels = decibels - (NUMBERS > 1) * rng.uniform(10, 60) - rng.uniform(5, 25) * OCTAVES
    tone = render(rng, _TIME, lowest * 2 ** (semitones / 12) * NUMBERS, decibels)
    steam = noise(rng, high_pass(log_uniform(rng, 100, 3000), 1))
    return tone / np.float32(rms(tone)) + steam * from_db(rng.uniform(-50, -5))


def kettle(rng: Random) -> Floats:
    """A high whistle that flutters much as a flute does, but drifts between the notes."""
    pace = rng.uniform(0, 7) + _TIME * log_uniform(rng, 15, 60)
    drift = np.sin(_TIME * log_uniform(rng, 1, 8) + rng.uniform(0, 7))
    if rng.random() < 0.5:
        drift = wander(rng, log_uniform(rng, 0.5, 4), _TIME)
    semitones = log_uniform(rng, 0.1, 0.8) * drift + log_uniform(rng, 0.01, 0.3) * np.sin(pace)
    pulse = np.sin(_TIME * log_uniform(rng, 4, 50)) if rng.random() < 0.7 else np.sin(pace)
    decibels = rng.uniform(0, 2.5) * pulse - (NUMBERS > 1) * rng.uniform(10, 40)
    decibels = decibels - rng.uniform(5, 60) * np.maximum(OCTAVES - 1, 0)
    hertz = log_uniform(rng, 1350, 3600) * 2 ** (semitones / 12) * NUMBERS
    tone = render(rng, _TIME, hertz, decibels)
    steam = noise(rng, high_pass(log_uniform(rng, 10, 3000), 1))
    return tone / np.float32(rms(tone)) + steam * from_db(rng.uniform(-45, -8))


def siren(rng: Random) -> Floats:
    """A wail, a yelp or two tones in turn."""
    phase = (_TIME / log_uniform(rng, 0.15, 6) + rng.random()) % 1
    sweep = pick(rng, (phase, abs(2 * phase - 1), np.sin(np.pi * phase), np.round(phase)))
    hertz = log_uniform(rng, 350, 1000) * 2 ** (sweep * rng.uniform(0.3, 1.2)) * NUMBERS
    decibels = rng.normal(0, 3, PARTIALS) - rng.uniform(4, 20) * OCTAVES
    decibels = decibels - (NUMBERS % 2 == 0) * rng.uniform(0, 30) + 10 * bump(hertz, 1500, 0.6)
    return render(rng, _TIME, hertz, decibels)


def talk(rng: Random) -> Floats:
    """One voice or a crowd: gliding pitch, and vowels that change with each syllable."""
    samples = np.zeros(LENGTH, np.float32)
    for _ in range(rng.choice([1, 1, 2, 4])):
        semitones = log_uniform(rng, 0.5, 3) * wander(rng, 3, _TIME) + 0.15 * wander(rng, 50, _TIME)
        hertz = log_uniform(rng, 75, 400) * 2 ** (semitones / 12) * NUMBERS
        pace = rng.uniform(2, 7)
        decibels = 25 * np.minimum(wander(rng, 1.5 * pace, _TIME) + 0.3, 0)
        decibels = decibels - rng.uniform(6, 13) * OCTAVES + wander(rng, 50, _TIME, PARTIALS)
        for formant in (500, 1400, 2700):
            moving = hertz * 2 ** (0.35 * wander(rng, pace, _TIME))
            decibels += rng.uniform(8, 22) * bump(moving, formant, 0.25)
        samples += render(rng, _TIME, hertz, decibels)
    return samples / np.float32(rms(samples)) + gusts(rng) * from_db(rng.uniform(-45, -15))


def rotor(rng: Random) -> Floats:
    """Helicopters, idling engines and washing machines: a rumble that throbs."""
    throb = np.sin(SECONDS * np.float32(np.pi * log_uniform(rng, 2, 45))) ** 2
    rumble = noise(rng, low_pass(log_uniform(rng, 60, 800), int(rng.integers(1, 4))))
    drone = motor(rng)
    mix = rumble + drone * np.float32(from_db(rng.uniform(-15, 10)) / rms(drone))
    return mix * (throb ** np.float32(log_uniform(rng, 0.5, 8)) + np.float32(rng.random() ** 2))


def motor(rng: Random) -> Floats:
    """Fans, engines and appliances: an unsteady drone in noise."""
    speed = 1 + log_uniform(rng, 0.0005, 0.03) * wander(rng, log_uniform(rng, 0.5, 10), _TIME)
    rattle = log_uniform(rng, 0.2, 4) * wander(rng, log_uniform(rng, 2, 30), _TIME, PARTIALS)
    decibels = rng.normal(0, 7, PARTIALS) - rng.uniform(0, 10) * OCTAVES + rattle
    drone = render(rng, _TIME, log_uniform(rng, 20, 400) * speed * NUMBERS, decibels)
    return drone / np.float32(rms(drone)) + gusts(rng) * from_db(rng.uniform(-15, 10))


def gusts(rng: Random) -> Floats:
    """Wind, traffic and rustling."""
    swell = np.exp(rng.random() ** 2 * wander(rng, log_uniform(rng, 0.5, 20), _TIME))
    return hiss(rng) * swell[1:, 0].astype(np.float32).repeat(STEP)


EVERYDAY = (hum, beeps, beeps, knocks, calls, whistle, siren, talk, motor, rotor, gusts)
