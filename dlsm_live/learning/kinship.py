"""Which of the pretrained classes a user's classes sound like, whatever they are named."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dlsm_live.engine.stepper import Stepper
from dlsm_live.engine.voting import WINDOW
from dlsm_live.learning.casting import Actor
from dlsm_live.learning.windows import Role
from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import WINDOW_SNAPSHOTS, Floats, Model
from dlsm_live.parallel import in_parallel
from dlsm_live.scenes.acoustics import Random, Spectrum
from dlsm_live.scenes.staging import stage


class Likeness(NamedTuple):
    """Scores that a pretrained class gets on a user's."""

    same: float  # from here on, its examples are the user's class
    near: float  # from here on, they are no examples of `other`
    namesake: float  # enough to be the same, if the names are


def impressions(
    model: Model, soloists: Sequence[Sequence[Actor]], rooms: Sequence[Spectrum], rng: Random
) -> Floats:
    """(lists, classes): the model's mean scores over a solo by each actor of a list."""

    def hear(task: tuple[Sequence[Actor], Random]) -> Floats:
        scores = np.full(len(model.labels), 1e-9, np.float32)
        for actor in task[0]:
            scene, stepper = stage([actor.player], rooms, task[1]), Stepper(model)
            playing = scene.powers[:, 0] / scene.powers.max()
            for number in stepper.snapshots(scene.samples):
                if number >= WINDOW_SNAPSHOTS:
                    loudest = playing[number - WINDOW_SNAPSHOTS : number].max()
                    scores += stepper.ballot.scores[WINDOW] * loudest
        return scores / np.float32(scores.sum())

    tasks = list(zip(soloists, rng.spawn(len(soloists)), strict=True))
    return np.array(list(in_parallel(hear, tasks)))


def roles_of(
    known: Sequence[str], heard: Mapping[Role, Floats], labels: Sequence[str], likeness: Likeness
) -> list[Role]:
    """What each of the `known` classes counts as, given their scores on each role of the user's."""
    other = (labels.index(OTHER),)

    def role_of(index: int, name: str) -> Role:
        def is_same(role: Role) -> bool:
            namesake = labels[role[0]].casefold() == name
            return bool(heard[role][index] >= (likeness.namesake if namesake else likeness.same))

        same = [role for role in heard if len(role) == 1 and is_same(role)]
        near = {*same, *(role for role in heard if heard[role][index] >= likeness.near)}
        if name == OTHER or near <= {other}:
            return other
        if same:  # a mixture that holds the class is no rival, nor is a far weaker likeness
            best = max(same, key=lambda role: heard[role][index])
            rivals = (heard[role][index] for role in near if best[0] not in role)
            return best if 2 * max(rivals, default=0) < heard[best][index] else ()
        return ()

    return [role_of(index, name) for index, name in enumerate(known)]


def describe(known: Sequence[str], roles: Sequence[Role], labels: Sequence[str]) -> Iterator[str]:
    for name, role in zip(known, roles, strict=True):
        if role and labels[role[0]] != OTHER:
            yield (
                f'"{labels[role[0]]}" sounds like the bundled class {name}, so it learnt from that '
                f'too. To ignore others of its kind, record some as "{OTHER}".'
            )
        elif not role:
            yield (
                f"Your recordings sound somewhat like the bundled class {name}, so it did not "
                f'learn to ignore that. If it should, record some as "{OTHER}".'
            )
