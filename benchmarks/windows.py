"""The one-second windows that accuracy is measured on: solos, duets and bands, clean and in a room.

A mixture's players all come from one fold, so a model that was tuned without it knows none of them.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlsm_live.model.parts import RATE, Floats
from pretraining import corpus

_PLAYING_DB, _QUIETEST_DB, _NOISE_DB = -26, -60, -20
_MIXTURES = 300  # of each kind, in each fold
_IN_A_SOUND_FONT = "splendid_piano"  # so the models without its fold have heard it
_ACCOMPANISTS = corpus.CLASSES[2:-2]
_MELODIC = corpus.CLASSES[4:13]


class Take(NamedTuple):
    """What a window holds."""

    form: str  # solo, duet or band
    clip: corpus.Clip  # of its first player
    names: tuple[str, ...]
    in_room: bool


class Windows(NamedTuple):
    seconds: Floats  # (windows, RATE)
    takes: list[Take]

    def column(self, name: str) -> NDArray[np.generic]:
        holders = self.takes if name in Take._fields else (take.clip for take in self.takes)
        return np.array([getattr(holder, name) for holder in holders])

    def holding(self, name: str) -> NDArray[np.bool_]:
        return np.array([name in take.names for take in self.takes])


def _level_db(windows: Floats) -> Floats:
    return 10 * np.log10(np.mean(windows**2, axis=-1, keepdims=True) + 1e-20)


def _seconds(samples: Floats) -> Floats:
    count = max(len(samples) // RATE, 1)
    return np.pad(samples, (0, RATE))[: count * RATE].reshape(count, RATE)


def through_room(samples: Floats, response: Floats, rng: np.random.Generator) -> Floats:
    """Then through a microphone that starts at 80 to 200 Hz and ends at 5 to 9 kHz."""
    size = 1 << (len(samples) + len(response)).bit_length()
    hertz = np.maximum(np.fft.rfftfreq(size, 1 / RATE), 1)
    loss = (1 + (rng.uniform(80, 200) / hertz) ** 4) * (1 + (hertz / rng.uniform(5e3, 9e3)) ** 4)
    response = response[max(int(abs(response).argmax()) - 50, 0) :]
    spectrum = np.fft.rfft(samples, size) * np.fft.rfft(response, size) / np.sqrt(loss)
    wet = np.fft.irfft(spectrum)[: len(samples)]
    return (wet * samples.std() / wet.std()).astype(np.float32)


def with_noise(samples: Floats, part: int, rng: np.random.Generator) -> Floats:
    """An everyday sound from that part, 20 dB down."""
    noises = corpus.noises(part)
    noise = noises[rng.integers(len(noises))]
    noise = np.resize(np.roll(noise, -rng.integers(len(noise))), len(samples))
    return samples + noise * 10 ** ((_level_db(samples) + _NOISE_DB - _level_db(noise)) / 20)


def _solos(part: int, rng: np.random.Generator) -> Iterator[tuple[corpus.Clip, Floats, Floats]]:
    """Every whole second of every clip that is within 26 dB of the clip's loudest."""
    rooms = corpus.responses(check=True)
    for clip in corpus.manifest():
        if clip.kind != "room" and clip.part == part and clip.group != _IN_A_SOUND_FONT:
            dry = _seconds(clip.samples)
            wet = _seconds(through_room(clip.samples, rooms[rng.integers(len(rooms))], rng))
            levels = _level_db(dry)[:, 0]
            for index in np.flatnonzero(levels > max(levels.max() + _PLAYING_DB, _QUIETEST_DB)):
                yield clip, dry[index], with_noise(wet[index], part, rng)


def _line_up(form: str, available: list[str], rng: np.random.Generator) -> list[str]:
    def some(names: tuple[str, ...], count: int) -> list[str]:
        return rng.choice([name for name in names if name in available], count, False).tolist()

    if form == "duet":
        return [
            *some((*corpus.LABELS[:2], *some(_ACCOMPANISTS, 1)), 1),
            *some(_ACCOMPANISTS, rng.integers(1, 3)),
        ]
    named = [name for name in corpus.LABELS[:2] if rng.random() < 0.5]
    return [
        "drums",
        *some(("guitar", "piano"), 1),
        *some(("singing", *some(_MELODIC, 1)), 1),
        *named,
    ]


def cut_windows(part: int, seed: int = 0) -> Windows:
    rng, rooms = np.random.default_rng([seed, part]), corpus.responses(check=True)
    seconds, takes = [], []
    groups = defaultdict(lambda: defaultdict(list))

    def add(form: str, clip: corpus.Clip, names: list[str], clean: Floats, wet: Floats) -> None:
        seconds.extend([clean, wet])
        takes.extend(Take(form, clip, tuple(names), in_room) for in_room in (False, True))

    for clip, clean, wet in _solos(part, rng):
        add("solo", clip, [clip.name], clean, wet)
        groups[clip.name][clip.group].append((clip, clean))
    for form in ("duet", "band") * (_MIXTURES if part != corpus.CHECK else 0):
        names, mix = _line_up(form, list(groups), rng), np.zeros(RATE, np.float32)
        for name in names:
            group = list(groups[name].values())[rng.integers(len(groups[name]))]
            clip, second = group[rng.integers(len(group))]
            mix += second * (0.03 * 10 ** (rng.uniform(-3, 3) / 20) / second.std())
        wet = through_room(mix, rooms[rng.integers(len(rooms))], rng)
        add(form, clip, names, mix, with_noise(wet, part, rng))
    return Windows(np.array(seconds, np.float32), takes)
