"""The parts of the default recipe that both the bundled model and a user's model are made from."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from dlsm_live.engine.stepper import Stepper
from dlsm_live.learning.networks import blank_readouts
from dlsm_live.learning.wiring import Design, default_liquids, paper_liquids
from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import (
    BANDS,
    FrontEndSpec,
    Integers,
    Liquids,
    Model,
    Spec,
    VotingSpec,
)
from dlsm_live.scenes.acoustics import Random, Spectrum, invent_room
from dlsm_live.scenes.staging import Player, stage
from dlsm_live.scenes.synthesis import strings, sustained
from dlsm_live.scenes.synthesis.everyday import EVERYDAY

FRONT_END = FrontEndSpec(frame_size=1024, long_frame_size=8192)
SYNTHESISERS = {
    "bass": partial(strings.play_strings, strings.BASS),
    "sampled bass": partial(strings.play_strings, strings.SAMPLED_BASS),
    "guitar": partial(strings.play_strings, strings.GUITAR),
    "piano": partial(strings.play_strings, strings.PIANO),
    "flute": partial(sustained.play_sustained, sustained.FLUTE),
    "sampled flute": partial(sustained.play_sustained, sustained.SAMPLED_FLUTE),
    "clarinet": partial(sustained.play_sustained, sustained.CLARINET),
    "reed": partial(sustained.play_sustained, sustained.REED),
    "brass": partial(sustained.play_sustained, sustained.BRASS),
    "bowed": partial(sustained.play_sustained, sustained.BOWED),
    "voice": partial(sustained.play_sustained, sustained.VOICE),
}


def everyday_sources(weight: float) -> list[Player]:
    return [Player(OTHER, weight / len(EVERYDAY), play, background=True) for play in EVERYDAY]


def invent_rooms(count: int, rng: Random) -> list[Spectrum]:
    return [invent_room(rng) for _ in range(count)]


def untrained(labels: Sequence[str], front_end: FrontEndSpec, liquids: Liquids) -> Model:
    spec = Spec(tuple(labels), front_end, VotingSpec())
    return Model(spec, liquids, blank_readouts(len(liquids.leak), len(labels)))


def new_liquids(
    front_end: FrontEndSpec,
    sources: Sequence[Player],
    rooms: Sequence[Spectrum],
    rng: Random,
) -> Liquids:
    """Random liquids, scaled to what the front end makes of the sources."""
    stepper = Stepper(untrained("ab", front_end, paper_liquids(rng)))
    weights = np.array([source.weight for source in sources])
    channels = [
        stepper.channels[: front_end.quick_channels].copy()
        for index in rng.choice(len(sources), 200, p=weights / weights.sum())
        for _ in stepper.snapshots(stage(sources[index], rooms, rng).samples)
    ]
    return default_liquids(rng, np.array(channels), Design())


def readout_inputs(model: Model) -> Integers:
    """Each read-out sees the frames' channels, and its own liquid's spike rates."""
    channels, neurons = model.layout
    rates = channels + np.arange(neurons).reshape(model.liquids.leak.shape)
    frame = np.tile(np.arange(BANDS, channels), (len(rates), 1))
    return np.hstack([frame, rates]).astype(np.int32)
