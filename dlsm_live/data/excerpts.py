"""Recordings cut into excerpts. However much audio there is, only a fair sample is kept."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dlsm_live.data.pauses import STEP_SECONDS, playing_power
from dlsm_live.errors import DlsmError
from dlsm_live.listening.files import TOO_SHORT
from dlsm_live.listening.sounds import Source, decode
from dlsm_live.model.parts import RATE, SNAPSHOT_SAMPLES, Floats

_PIECE_SAMPLES = 5 * RATE
MOST_PIECES = 120  # of one file: ten minutes
_STEP = int(STEP_SECONDS * RATE)
_SILENT_POWER = 10 ** (-70 / 10)
_PAUSE_STEPS = 4


class Excerpt(NamedTuple):
    ticket: float  # random: the lowest are kept
    start: float  # seconds into the recording
    samples: Floats


def _pieces(source: Source) -> Iterator[Floats]:
    rest = np.zeros(0, np.float32)
    for block in decode(source):
        rest = np.concatenate([rest, block])
        while len(rest) >= _PIECE_SAMPLES + RATE:
            yield rest[:_PIECE_SAMPLES].copy()
            rest = rest[_PIECE_SAMPLES:]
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


def read_excerpts(source: Source, rng: np.random.Generator, *, keep_pauses: bool) -> list[Excerpt]:
    kept: list[tuple[float, int, Floats]] = []
    powers = []
    for index, piece in enumerate(_pieces(source)):
        if len(piece) < SNAPSHOT_SAMPLES:
            raise DlsmError(f"{source}: {TOO_SHORT}")
        powers.append(_powers(piece))
        if powers[-1].max() >= _SILENT_POWER:
            heapq.heappush(kept, (-rng.random(), index, piece))
            if len(kept) > MOST_PIECES:
                heapq.heappop(kept)
    if not kept:
        raise DlsmError(f"{source}: holds only silence")

    # The room's noise in a pause must not be learnt as the sound.
    threshold = 0 if keep_pauses else playing_power(np.concatenate(powers))
    excerpts = []
    for ticket, index, piece in sorted(kept, key=lambda entry: entry[1]):
        for first, end in _playing(powers[index], max(threshold, _SILENT_POWER)):
            first = min(first, len(piece) - SNAPSHOT_SAMPLES)
            samples = piece[first : max(end, first + SNAPSHOT_SAMPLES)]
            start = (index * _PIECE_SAMPLES + first) / RATE
            excerpts.append(Excerpt(-ticket, float(start), samples - samples.mean()))
    return excerpts
