"""What is played: a key, a pulse and chords that the players of a scene can share."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dlsm_live.model.parts import RATE
from dlsm_live.scenes.acoustics import LENGTH, Random, log_uniform, pick

_MAJOR = (0, 2, 4, 5, 7, 9, 11)
_SHORTEST = RATE // 11
_LOWEST_MELODY = 36  # a player who goes below this MIDI number often plays the chord's root


class Music(NamedTuple):
    key: int
    tuning: float  # in semitones
    beat: int  # in samples
    roots: tuple[int, ...]  # degrees of the scale, two beats each

    def allowed(self, at: int, degrees: tuple[int, ...]) -> list[int]:
        """The pitch classes that many degrees above the root of the moment."""
        root = self.roots[at // (2 * self.beat) % len(self.roots)]
        return [(self.key + _MAJOR[(root + degree) % 7]) % 12 for degree in degrees]


class Note(NamedTuple):
    start: int  # in samples
    length: int
    pitch: float  # as a MIDI number
    slurred: bool  # from the note before


def invent_music(rng: Random) -> Music:
    roots = rng.integers(6, size=4)[[0, int(rng.integers(2)), 2, 2 + int(rng.integers(2))]]
    beat = int(RATE * log_uniform(rng, 0.33, 0.9))
    return Music(int(rng.integers(12)), rng.normal(0, 0.12), beat, tuple(roots.tolist()))


def _nearest(wanted: float, classes: list[int]) -> int:
    return min((c + 12 * round((wanted - c) / 12) for c in classes), key=lambda p: abs(p - wanted))


def line(
    rng: Random, music: Music, lowest: float, highest: float, chords: float = 0.0
) -> Iterator[Note]:
    """One player's notes: held, or a run. `chords` is the chance of strums or ringing arpeggios."""
    held, legato, in_chords = rng.random() < 0.3, rng.random() < 0.5, rng.random() < chords
    ringing, unit = in_chords and rng.random() < 0.35, pick(rng, (0.25, 0.5, 0.5, 1, 1))
    step = 4 * music.beat if held and not ringing else max(int(unit * music.beat), _SHORTEST)
    gate, spread = 1.0 if legato else rng.uniform(0.55, 0.97), log_uniform(rng, 30, 500)
    on_roots = 0.5 * (lowest < _LOWEST_MELODY)
    wanted, at = rng.triangular(lowest - 1, (2 * lowest + highest) / 3, highest + 1), 0
    if lowest >= _LOWEST_MELODY and not in_chords:
        wanted = rng.uniform(lowest, highest)
    while at < LENGTH - 2000:
        span = step * pick(rng, (1, 1, 1, 1, 2, 2, 3, 4))
        chance = rng.random()
        degrees = (0,) if chance < on_roots else (0, 2, 4) if chance < 0.7 else tuple(range(7))
        pitches = [_nearest(wanted, music.allowed(at, degrees))]
        for _ in range(rng.integers(1, 6) if in_chords and not ringing else 0):
            pitches.append(_nearest(pitches[-1] + rng.uniform(3, 6), music.allowed(at, (0, 2, 4))))
        length = int(span * (3 if ringing else gate))
        sounding = [pitch for pitch in pitches if pitch <= max(highest + 2, pitches[0])]
        for string, pitch in enumerate(sounding[:: pick(rng, (1, 1, -1))]):
            start = at + int(string * spread + abs(rng.normal(0, 150)) * (at > 0))
            if start < LENGTH - 1000 and (not at or rng.random() > 0.05):
                tuned = pitch + music.tuning + rng.normal(0, 0.07)
                yield Note(start, min(length, LENGTH - start), tuned, legato and at > 0)
        at += span
        wanted = float(np.clip(wanted + rng.normal(0, 7 if ringing else 3), lowest, highest))
