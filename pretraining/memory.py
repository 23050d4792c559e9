"""The examples that a bundled model keeps, so that users can teach it without the corpus."""

import itertools

import numpy as np

from dlsm_live.engine.stepper import Stepper
from dlsm_live.learning.windows import examples_of, join, sample, select
from dlsm_live.model.parts import Examples, Model
from dlsm_live.scenes.truth import UNKNOWN
from pretraining.casting import Troupe
from pretraining.corpus import CLASSES, LABELS
from pretraining.library import FIRST_DRILLS, folds_of, scenes_of

WINDOWS = 2400
_FIRST_SHELF = 2 * FIRST_DRILLS  # scenes that tuning never heard
_MIXTURES_KEPT = 0.3


def remember(
    model: Model, troupe: Troupe, seed: int, count: int = WINDOWS, without: int | None = None
) -> Examples:
    """One window from each of that many scenes, among CLASSES.

    Synthesised solos are left out, since they can be made again anywhere.
    """
    rng, kept = np.random.default_rng([seed, 2]), list[Examples]()
    shelves = (scenes_of(troupe, seed, shelf) for shelf in itertools.count(_FIRST_SHELF))
    for scene, members, truth in itertools.chain.from_iterable(shelves):
        unwanted = rng.random() > _MIXTURES_KEPT if members[1:] else members[0].invented
        if unwanted or (without is not None and folds_of(members) & 1 << without):
            continue
        background = all(member.player.background for member in members)
        heard = examples_of(Stepper(model), scene, truth, background=background)
        playing = (heard.present[:, 1] == 1).any(axis=1)
        if playing.any():
            kept.append(sample(select(heard, playing), 1, rng))
        if len(kept) == count:
            break
    return join(kept)


def among_labels(memory: Examples) -> Examples:
    """The same windows, with every class but bass and flute as `other`."""
    other = len(LABELS) - 1
    assert CLASSES[:other] == LABELS[:other]
    rest = memory.present[..., other:]
    any_other = np.where((rest == 1).any(axis=2), 1, np.where(rest.any(axis=2), UNKNOWN, 0))
    present = np.dstack([memory.present[..., :other], any_other]).astype(np.int8)
    return memory._replace(targets=np.minimum(memory.targets, other), present=present)
