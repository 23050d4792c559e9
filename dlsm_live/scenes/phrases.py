"""Recordings played anew: as they are, as the notes of a line, as a drum pattern or as a crowd."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dlsm_live.engine.kernels.jit import entry_point
from dlsm_live.model.parts import RATE, Floats
from dlsm_live.scenes.acoustics import (
    LENGTH,
    SECONDS,
    Random,
    fade_out,
    from_db,
    log_uniform,
    pick,
    rms,
)
from dlsm_live.scenes.music import Music, line

_SHORTEST_NOTE = 600
_CYCLE = 768  # samples in the lowest note's period
_STEP = 32  # samples between two changes of speed
_STEP_SECONDS = SECONDS[::_STEP]


class Manner(NamedTuple):
    """How far a player strays from the recordings."""

    semitones: float = 2.0  # the spread of the transposition
    centre: float = 0.0  # and its mean
    looped: float = 0.15  # the chance that notes are held as a sampler holds them
    vibrato: float = 0.2  # its chance
    depth: float = 0.008  # its greatest share of the frequency
    slurs: float = 0.7  # the chance that a legato note has no attack
    chords: float = 0.0


@entry_point
def _replay(recording: Floats, speeds: Floats, note: Floats) -> int:
    """Reads at a changing speed, by cubic interpolation. Returns how much of `note` it filled."""
    position, half = 0.0, np.float32(0.5)
    for at in range(len(note)):
        index = np.uint64(position)
        if index + 3 >= len(recording):
            return at
        t = np.float32(position - index)
        a, b = recording[index], recording[index + np.uint64(1)]
        c, d = recording[index + np.uint64(2)], recording[index + np.uint64(3)]
        cubic = (b - c) * np.float32(3) + d - a
        note[at] = b + half * t * (c - a + t * (a - b + c - b - cubic + t * cubic))
        position += speeds[np.uint64(at // _STEP)]
    return len(note)


def _looped(rng: Random, recording: Floats, length: int) -> Floats | None:
    """The note as a sampler holds it: its start, then a few cycles over and over. If it is one."""
    start = int(RATE * log_uniform(rng, 0.05, 0.5))
    shortest = int(RATE * log_uniform(rng, 0.004, 0.2))
    if len(recording) < start + 2 * (shortest + _CYCLE) + RATE // 4 or length < start:
        return None
    model, later = recording[start:][:_CYCLE], recording[start + shortest :][: 2 * _CYCLE - 1]
    period = shortest + int(np.correlate(later, model).argmax())
    first, second = recording[start:][:period], recording[start + period :][:period]
    if first @ second < 0.9 * period * rms(first) * rms(second):
        return None
    loop = second + (first - second) * np.linspace(0, 1, period, dtype=np.float32)
    ending = recording[start + RATE // 4 :][: RATE // 2]
    decay = np.float32(np.clip(2 * np.log(rms(model) / rms(ending)), 0, 5))
    held = np.resize(loop, length) * np.exp(-decay * SECONDS[:length])
    return np.concatenate([recording[: start + period], held])


class _Take:
    """A phrase while its notes are laid down."""

    def __init__(self, rng: Random, manner: Manner) -> None:
        self.samples, self._rng = np.zeros(LENGTH, np.float32), rng
        self._sampled = rng.random() < manner.looped
        wobbles = rng.random() < max(manner.vibrato, 0.4 * self._sampled * manner.slurs)
        self._vibrato = wobbles * log_uniform(rng, manner.depth / 6, manner.depth)
        self._pace = rng.uniform(27, 43)

    def add(
        self, recording: Floats, skip: int, at: int, length: int, semitones: float, slide: float = 0
    ) -> int:
        """`slide` is how many semitones off it starts. Returns where its release begins."""
        rng, length = self._rng, min(length, LENGTH - at)
        seconds = _STEP_SECONDS[: length // _STEP + 1]
        wobble = np.sin(seconds * (self._pace * rng.normal(1, 0.04)) + rng.uniform(0, 7))
        speeds = 1 + wobble * np.minimum(4 * seconds, 1) * self._vibrato
        speeds *= np.exp2((semitones + slide * np.exp(np.maximum(seconds * -35, -30))) / 12)
        sound = _looped(rng, recording[skip:], length) if self._sampled else None
        note = np.empty(length, np.float32)
        note = note[: _replay(recording[skip:] if sound is None else sound, speeds, note)]
        if skip and at:
            fade_out(rng, note[::-1])
        release = fade_out(rng, note)
        note *= from_db(rng.normal(0, 2.5)) / rms(recording[: 4 * RATE])
        self.samples[at : at + len(note)] += note
        return at + len(note) - release


def phrase(recordings: Sequence[Floats], manner: Manner, rng: Random, _: Music) -> Floats:
    """Whole recordings, or pieces of them as a run of notes. Their pitches need not be known."""
    take, key = _Take(rng, manner), rng.normal(manner.centre, manner.semitones)
    legato, at = rng.random() < 0.4, 0
    pace = log_uniform(rng, 0.15, 1.2) if rng.random() < 0.45 else np.inf
    while at < LENGTH - 2000:
        recording = pick(rng, recordings)
        long = len(recording) > LENGTH + RATE // 2
        length = int(min(pace * RATE * log_uniform(rng, 0.6, 1.7) * (3 if long else 1), LENGTH))
        semitones = key + (rng.normal(0, manner.semitones / 2) if at else 0)
        if long:
            skip = rng.integers(max(len(recording) - int(length * 2 ** (semitones / 12)), RATE))
        else:  # a note: often from its attack, but also caught already sounding
            skip = rng.integers(len(recording) // 2) * (rng.random() < (0.4 if legato else 0.15))
        end = take.add(recording, int(skip), at, length, semitones)
        rest = 0 if legato or rng.random() < 0.5 else int(RATE * log_uniform(rng, 0.05, 0.35))
        at = max(end + rest, at + _SHORTEST_NOTE)
    return take.samples


def sampled_line(
    recordings: Sequence[Floats], pitches: Floats, manner: Manner, rng: Random, music: Music
) -> Floats:
    """The music, played on single notes whose MIDI numbers are `pitches`."""
    take, shift = _Take(rng, manner), rng.normal(manner.centre, manner.semitones)
    lowest, highest = float(pitches.min() + shift - 1), float(pitches.max() + shift + 1)
    slurs, before = rng.random() < manner.slurs, 0.0
    slides = rng.random() < 20 * manner.depth * manner.slurs
    for note in line(rng, music, lowest, highest, manner.chords):
        nearest = int(abs(pitches + shift - note.pitch + rng.normal(0, 1, len(pitches))).argmin())
        recording, tied = recordings[nearest], note.slurred and slurs
        caught = not note.start and rng.random() < 0.25
        skip = rng.integers(len(recording) // (5 if tied else 2)) if tied or caught else 0
        slide = np.clip(before - note.pitch, -3, 3) * rng.random() if tied and slides else 0
        length, before = note.length + 700, note.pitch
        take.add(recording, int(skip), note.start, length, note.pitch - pitches[nearest], slide)
    return take.samples


def drum_pattern(hits: Sequence[Floats], rng: Random, music: Music) -> Floats:
    take = _Take(rng, Manner(looped=0, vibrato=0))
    for _ in range(rng.integers(2, 6)):
        hit, semitones = pick(rng, hits), rng.normal(0, 2)
        step = int(music.beat * pick(rng, (0.25, 0.5, 0.5, 1, 2)))
        density = pick(rng, (0.3, 0.6, 1))
        for at in range(step // 2 * int(rng.integers(2)), LENGTH - 1000, step):
            if rng.random() < density:
                take.add(hit, 0, at, min(3 * step, RATE), semitones)
    return take.samples


def crowd(recordings: Sequence[Floats], rng: Random, music: Music) -> Floats:
    talkers = (phrase(recordings, Manner(looped=0), rng, music) for _ in range(rng.integers(3, 8)))
    return sum(talkers, np.zeros(LENGTH, np.float32))
