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
from dlsm_live.training.acoustics import Random
from dlsm_live.parallel import checkpoint

EXCERPT_SAMPLES = 5 * RATE
_STEP = SNAPSHOT_SAMPLES // 4  # of the level's measurement
_SILENT_POWER = 10 ** (-70 / 10)
_PLAYING = 10 ** (-30 / 10)  # of the recording's typical peak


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


def read_excerpts(path: Path, most: int, rng: Random) -> list[Excerpt]:
    """At most that many, in order, without the quiet before and after the playing."""
    kept: list[tuple[float, int, Floats]] = []
    peaks = []
    for index, piece in enumerate(_pieces(path)):
        if len(piece) < SNAPSHOT_SAMPLES:
            raise DlsmError(f"{path}: is too short; a decision takes 0.2 s of audio")
        if (peak := _powers(piece).max()) >= _SILENT_POWER:
            peaks.append(peak)
            heapq.heappush(kept, (-rng.random(), index, piece))
            if len(kept) > most:
                heapq.heappop(kept)
    if not peaks:
        raise DlsmError(f"{path}: holds only silence")

    # Not the greatest peak, which may be a knock on the microphone.
    threshold = max(_PLAYING * np.quantile(peaks, 0.9, method="nearest"), _SILENT_POWER)
    excerpts = []
    for ticket, index, piece in sorted(kept, key=lambda entry: entry[1]):
        if len(loud := np.flatnonzero(_powers(piece) >= threshold)):
            end = min(max(loud[-1] + 2, loud[0] + 4) * _STEP, len(piece))
            first = max(min((loud[0] - 1) * _STEP, end - SNAPSHOT_SAMPLES), 0)
            start = (index * EXCERPT_SAMPLES + first) / RATE
            samples = piece[first:end] - piece[first:end].mean()
            excerpts.append(Excerpt(-ticket, float(start), samples))
    return excerpts
