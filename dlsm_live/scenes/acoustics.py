"""What happens between an instrument and the samples: amplifiers, rooms and microphones."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dlsm_live.model.parts import RATE, SNAPSHOT_SAMPLES, Floats

Random = np.random.Generator
Spectrum = NDArray[np.complex64]

LENGTH = 11 * SNAPSHOT_SAMPLES  # of a scene
# One FFT applies the room and the filters at once. It has space for the room's whole response,
# which would otherwise wrap round to the scene's start.
_SIZE = 9 << 13
ROOM_SAMPLES = _SIZE - LENGTH - 1024
SECONDS = np.arange(LENGTH, dtype=np.float32) / RATE
HERTZ = np.maximum(np.fft.rfftfreq(_SIZE, 1 / RATE), 1).astype(np.float32)
COARSE_HERTZ = HERTZ[::8].copy()  # enough for a breath or a click
_OCTAVES = np.log2(HERTZ)


def log_uniform(rng: Random, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def pick[Item](rng: Random, items: Sequence[Item]) -> Item:
    return items[int(rng.integers(len(items)))]


def from_db(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def rms(samples: Floats) -> float:
    return float(np.sqrt(samples @ samples / max(len(samples), 1))) + 1e-12


def white(rng: Random, length: int = LENGTH) -> Floats:
    return rng.standard_normal(length, np.float32)


def fade_out(rng: Random, note: Floats) -> int:
    """Releases a note in place. Returns the samples that this takes."""
    length = min(int(RATE * log_uniform(rng, 0.015, 0.08)), len(note) // 2)
    note[len(note) - length :] *= np.linspace(1, 0, length, dtype=np.float32)
    return length


def high_pass(hertz: float, order: int, among: Floats = HERTZ) -> Floats:
    return np.float32(1) / np.sqrt(1 + np.square(np.minimum(hertz / among, 100) ** order))


def low_pass(hertz: float, order: int, among: Floats = HERTZ) -> Floats:
    return np.float32(1) / np.sqrt(
        1 + np.square(np.minimum(among / hertz, 3 if order > 8 else 100) ** order)
    )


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


def transform(samples: NDArray[np.floating]) -> Spectrum:
    return np.fft.rfft(samples, _SIZE).astype(np.complex64, copy=False)


def restore(spectrum: NDArray[np.inexact]) -> Floats:
    return np.fft.irfft(spectrum, _SIZE)[:LENGTH].astype(np.float32, copy=False)


def room_of(response: Floats) -> Spectrum:
    start = max(int(abs(response).argmax()) - 50, 0)
    return transform(response[start:][:ROOM_SAMPLES])


def invent_room(rng: Random) -> Spectrum:
    """From a cupboard to a church: direct sound, early echoes, and a tail that dulls with time."""
    reverberation = log_uniform(rng, 0.2, 4.0)
    length = min(int(reverberation * RATE), ROOM_SAMPLES)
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


def overdrive(rng: Random, samples: Floats) -> Floats:
    drive = log_uniform(rng, 0.7, 4) / (float(np.abs(samples).max()) + 1e-12)
    lean = rng.uniform(0, 0.3)
    driven: Floats = np.tanh(samples * drive + lean) - np.float32(np.tanh(lean))
    return driven


def noise(rng: Random, response: Floats) -> Floats:
    """Steady noise of unit level. A spectrum coarser than HERTZ gives noise that repeats."""
    cycle = np.fft.irfft(white(rng, 2 * len(response)).view(np.complex64) * response)
    samples = np.resize(cycle.astype(np.float32, copy=False), LENGTH)
    return samples / np.float32(rms(samples))


def hiss(rng: Random) -> Floats:
    """Anything from white noise to a rumble."""
    tilt = np.maximum(HERTZ, log_uniform(rng, 10, 200)) ** np.float32(rng.uniform(-1.1, 0.1))
    return noise(rng, tilt * colour(rng, 3))
