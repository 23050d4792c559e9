"""A model from a user's recordings: once without the held-out part, and then with it."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dlsm_live.data.reading import LoadedRecording
from dlsm_live.errors import UsageError
from dlsm_live.learning.extending import like_a_new_class
from dlsm_live.learning.fitting import Schedule, fit_readouts
from dlsm_live.learning.recipe import Recipe
from dlsm_live.learning.recipes import default as default_recipe
from dlsm_live.learning.subset import first_liquids
from dlsm_live.learning.windows import balanced, classes_of, gather, join, sample, select
from dlsm_live.model.file import load_model
from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import Examples, Floats, Integers, Model, Readouts, Spec
from dlsm_live.parallel import Progress
from dlsm_live.scenes.acoustics import Random
from dlsm_live.scenes.phrases import Manner, phrase
from dlsm_live.scenes.staging import Player
from dlsm_live.scenes.synthesis.band import INSTRUMENTS

_HELD = 1  # the part of a held-out source
_SEMITONES, _LOOPED = 2.0, 0.55
_SCENES_PER_CLASS, _MOST_OWN_SCENES = 1200, 3000
_EVERYDAY_SCENES, _REHEARSED_SCENES = 500, 900
_FRESH, _FURTHER = Schedule(steps=900), Schedule(steps=400, rate=1.5e-3)
_ADDED_WEIGHT = 0.5  # at full weight, a class added to a model takes too much from the old ones
_REMEMBERED_WINDOWS = 1200


def load_base(name: str) -> Model:
    """A model that can be taught more."""
    base = load_model(name)
    if base.memory is None or OTHER not in base.labels:
        raise UsageError(f"{name} cannot be extended; only a model of the default recipe can")
    return base


def teach_default(
    lessons: Sequence[LoadedRecording],
    rng: Random,
    progress: Progress,
    base: Model | None,
    recipe: Recipe,
) -> Iterator[Model]:
    """Without a base, only the bundled model's liquids and its memory of room sounds are used."""
    listener = base or first_liquids(load_base("default"), recipe.liquids)
    memory = listener.memory
    assert memory is not None
    taught = sorted({lesson.recording.label for lesson in lessons})
    labels = tuple(dict.fromkeys([*(listener.labels if base else ()), *taught]))
    if not base:
        labels = (*(label for label in labels if label != OTHER), OTHER)
        memory = select(memory, memory.background)
        memory = memory._replace(
            targets=np.where(memory.targets < 0, -1, np.int32(len(labels) - 1))
        )
    leader = memory.targets[..., None]
    present = np.where(leader < 0, -1, leader == np.arange(len(labels))).astype(np.int8)
    memory = memory._replace(present=present)

    own = _own_sources(lessons, min(_SCENES_PER_CLASS, _MOST_OWN_SCENES / len(taught)))
    sources = own + default_recipe.everyday_sources(_EVERYDAY_SCENES)
    if base:  # The base says what these are, which keeps it from forgetting.
        plays = [play for _, play in INSTRUMENTS]
        sources += [Player(None, _REHEARSED_SCENES / len(plays), play) for play in plays]
    scenes = round(sum(source.weight for source in sources))
    rooms = default_recipe.invent_rooms(100, rng)
    heard, origin = gather(listener, sources, labels, rooms, scenes, rng, progress)
    held = np.array([source.part == _HELD for source in sources])[origin]
    own_class = np.array([labels.index(source.label or OTHER) for source in sources])[origin]
    is_own = (origin < len(own)) & (classes_of(heard) == own_class)
    rehearsed = np.array([source.label is None for source in sources])[origin]
    kept = np.ones_like(held)
    if base and len(labels) > len(listener.labels):
        known = _mixed(
            select(heard, ~held & is_own), select(heard, ~held & ~is_own & ~rehearsed), memory
        )
        invented = select(heard, rehearsed), origin[rehearsed]
        kept[rehearsed] = ~like_a_new_class(*invented, known, listener, labels, rng)

    old = listener.spec
    spec = Spec(labels, old.front_end, old.voting, old.events)
    start: Readouts | Integers = listener.readouts if base else listener.readouts.inputs
    for used in (kept & ~held, kept):
        users = select(heard, used & is_own)
        examples = _mixed(users, select(heard, used & ~is_own), memory)
        if base:
            examples.weights[classes_of(examples) >= len(old.labels)] *= _ADDED_WEIGHT
        schedule = _FURTHER if isinstance(start, Readouts) else _FRESH
        schedule = schedule._replace(hidden=recipe.hidden_units)
        schedule = schedule._replace(steps=round(schedule.steps * min(len(labels) / 3, 4) ** 0.5))
        start = fit_readouts(examples, start, labels, schedule, rng, progress)
        model = replace(listener, spec=spec, readouts=start, name="untitled")
        yield replace(model, memory=sample(_mixed(users, memory), _REMEMBERED_WINDOWS, rng))


def _mixed(*pools: Examples) -> Examples:
    """Classes count equally, and within a class, so do the pools."""
    return balanced(join([balanced(pool) for pool in pools]))


def _own_sources(lessons: Sequence[LoadedRecording], scenes_per_class: float) -> list[Player]:
    sounds = defaultdict[tuple[str, str, bool], list[Floats]](list)
    for lesson in lessons:
        label, group = lesson.recording.label, lesson.recording.group
        for excerpt in lesson.excerpts:
            sounds[label, group, lesson.is_held(excerpt)].append(excerpt.samples)
    # A large group counts for more than a small one, but not in proportion.
    sizes = {key: sum(map(len, some)) ** 0.5 for key, some in sounds.items()}
    totals = defaultdict[str, float](float)
    for key, size in sizes.items():
        totals[key[0]] += size
    return [
        Player(
            label,
            scenes_per_class * sizes[label, group, held] / totals[label],
            # Effects blur the differences between two instruments that are much alike.
            functools.partial(phrase, some, Manner(_SEMITONES, looped=_LOOPED)),
            part=_HELD if held else -1,
            background=label == OTHER,
        )
        for (label, group, held), some in sounds.items()
    ]
