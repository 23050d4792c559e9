"""The parts of the default recipe that both the bundled model and a user's model are made from."""

from dlsm_live.model.labels import OTHER
from dlsm_live.scenes.acoustics import Random, Spectrum, invent_room
from dlsm_live.scenes.staging import Player, regardless
from dlsm_live.scenes.synthesis.everyday import EVERYDAY


def everyday_sources(weight: float) -> list[Player]:
    return [
        Player(OTHER, weight / len(EVERYDAY), regardless(play), background=True)
        for play in EVERYDAY
    ]


def invent_rooms(count: int, rng: Random) -> list[Spectrum]:
    return [invent_room(rng) for _ in range(count)]
