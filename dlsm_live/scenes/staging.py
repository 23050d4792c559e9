"""Two-second scenes: one to five players, as some microphone in some room would hear them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dlsm_live.model.parts import RATE, SNAPSHOT_SAMPLES, Floats
from dlsm_live.scenes import acoustics
from dlsm_live.scenes.acoustics import (
    LENGTH,
    Random,
    Spectrum,
    fade_out,
    from_db,
    pick,
    restore,
    rms,
    transform,
)
from dlsm_live.scenes.effects import compress
from dlsm_live.scenes.music import Music, invent_music
from dlsm_live.scenes.synthesis.everyday import hum

SNAPSHOTS = LENGTH // SNAPSHOT_SAMPLES - 1  # the spare one lets a scene be joined late
_HEARD = SNAPSHOTS * SNAPSHOT_SAMPLES
_TOGETHER = 0.7  # the chance that a player follows the scene's key and pulse

Play = Callable[[Random, Music], Floats]


class Player(NamedTuple):
    """One instrument, speaker or synthesiser."""

    label: str | None  # None: whatever the model that listens says
    weight: float  # its share of the scenes
    play: Play
    noises: Sequence[Floats] = ()  # recordings to mix in quietly
    part: int = -1  # what it is held out with; -1 for never
    background: bool = False  # a sound of any room, which every model should ignore


class Scene(NamedTuple):
    samples: Floats
    powers: Floats  # (snapshots, players), before the room
    clarity: Floats  # per snapshot: the players' power over the noise's, at the microphone


def regardless(sound: Callable[[Random], Floats]) -> Play:
    """A sound that follows no music."""
    return lambda rng, _: sound(rng)


def _powers(samples: Floats) -> Floats:
    snapshots = samples.reshape(*samples.shape[:-1], SNAPSHOTS, SNAPSHOT_SAMPLES)
    return np.vecdot(snapshots, snapshots) + np.float32(1e-12)


def _noise(rng: Random, recordings: Sequence[Floats]) -> Floats:
    """At unit level, but for hum: that is quieter, since it would hide a bass."""
    chance = rng.random()
    if recordings and chance < 0.7:
        recording = pick(rng, recordings)
        start = rng.integers(max(len(recording) - LENGTH, len(recording) // 2))
        samples = np.resize(recording[start:][:LENGTH], LENGTH)
    else:
        samples = acoustics.hiss(rng) if chance < 0.94 else hum(rng)
    return samples * np.float32((1 if chance < 0.94 else 0.4) / rms(samples))


def _perform(cast: Sequence[Player], rng: Random) -> Floats:
    """(players, LENGTH), each at its own level. Some come in late, stop early or take turns."""
    music, parts = invent_music(rng), np.zeros((len(cast), LENGTH), np.float32)
    turn = int(rng.integers(RATE // 2, 3 * RATE // 2)) * (len(cast) == 2 and rng.random() < 0.15)
    for index, player in enumerate(cast):
        dry = player.play(rng, music if rng.random() < _TOGETHER else invent_music(rng))
        if rng.random() < 0.07:
            dry = acoustics.overdrive(rng, dry)
        dry = dry * np.float32(from_db(rng.normal(0, 3.5)) / rms(dry))
        start = int(rng.integers(5 * RATE // 4)) * (rng.random() < 0.17)
        end = int(rng.integers(RATE // 2, 3 * RATE // 2)) if rng.random() < 0.1 else LENGTH
        if turn:
            start, end = (turn, LENGTH) if index else (0, turn)
        played = parts[index, start : start + end]
        played[:] = dry[: len(played)]
        fade_out(rng, played)
    return parts


def stage(cast: Sequence[Player], rooms: Sequence[Spectrum], rng: Random) -> Scene:
    parts = _perform(cast, rng)
    dry = parts.sum(axis=0)
    if len(cast) > 2 and rng.random() < 0.2:
        dry = compress(rng, dry)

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
        below_db = rng.uniform(30, 70) if by_cable else rng.uniform(10, 42)
        noise = _noise(rng, cast[0].noises) * from_db(-below_db)
    if rng.random() < 0.12:
        edge = acoustics.narrow_band(rng)
        spectrum *= edge
        noise = restore(transform(noise) * edge)

    wet = restore(spectrum)
    wet /= rms(wet)
    late = int(rng.integers(LENGTH - _HEARD)) * (rng.random() < 0.65)
    wet, noise, parts = (each[..., late : late + _HEARD] for each in (wet, noise, parts))
    samples = (wet + noise) * from_db(rng.uniform(-55, -15))
    return Scene(samples, _powers(parts).T, _powers(wet) / _powers(noise))
