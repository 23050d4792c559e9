"""The corpus of real recordings."""

import csv
import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dlsm_live.listening.sounds import decode
from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import Floats

SHARED = Path(__file__).resolve().parents[2] / "shared"
CORPUS = SHARED / "corpus"
LABELS = ("bass", "flute", OTHER)
CLASSES = (
    *("bass", "flute", "guitar", "piano", "violin", "cello", "clarinet", "oboe", "bassoon"),
    *("saxophone", "trumpet", "trombone", "horn", "drums", "singing", "speech", OTHER),
)
FOLDS = 4
CHECK = FOLDS  # the part that is never trained on
_TONAL = ("alarm_beep", "whistling", "rooster", "baby_cry", "cat")


class Clip(NamedTuple):
    path: Path
    label: str  # one of LABELS
    name: str  # one of CLASSES; empty if the instrument is unknown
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
                row["class"],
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


@functools.cache
def noises(part: int) -> list[Floats]:
    """A part's everyday sounds that can be the background of a room."""
    ambient = (clip for clip in manifest() if clip.kind == "ambient" and clip.part == part)
    return [clip.samples for clip in ambient if clip.detail not in _TONAL]
