"""What happens between an instrument and the samples: amplifiers, rooms, microphones and noise."""

import functools

import numpy as np
from numpy.typing import NDArray

from dlsm_live.engine.model import RATE, Floats

Random = np.random.Generator
Spectrum = NDArray[np.complex64]

LENGTH = 1 << 16  # samples in a scene, so that one FFT applies the room and the filters at once
SECONDS = np.arange(LENGTH, dtype=np.float32) / RATE
HERTZ = np.maximum(np.fft.rfftfreq(LENGTH, 1 / RATE), 1).astype(np.float32)
_OCTAVES = np.log2(HERTZ)


def log_uniform(rng: Random, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def from_db(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def rms(samples: Floats) -> float:
    return float(np.sqrt(samples @ samples / max(len(samples), 1))) + 1e-12


def white(rng: Random, length: int = LENGTH) -> Floats:
    return rng.standard_normal(length, np.float32)


def wander(rng: Random, hertz: float, length: int = LENGTH) -> Floats:
    """A smooth random curve of unit size that turns about `hertz` times a second."""
    step = max(int(RATE / hertz), 1)
    knots = white(rng, length // step + 3)
    ramp = (1 - np.cos(np.arange(step, dtype=np.float32) * np.float32(np.pi / step))) / 2
    curve: Floats = (knots[:-1, None] + np.diff(knots)[:, None] * ramp).ravel()
    start = rng.integers(step)
    return curve[start : start + length]


def high_pass(hertz: float, order: int) -> Floats:
    return np.float32(1) / np.sqrt(1 + np.square(np.minimum(hertz / HERTZ, 100) ** order))


def low_pass(hertz: float, order: int) -> Floats:
    return np.float32(1) / np.sqrt(1 + np.square(np.minimum(HERTZ / hertz, 3) ** order))


def colour(rng: Random, depth_db: float) -> Floats:
    """A random tone control: a tilt and a few broad bumps."""
    decibels = (_OCTAVES - 9) * np.float32(rng.normal(0, depth_db / 3))
    for _ in range(3):
        distance = (_OCTAVES - rng.uniform(6, 13)) / rng.uniform(0.3, 1.2)
        decibels += rng.normal(0, depth_db) / (1 + distance * distance)
    gain: Floats = np.exp(decibels * np.float32(np.log(10) / 20))
    return gain


def microphone(rng: Random) -> Floats:
    """From a studio microphone to a laptop's, and sometimes a telephone's bandwidth."""
    response = colour(rng, 4) * high_pass(log_uniform(rng, 30, 350), int(rng.integers(1, 5)))
    if rng.random() < 0.4:
        response *= low_pass(log_uniform(rng, 3000, 10_000), int(rng.integers(1, 5)))
    return response


def narrow_band(rng: Random) -> Floats:
    """The edge that a low sample rate or a lossy codec leaves."""
    return low_pass(float(rng.choice([3700, 3700, 5200, 7500])), 30)


def transform(samples: Floats) -> Spectrum:
    return np.fft.rfft(samples, LENGTH).astype(np.complex64, copy=False)


def restore(spectrum: NDArray[np.generic]) -> Floats:
    return np.fft.irfft(spectrum, LENGTH).astype(np.float32, copy=False)


def invent_room(rng: Random) -> Spectrum:
    """From a cupboard to a church: direct sound, early echoes, and a tail that dulls with time."""
    reverberation = log_uniform(rng, 0.2, 5.0)
    length = min(int(reverberation * RATE), LENGTH // 2)
    decay = np.exp(SECONDS[:length] * np.float32(-6.9 / reverberation))
    dull = restore(transform(white(rng, length)) * low_pass(log_uniform(rng, 400, 3000), 1))
    tail = dull[:length] * decay + white(rng, length) * decay ** np.float32(rng.uniform(1.3, 3))
    tail *= np.minimum(SECONDS[:length] / rng.uniform(0.003, 0.04), 1)
    tail /= np.linalg.norm(tail)
    direct = from_db(rng.uniform(-12, 10))
    echoes = rng.integers(20, 1200, 6)
    tail[echoes] += rng.normal(0, 0.2 * direct, len(echoes))
    tail[0] = direct
    return transform(tail)


@functools.cache
def invented_rooms(seed: int) -> list[Spectrum]:
    rng = np.random.default_rng(seed)
    return [invent_room(rng) for _ in range(200)]


def overdrive(rng: Random, samples: Floats) -> Floats:
    drive = log_uniform(rng, 0.7, 4) / (float(np.abs(samples).max()) + 1e-12)
    lean = rng.uniform(0, 0.3)
    driven: Floats = np.tanh(samples * drive + lean) - np.float32(np.tanh(lean))
    return driven


def hiss(rng: Random) -> Spectrum:
    """Steady noise, from white to a rumble."""
    noise = white(rng, 2 * len(HERTZ)).view(np.complex64)
    tilt = np.maximum(HERTZ, log_uniform(rng, 10, 200)) ** np.float32(rng.uniform(-1.1, 0.1))
    shaped: Spectrum = noise * (tilt * colour(rng, 3))
    return shaped


def tone(hertz: float, amplitudes: NDArray[np.floating], rng: Random) -> Floats:
    """A perfectly steady series of harmonics."""
    table = np.zeros(2049, np.complex128)
    count = min(len(amplitudes), int(0.48 * RATE / hertz))
    phases = rng.random(count) if rng.random() < 0.5 else np.full(count, rng.integers(4) / 4)
    table[1 : count + 1] = amplitudes[:count] * np.exp(2j * np.pi * phases)
    cycle = np.fft.irfft(table)
    position = (np.arange(LENGTH) * (hertz / RATE) + rng.random()) * len(cycle)
    index = position.astype(np.intp)
    low, high = cycle.take(index & 4095), cycle.take(index + 1 & 4095)
    samples: Floats = (low + (high - low) * (position - index)).astype(np.float32)
    return samples


def hum(rng: Random) -> Floats:
    """Mains hum or buzz."""
    numbers = np.arange(1, 1 + int(rng.choice([1, 3, 5, 8, 12, 20, 40, 150])))
    amplitudes = numbers ** -rng.uniform(0, 2.2) * np.exp(rng.normal(0, rng.random() ** 2, len(numbers)))
    amplitudes[1::2] *= rng.choice([1, 1, 0.2, 0])
    return tone(float(rng.choice([50, 60, 100, 120])) * rng.normal(1, 0.001), amplitudes, rng)


def beeps(rng: Random) -> Floats:
    """An electronic tone or two: held, pulsed or alternating."""
    numbers = np.arange(1, 41)
    odd = numbers % 2
    shape = [numbers == 1, numbers == 1, odd / numbers, 1 / numbers, odd / numbers**2][rng.integers(5)]
    pitches = [log_uniform(rng, 200, 4500) for _ in range(2)]
    first, second = (tone(pitch, shape.astype(float), rng) for pitch in pitches)
    period, duty = log_uniform(rng, 0.12, 2), rng.uniform(0.25, 0.8)
    phase = (SECONDS + rng.uniform(0, period) * rng.integers(2)) % period
    gate = np.clip(np.minimum(phase, duty * period - phase) / log_uniform(rng, 1e-4, 0.01), 0, 1)
    pulsed = first * gate
    patterns = [first, pulsed, pulsed, pulsed + second * (1 - gate), pulsed + second * gate]
    chosen: Floats = patterns[rng.integers(len(patterns))].astype(np.float32)
    return chosen
