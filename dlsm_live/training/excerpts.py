"""Recordings cut into excerpts. However much audio there is, only a fair sample is kept."""

import heapq
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dlsm_live.audio.conversion import Converter
from dlsm_live.audio.files import AudioFile
from dlsm_live.engine.model import RATE, SNAPSHOT_SAMPLES, Floats
from dlsm_live.errors import DlsmError
from dlsm_live.offline import TOO_SHORT
from dlsm_live.parallel import checkpoint
from dlsm_live.training.acoustics import Random

EXCERPT_SAMPLES = 5 * RATE
_STEP = SNAPSHOT_SAMPLES // 4  # of the level's measurement
_SILENT_POWER = 10 ** (-70 / 10)
_PLAYING = 10 ** (np.array([-30, -14]) / 10)  # of the peak: where playing may be taken to start
_ABOVE_NOISE = 3.0
_PAUSE_STEPS = 4


class Excerpt(NamedTuple):
    ticket: float  # random: the lowest are kept
    start: float  # seconds into the recording
    samples: Floats


def decode(path: Path) -> Iterator[Floats]:
    """A file as the stepper would get it, a block at a time."""
    with AudioFile(path) as audio:
        converter = Converter(audio.rate, RATE)
        for block in audio.blocks():
            checkpoint()
            yield converter.convert(block)


def _pieces(path: Path) -> Iterator[Floats]:
    rest = np.zeros(0, np.float32)
    for block in decode(path):
        rest = np.concatenate([rest, block])
        while len(rest) >= EXCERPT_SAMPLES + RATE:
            yield rest[:EXCERPT_SAMPLES].copy()
            rest = rest[EXCERPT_SAMPLES:]
    yield rest.copy()


def _powers(samples: Floats) -> Floats:
    powers: Floats = samples[: len(samples) // _STEP * _STEP].reshape(-1, _STEP).var(axis=1)
    return powers


def _playing(powers: Floats, threshold: float) -> Iterator[tuple[int, int]]:
    """The stretches between pauses, in samples, each with a step to spare on either side."""
    loud = np.flatnonzero(powers >= threshold)
    for run in np.split(loud, np.flatnonzero(np.diff(loud) > _PAUSE_STEPS) + 1):
        if len(run):
            yield max(run[0] - 1, 0) * _STEP, (run[-1] + 2) * _STEP


def read_excerpts(path: Path, most: int, rng: Random, *, keep_pauses: bool) -> list[Excerpt]:
    """From at most that many pieces of the file, in order."""
    kept: list[tuple[float, int, Floats]] = []
    for index, piece in enumerate(_pieces(path)):
        if len(piece) < SNAPSHOT_SAMPLES:
            raise DlsmError(f"{path}: {TOO_SHORT}")
        if _powers(piece).max() >= _SILENT_POWER:
            heapq.heappush(kept, (-rng.random(), index, piece))
            if len(kept) > most:
                heapq.heappop(kept)
    if not kept:
        raise DlsmError(f"{path}: holds only silence")
    kept.sort(key=lambda entry: entry[1])
    powers = [_powers(piece) for _, _, piece in kept]

    # The room's noise in a pause must not be learnt as the sound. The peak is a typical one,
    # since the greatest may be a knock on the microphone.
    peak = np.quantile([some.max() for some in powers], 0.8, method="nearest")
    above_noise = _ABOVE_NOISE * np.quantile(np.concatenate(powers), 0.05)
    threshold = 0 if keep_pauses else np.clip(above_noise, *(peak * _PLAYING))
    excerpts = []
    for (ticket, index, piece), some in zip(kept, powers, strict=True):
        for first, end in _playing(some, max(float(threshold), _SILENT_POWER)):
            first = min(first, len(piece) - SNAPSHOT_SAMPLES)
            samples = piece[first : max(end, first + SNAPSHOT_SAMPLES)]
            start = (index * EXCERPT_SAMPLES + first) / RATE
            excerpts.append(Excerpt(-ticket, float(start), samples - samples.mean()))
    return excerpts
