"""Takes one part at a time out of a sound: a band, some harmonics, the attacks or what follows."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from dlsm_live.model.parts import RATE, Floats

_EDGES_HZ = (0, 125, 250, 500, 1000, 2000, 4000, np.inf)
_FRAME = 4096  # parts the harmonics of a bass's lowest note
_PITCHES_HZ = 30, 2500
_PITCHED = 0.5  # a frame's likeness to itself, one period on
_NEARLY_AS_ALIKE = 0.9  # the shortest period that does this well beside the best is the true one
_ONSET_FRAME = 512
_ONSET_LOOKBACK = 12, 3  # hops: the first and last that a frame is compared with
_NEW_SHARE, _QUIETEST_ONSET = 0.35, 0.03
_LEAD, _ATTACK, _CROSSFADE = 0.02, 0.06, 0.06  # seconds


def _band_name(low: float, high: float) -> str:
    return f"over {low} Hz" if high == np.inf else f"{low}-{high} Hz"


PARTS = (
    *itertools.starmap(_band_name, itertools.pairwise(_EDGES_HZ)),
    "fundamental",
    "even harmonics",
    "odd overtones",
    "between harmonics",
    "attack",
    "sustain",
)


def without_each_part(samples: Floats) -> Iterator[Floats]:
    """The sound without each of PARTS in turn."""
    spectra, hz = _analyse(samples, _FRAME), np.fft.rfftfreq(_FRAME, 1 / RATE)
    for low, high in itertools.pairwise(_EDGES_HZ):
        yield _synthesise(spectra * ((hz < low) | (hz >= high)), len(samples))

    multiple = hz / _pitches(spectra)[:, None]  # NaN without a pitch, so that nothing goes
    nearest = np.rint(multiple)
    on_harmonic = (abs(multiple - nearest) <= 0.25) & (nearest > 0)
    for removed in (
        nearest == 1,
        (nearest % 2 == 0) & (nearest > 0),
        (nearest % 2 == 1) & (nearest > 1),
        ~on_harmonic & np.isfinite(multiple),
    ):
        yield _synthesise(spectra * ~removed, len(samples))

    attack = _attack_share(samples)
    yield samples * (1 - attack)
    yield samples * attack


def _taper(size: int) -> Floats:
    return np.hanning(size + 1)[:-1].astype(np.float32)


def _analyse(samples: Floats, size: int) -> NDArray[np.complex64]:
    """(frames, bins), a quarter of a frame apart. The first frame ends where the sound starts."""
    frames = sliding_window_view(np.pad(samples, size), size)[:: size // 4]
    return np.fft.rfft(frames * _taper(size)).astype(np.complex64)


def _synthesise(spectra: NDArray[np.complex64], length: int) -> Floats:
    taper = _taper(_FRAME)
    quarters = (np.fft.irfft(spectra) * taper).reshape(len(spectra), 4, -1)
    sums = np.zeros((len(spectra) + 3, _FRAME // 4), np.float32)
    for quarter in range(4):
        sums[quarter : quarter + len(spectra)] += quarters[:, quarter]
    samples: Floats = sums.ravel()[_FRAME : _FRAME + length] / (4 * np.mean(taper**2))
    return samples


def _pitches(spectra: NDArray[np.complex64]) -> NDArray[np.float64]:
    """Each frame's pitch in Hz, by autocorrelation, or NaN if it has none."""
    fine = 8  # steps per sample: a period must be exact enough to place high harmonics
    lags = np.arange(fine * RATE // _PITCHES_HZ[1], fine * RATE // _PITCHES_HZ[0])

    def likeness(power: NDArray[np.floating]) -> NDArray[np.floating]:
        products = np.fft.irfft(power, fine * _FRAME)
        shares: NDArray[np.floating] = products[..., lags] / np.maximum(products[..., :1], 1e-30)
        return shares

    alike = likeness(abs(spectra) ** 2) / likeness(abs(np.fft.rfft(_taper(_FRAME))) ** 2)
    middle = alike[:, 1:-1]
    peaks = np.where((middle > alike[:, :-2]) & (middle >= alike[:, 2:]), middle, 0)
    best = peaks.max(axis=1)
    period = lags[1 + np.argmax(peaks >= _NEARLY_AS_ALIKE * best[:, None], axis=1)]
    return np.where(best >= _PITCHED, fine * RATE / period, np.nan)


def _attack_share(samples: Floats) -> Floats:
    """Per sample: 1 just after a note starts, fading to 0. A note starts where much is new."""
    magnitudes, (first, last) = abs(_analyse(samples, _ONSET_FRAME)), _ONSET_LOOKBACK
    past = sliding_window_view(np.pad(magnitudes, ((first, 0), (0, 0))), first - last + 1, axis=0)
    new = np.maximum(magnitudes - past[: len(magnitudes)].max(axis=2), 0).sum(axis=1)
    level = magnitudes.sum(axis=1)
    starting = np.flatnonzero((new > _NEW_SHARE * level) & (level > _QUIETEST_ONSET * level.max()))

    seconds, share = np.arange(len(samples)) / RATE, np.zeros(len(samples), np.float32)
    corners, free_from = np.array([-2 * _LEAD, -_LEAD, _ATTACK, _ATTACK + _CROSSFADE]), -np.inf
    for onset in (starting * _ONSET_FRAME // 4 - _ONSET_FRAME // 2) / RATE:
        if onset >= free_from:
            share[:] = np.maximum(share, np.interp(seconds, onset + corners, [0, 1, 1, 0]))
            free_from = onset + corners[-1]
    return share
