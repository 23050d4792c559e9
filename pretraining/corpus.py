"""The corpus of real recordings, and the mix of sounds that the bundled model learns from."""

import csv
import functools
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dlsm_live.learning.recipes.default import SYNTHESISERS, everyday_sources, invent_rooms
from dlsm_live.listening.sounds import decode
from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import Floats
from dlsm_live.scenes.acoustics import LENGTH, Random, Spectrum, transform
from dlsm_live.scenes.staging import Player, phrase

SHARED = Path(__file__).resolve().parents[2] / "shared"
CORPUS = SHARED / "corpus"
LABELS = ("bass", "flute", OTHER)
FOLDS = 4
CHECK = FOLDS  # the part that is never trained on


class _Use(NamedTuple):
    """How one kind of recording becomes scenes."""

    kind: str
    share: float  # of its class's scenes
    semitones: float
    looped: float = 0.3
    centre: float = 0.0
    midi: tuple[float, float] = (-np.inf, np.inf)  # notes outside this are left out


_RECORDED = (
    _Use("bass", 0.45, 3.0),
    # Few basses were recorded in the flute's range, and samplers reach it by transposing.
    _Use("bass", 0.2, 4.0, looped=0.5, centre=13, midi=(33, 58)),
    _Use("flute", 0.6, 3.5, looped=0.08),
    _Use("instrument", 0.35, 5.0, looped=0.15),
    _Use("speech", 0.15, 3.0, centre=-0.5),
    _Use("ambient", 0.17, 5.5),
)
_SYNTHESISED = {
    "bass": ("bass", 0.22),
    "sampled bass": ("bass", 0.13),
    "flute": ("flute", 0.16),
    "sampled flute": ("flute", 0.09),
    "guitar": (OTHER, 0.035),
    "piano": (OTHER, 0.03),
    "clarinet": (OTHER, 0.035),
    "reed": (OTHER, 0.035),
    "brass": (OTHER, 0.035),
    "bowed": (OTHER, 0.035),
    "voice": (OTHER, 0.025),
}
_EVERYDAY = 0.25
_TONAL = ("alarm_beep", "whistling", "rooster", "baby_cry", "cat")


class Clip(NamedTuple):
    path: Path
    label: str
    detail: str
    kind: str  # bass, flute, instrument, speech, ambient or room
    group: str
    part: int  # a fold, or CHECK
    midi: float

    @property
    def samples(self) -> Floats:
        return _read(self.path)


@functools.cache
def _read(path: Path) -> Floats:
    return np.concatenate(list(decode(path)))


@functools.cache
def manifest() -> list[Clip]:
    with (CORPUS / "manifest.csv").open(encoding="utf-8") as file:
        return [
            Clip(
                CORPUS / row["path"],
                row["label"],
                row["detail"],
                row["kind"] if row["label"] == OTHER else row["label"],
                row["group"],
                CHECK if row["split"] == "check" else int(row["fold"] or -1),
                float(row["midi"] or "nan"),
            )
            for row in csv.DictReader(file)
        ]


def responses(*, check: bool) -> list[Floats]:
    rooms = (clip for clip in manifest() if clip.kind == "room")
    return [clip.samples for clip in rooms if (clip.part == CHECK) == check]


def training_rooms(rng: Random) -> list[Spectrum]:
    real = [transform(response[: LENGTH // 2]) for response in responses(check=False)]
    return 10 * real + invent_rooms(400, rng)


@functools.cache
def noises(part: int) -> list[Floats]:
    """A part's everyday sounds that can be the background of a room."""
    ambient = (clip for clip in manifest() if clip.kind == "ambient" and clip.part == part)
    return [clip.samples for clip in ambient if clip.detail not in _TONAL]


def training_sources() -> list[Player]:
    """A recording is mixed only with its own fold's noise, so that a fold can be held out whole."""
    sources = []
    for kind, share, semitones, looped, centre, (lowest, highest) in _RECORDED:
        groups = defaultdict(list)
        for clip in manifest():
            outside = clip.midi < lowest or clip.midi > highest  # a performance has no pitch
            if clip.kind == kind and clip.part != CHECK and not outside:
                groups[clip.label, clip.part, clip.group, clip.detail].append(clip.samples)
        # A large library counts for more than a single take, but not in proportion.
        sizes = {key: sum(map(len, clips)) ** 0.3 for key, clips in groups.items()}
        for key, clips in groups.items():
            play = functools.partial(phrase, clips, semitones, centre=centre, looped=looped)
            weight, background = (
                share * sizes[key] / sum(sizes.values()),
                kind in ("speech", "ambient"),
            )
            sources.append(Player(key[0], weight, play, noises(key[1]), key[1], background))

    invented = [Player(*_SYNTHESISED[name], play) for name, play in SYNTHESISERS.items()]
    for source in invented + everyday_sources(_EVERYDAY):
        sources.append(source._replace(weight=source.weight / 2))
        for fold in range(FOLDS):
            weight = source.weight / 2 / FOLDS
            sources.append(source._replace(weight=weight, noises=noises(fold), part=fold))
    return sources


def is_recorded(source: Player) -> bool:
    return getattr(source.play, "func", None) is phrase
