"""Who plays in the scenes of a user's model, and the examples that those scenes give."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dlsm_live.data.reading import LoadedRecording
from dlsm_live.engine.stepper import Stepper
from dlsm_live.learning.windows import Role, examples_of, join, relabel
from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import SNAPSHOT_SAMPLES, Examples, Floats, Model
from dlsm_live.parallel import Progress, in_parallel
from dlsm_live.scenes.acoustics import Random, Spectrum, from_db
from dlsm_live.scenes.phrases import Manner, phrase
from dlsm_live.scenes.staging import SNAPSHOTS, Player, Scene, regardless, stage
from dlsm_live.scenes.synthesis.everyday import EVERYDAY, kettle
from dlsm_live.scenes.truth import truth_of

HELD = 1  # the `part` of a player whose sound is held out
_SCENES_PER_TASK = 20
_DRIFT, _LEVEL_DB = 0.2, 6.0  # from take to take, in semitones and decibels
_RUN_ON = 0.4  # the share of scenes that begin while the last still rings in the liquids


class Actor(NamedTuple):
    player: Player
    role: Role


type Cast = Sequence[Actor]


def own_actors(
    loaded: Sequence[LoadedRecording], labels: Sequence[str], named: Manner, ignored: Manner
) -> list[Actor]:
    """One for each group of the user's. The weights of each role add up to 1."""
    sounds = defaultdict[tuple[Role, str, bool], list[Floats]](list)
    for each in loaded:
        _, names, group = each.recording
        role = tuple(labels.index(name) for name in names if name != OTHER or len(names) == 1)
        for excerpt in each.excerpts:
            sounds[role, group, each.is_held(excerpt)].append(excerpt.samples)
    # A large group counts for more than a small one, but not in proportion.
    sizes = {key: sum(map(len, some)) ** 0.5 for key, some in sounds.items()}
    totals = defaultdict[Role, float](float)
    for key, size in sizes.items():
        totals[key[0]] += size
    actors = []
    for (role, group, held), some in sounds.items():
        background = labels[role[0]] == OTHER
        play = functools.partial(phrase, some, ignored if background else named)
        weight, part = sizes[role, group, held] / totals[role], HELD if held else -1
        actors.append(Actor(Player(None, weight, play, part=part, background=background), role))
    return actors


def everyday_actors(weight: float, other: int) -> list[Actor]:
    sounds = (*EVERYDAY, kettle)
    return [
        Actor(Player(OTHER, weight / len(sounds), regardless(sound), background=True), (other,))
        for sound in sounds
    ]


def draw(actors: Sequence[Actor], count: int, rng: Random) -> list[Actor]:
    """Each as often as its weight says, in a random order."""
    shares = np.cumsum([actor.player.weight for actor in actors])
    chosen = np.searchsorted(shares[:-1], (np.arange(count) + rng.random()) * shares[-1] / count)
    return [actors[index] for index in rng.permutation(chosen)]


def accompanied(
    leads: Sequence[Actor], company: Sequence[Actor], chances: Sequence[float], rng: Random
) -> list[Cast]:
    """`chances` are those of none, one and more of the company playing along."""
    counts = rng.choice(len(chances), len(leads), p=chances)
    extras = iter(draw(company, int(counts.sum()) + 1, rng))
    return [
        [lead, *(next(extras) for _ in range(count))]
        for lead, count in zip(leads, counts, strict=True)
    ]


def as_recorded(model: Model, sounds: Sequence[Floats], count: int, rng: Random) -> Examples:
    """Scenes of `other` in which those sounds are all but unchanged."""
    heard, other, length = [], model.labels.index(OTHER), SNAPSHOTS * SNAPSHOT_SAMPLES
    sizes, steady = np.array([len(sound) for sound in sounds]), np.ones(SNAPSHOTS, np.float32)
    for index in rng.choice(len(sounds), count, p=sizes / sizes.sum()):
        places = rng.integers(sizes[index]) + np.arange(length) * 2 ** (rng.normal(0, _DRIFT) / 12)
        samples = np.interp(places % sizes[index], np.arange(sizes[index]), sounds[index])
        samples *= from_db(rng.normal(0, _LEVEL_DB))
        scene = Scene(samples.astype(np.float32), steady[:, None], 100 * steady)
        truth = truth_of(scene, [other], len(model.labels), other)
        heard.append(examples_of(Stepper(model), scene, truth, background=True))
    return join(heard)


def perform(
    model: Model, casts: Sequence[Cast], rooms: Sequence[Spectrum], rng: Random, progress: Progress
) -> Examples:
    """A scene for each cast, among the model's classes. Scenes of one call may run together."""
    roles = sorted({(model.labels.index(OTHER),), *(a.role for cast in casts for a in cast)})
    other = roles.index((model.labels.index(OTHER),))

    def play(task: tuple[int, Random]) -> Examples:
        (first, rng), heard, stepper = task, [], Stepper(model)
        for cast in casts[first : first + _SCENES_PER_TASK]:
            scene = stage([actor.player for actor in cast], rooms, rng)
            truth = truth_of(scene, [roles.index(a.role) for a in cast], len(roles), other)
            background = all(actor.player.background for actor in cast)
            heard.append(examples_of(stepper, scene, truth, background=background))
            stepper = stepper if rng.random() < _RUN_ON else Stepper(model)
        return relabel(join(heard), roles, len(model.labels), rng)

    firsts = range(0, len(casts), _SCENES_PER_TASK)
    tasks = list(zip(firsts, rng.spawn(len(firsts)), strict=True))
    return join(list(in_parallel(play, tasks, "Listening", progress)))
