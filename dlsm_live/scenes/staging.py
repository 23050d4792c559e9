"""Three-second scenes: a phrase of one class, as some microphone in some room would hear it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dlsm_live.model.parts import RATE, SNAPSHOT_SAMPLES, Floats
from dlsm_live.scenes import acoustics
from dlsm_live.scenes.acoustics import (
    LENGTH,
    SECONDS,
    Random,
    Spectrum,
    fade_out,
    from_db,
    log_uniform,
    pick,
    restore,
    rms,
    transform,
)
from dlsm_live.scenes.effects import vary
from dlsm_live.scenes.synthesis.everyday import hum

SNAPSHOTS = LENGTH // SNAPSHOT_SAMPLES
_SHORTEST_NOTE = 600
_CYCLE = 768  # samples in the lowest note's period


class Player(NamedTuple):
    """One instrument, speaker or synthesiser."""

    label: str | None  # None: whatever the model that listens says
    weight: float  # its share of the scenes
    play: Callable[[Random], Floats]
    noises: Sequence[Floats] = ()  # recordings to mix in quietly
    part: int = -1  # what it is held out with; -1 for never
    background: bool = False  # a sound of any room, which every model should ignore


class Scene(NamedTuple):
    samples: Floats
    played: Floats  # per snapshot: the power of the phrase, as a share of its greatest
    clarity: Floats  # per snapshot: the phrase's power over the noise's, at the microphone


def _replay(recording: Floats, speeds: Floats) -> Floats:
    """Reads at a changing speed, by cubic interpolation, until either runs out."""
    position = np.cumsum(speeds, dtype=np.float64)
    position = position[: np.searchsorted(position, len(recording) - 3)]
    index = position.astype(np.intp)
    t = (position - index).astype(np.float32)
    a, b, c, d = (recording[offset:].take(index) for offset in range(4))
    curve = c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a))
    samples: Floats = b + 0.5 * t * curve
    return samples


def _looped(rng: Random, recording: Floats, length: int) -> Floats | None:
    """The note as a sampler holds it: its start, then a few cycles over and over. If it is one."""
    start, shortest = (
        int(RATE * log_uniform(rng, 0.05, 0.5)),
        int(RATE * log_uniform(rng, 0.004, 0.2)),
    )
    if len(recording) < start + 2 * (shortest + _CYCLE) + RATE // 4:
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


def phrase(
    recordings: Sequence[Floats],
    semitones: float,
    rng: Random,
    *,
    centre: float = 0.0,
    looped: float = 0.3,
    effects: bool = True,
) -> Floats:
    """Whole recordings, or pieces of them as a run of notes.

    The transposition has a mean of `centre` and a spread of `semitones`. `looped` is the chance
    that the notes are held as a sampler holds them.
    """
    samples = np.zeros(LENGTH, np.float32)
    key, legato = rng.normal(centre, semitones), rng.random() < 0.4
    pace = log_uniform(rng, 0.15, 1.2) if rng.random() < 0.45 else np.inf
    sampled = rng.random() < looped
    vibrato = log_uniform(rng, 0.001, 0.008) if rng.random() < (0.5 if sampled else 0.2) else 0.0
    at = 0
    while at < LENGTH - 2000:
        recording = pick(rng, recordings)
        length = int(min(pace * RATE * log_uniform(rng, 0.6, 1.7), LENGTH - at))
        seconds = SECONDS[:length]
        wobble = np.sin(seconds * rng.uniform(25, 41) + rng.uniform(0, 7))
        wobble *= np.minimum(2 * seconds, 1)
        speed = 2 ** ((key + (rng.normal(0, semitones / 2) if at else 0)) / 12)
        if len(recording) > LENGTH:
            start = rng.integers(len(recording) - min(int(length * speed), len(recording) - RATE))
        else:  # a note: often from its attack, but also caught already sounding
            start = rng.integers(len(recording) // 2) * (rng.random() < (0.4 if legato else 0.15))
        sound = _looped(rng, recording[start:], length) if sampled else None
        sound = recording[start:] if sound is None else sound
        note = _replay(sound, ((1 + wobble * vibrato) * np.float32(speed)).astype(np.float32))
        if start and at:
            fade_out(rng, note[::-1])
        release = fade_out(rng, note)
        samples[at : at + len(note)] += note * (from_db(rng.normal(0, 2.5)) / rms(recording))
        rest = (
            -release if legato or rng.random() < 0.5 else int(RATE * log_uniform(rng, 0.02, 0.35))
        )
        at += max(len(note) + rest, _SHORTEST_NOTE)
    return vary(rng, samples) if effects else samples


def _powers(samples: Floats) -> Floats:
    snapshots = samples[: SNAPSHOTS * SNAPSHOT_SAMPLES].reshape(SNAPSHOTS, -1)
    powers: Floats = np.einsum("ij,ij->i", snapshots, snapshots) + np.float32(1e-12)
    return powers


def _noise(rng: Random, recordings: Sequence[Floats]) -> Floats:
    """At unit level, but for hum: that is quieter, since it would hide a bass."""
    chance = rng.random()
    if recordings and chance < 0.6:
        recording = pick(rng, recordings)
        samples = np.resize(np.roll(recording, -rng.integers(len(recording))), LENGTH)
    else:
        samples = acoustics.hiss(rng) if chance < 0.93 else hum(rng)
    return samples * np.float32((1 if chance < 0.93 else 0.4) / rms(samples))


def stage(source: Player, rooms: Sequence[Spectrum], rng: Random) -> Scene:
    dry = source.play(rng)
    dry = dry / np.float32(rms(dry))
    if rng.random() < 0.1:
        dry = acoustics.overdrive(rng, dry)
    if rng.random() < 0.15:  # an entry after a pause, which teaches an early answer
        pause = int(rng.integers(RATE))
        dry = np.pad(dry, (pause, 0))[:LENGTH]

    by_cable = rng.random() < 0.3
    spectrum = transform(dry)
    if not by_cable:
        spectrum *= acoustics.microphone(rng)
        if rng.random() < 0.85:
            spectrum *= pick(rng, rooms)
    elif rng.random() < 0.7:
        spectrum *= acoustics.colour(rng, 3)

    noise = np.zeros(LENGTH, np.float32)
    if rng.random() < (0.5 if by_cable else 0.95):
        below_db = rng.uniform(30, 70) if by_cable else rng.uniform(10, 40)
        noise = _noise(rng, source.noises) * from_db(-below_db)
    if rng.random() < 0.15:
        edge = acoustics.narrow_band(rng)
        spectrum *= edge
        noise = restore(transform(noise) * edge)

    wet = restore(spectrum)
    wet /= rms(wet)
    samples = (wet + noise)[: SNAPSHOTS * SNAPSHOT_SAMPLES] * from_db(rng.uniform(-55, -15))
    played = _powers(dry)
    return Scene(samples, played / played.max(), _powers(wet) / _powers(noise))
