"""Who plays together: soloists, chance meetings and the usual line-ups."""

from pathlib import Path

import numpy as np

from dlsm_live.learning.recipes.default import invent_rooms
from dlsm_live.model.labels import OTHER
from dlsm_live.scenes.acoustics import Random, pick, room_of
from dlsm_live.scenes.staging import Player, Scene, regardless, stage
from dlsm_live.scenes.synthesis.everyday import kettle
from pretraining import corpus, sound_fonts
from pretraining.corpus import CLASSES, FOLDS
from pretraining.players import Member, members_of

_OFTEN = {"bass": 2.6, "flute": 2.6, "guitar": 1.8, "piano": 1.4, "singing": 1.4}
_OFTEN |= {"speech": 1.8, OTHER: 4.2}
_ODDS = np.array([_OFTEN.get(name, 1.0) for name in CLASSES])
_SIZES = {1: 0.64, 2: 0.25, 3: 0.11}
_MOST_PLAYERS, _LINED_UP = 5, 0.27
# The chance of each class in a line-up.
_ROCK = {"drums": 0.9, "guitar": 0.8, "bass": 0.5, "singing": 0.5, "piano": 0.25, OTHER: 0.2}
_JAZZ = {"drums": 0.8, "piano": 0.7, "bass": 0.5, "saxophone": 0.4, "trumpet": 0.3, "guitar": 0.3}
_LINE_UPS = (
    _ROCK | {"flute": 0.15},
    _ROCK | {"flute": 0.35, "violin": 0.15},
    _JAZZ | {"flute": 0.3, "trombone": 0.2},
    {"flute": 0.5, "violin": 0.7, "cello": 0.6, "piano": 0.4, "clarinet": 0.3, "oboe": 0.2},
    {"flute": 0.5, "oboe": 0.5, "clarinet": 0.5, "bassoon": 0.4, "horn": 0.4, "saxophone": 0.2}
    | {"trumpet": 0.3, "trombone": 0.25},
)
# Many scenes keep to one fold, so that enough are left when a fold is held out.
_WITHIN_A_FOLD = 0.5
# Drills are what the first part of the tuning hears too little of, with the chance of each.
_KETTLE = "kettle"
_DRILLS = {
    ("bass",): 0.33,
    ("flute",): 0.17,
    ("bass", "flute"): 0.17,
    ("bass", "drums"): 0.04,
    (_KETTLE,): 0.09,
    (OTHER,): 0.16,
    ("speech",): 0.04,
}


class Troupe:
    """Stages scenes from the corpus's training part."""

    def __init__(self, folder: Path) -> None:
        clips = [clip for clip in corpus.manifest() if clip.part != corpus.CHECK]
        patches = list(sound_fonts.patches(folder))
        self._members = {name: members_of(name, clips, patches) for name in CLASSES}
        self.kinds = sorted({member.kind for some in self._members.values() for member in some})
        whistling = Player(OTHER, 1.0, regardless(kettle), background=True)
        self._members[_KETTLE] = [Member(whistling, f"{OTHER}/whistle")]
        real = [room_of(response) for response in corpus.responses(check=False)]
        self._rooms = 12 * real + invent_rooms(300, np.random.default_rng(0))

    def _draw(self, name: str, fold: int | None, rng: Random) -> Member:
        members = self._members[name]
        if fold is not None:
            near = [member for member in members if member.player.part in (fold, -1)]
            recorded = any(member.player.part == fold for member in near)
            members = near if recorded else members
        weights = np.cumsum([member.player.weight for member in members])
        return members[int(np.searchsorted(weights, rng.random() * weights[-1]))]

    def cast(self, rng: Random, *, drill: bool) -> list[Member]:
        names = []
        if drill:
            names = list(list(_DRILLS)[rng.choice(len(_DRILLS), p=list(_DRILLS.values()))])
        elif rng.random() < _LINED_UP:
            names = [name for name, chance in pick(rng, _LINE_UPS).items() if rng.random() < chance]
            names += names[1:2] * (rng.random() < 0.25)  # a second guitar or violin
        if not names:
            size = rng.choice(list(_SIZES), p=list(_SIZES.values()))
            names = [CLASSES[i] for i in rng.choice(len(CLASSES), size, p=_ODDS / _ODDS.sum())]
        rng.shuffle(names)
        first = self._draw(names[0], None, rng)
        fold = first.player.part if first.player.part >= 0 else int(rng.integers(FOLDS))
        among = fold if rng.random() < _WITHIN_A_FOLD else None
        rest = [self._draw(name, among, rng) for name in names[1:_MOST_PLAYERS]]
        leader = first.player._replace(noises=corpus.noises(fold), part=fold)
        return [Member(leader, first.kind), *rest]

    def scene(self, rng: Random, *, drill: bool) -> tuple[Scene, list[Member]]:
        members = self.cast(rng, drill=drill)
        return stage([member.player for member in members], self._rooms, rng), members
