"""The default recipe: new read-outs for the pretrained liquids, or more classes for old ones."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from dlsm_live.data.reading import LoadedRecording
from dlsm_live.learning import casting, extending, kinship
from dlsm_live.learning.batches import Noise
from dlsm_live.learning.casting import HELD, Actor, draw
from dlsm_live.learning.extending import Change, memory_of
from dlsm_live.learning.fitting import Rehearsal, Schedule, fit, with_networks
from dlsm_live.learning.networks import from_readouts, with_hidden_units, with_outputs
from dlsm_live.learning.recipe import Recipe
from dlsm_live.learning.subset import first_liquids
from dlsm_live.learning.windows import (
    Role,
    balanced,
    join,
    relabel,
    sample,
    select,
    sounding,
    weighed,
)
from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import Examples, Floats, Model
from dlsm_live.parallel import Progress
from dlsm_live.scenes.acoustics import Random, Spectrum, invent_room
from dlsm_live.scenes.phrases import Manner
from dlsm_live.scenes.staging import Player
from dlsm_live.scenes.synthesis.band import INSTRUMENTS

# The scenes. Their number, and that of the steps, grows with the root of the number of classes.
MOST_GROWTH = 6.0
ROOMS = 30
NAMED = Manner(semitones=2.0, looped=0.3)
IGNORED = Manner(semitones=0.7, looped=0, vibrato=0)  # it must not stray into a named class
OWN_SCENES, INVENTED_SCENES = 400, 200
COMPANY = (0.65, 0.27, 0.08)  # the chances that none, one or two play along with the user
# Who plays along, beside a weight of 1 for all synthesised instruments.
EVERYDAY_WEIGHT, OWN_COMPANY_WEIGHT = 0.7, 0.5

# Which pretrained classes are the user's.
LIKENESS = kinship.Likeness(same=0.55, near=0.25, namesake=0.1)
STRICT_LIKENESS = LIKENESS._replace(near=0.5)  # a base goes on ignoring what is only somewhat alike
SOLOS_PER_CLASS, MOST_SOLOS, SOLOS_PER_SYNTHESISER = 30, 1500, 5
SURE_OF_SYNTHESISER = 0.5  # the score without which a base's name for one is not believed

# The fit. Weights are beside 1 for all remembered windows.
_NOISE = Noise(snapshot=0.25, window=0.55, dropout=0.1)
FRESH = Schedule(220, batch=128, inner_rate=4e-3, output_rate=1e-2, rivalry=1.0, noise=_NOISE)
FURTHER = FRESH._replace(steps=300, inner_rate=1e-3, noise=Noise(0.15, 0.3, 0.05))
LAST_STEPS = 0.6  # for the held-out part too, as a share of those before
OWN_WEIGHT, ADDED_WEIGHT = 3.0, 0.08  # for one class: in a new model, and added to a base
CORRECTING_WEIGHT = 0.01  # for a class that the base has: more would take much else along
PLAIN_SCENES, PLAIN_WEIGHT = 80, 0.06  # a false alarm as it was recorded, which takes little along
# If a base hardly learns a class, that contradicts an old one. It is then taught with more weight,
# so that the user is shown what it would cost.
INSISTENCE = 10.0
ADOPTED_WEIGHT = 0.3  # of the remembered windows of the user's classes, beside the user's own
INVENTED_WEIGHT = 0.4
UNLIKELY = -4.0  # where the outputs of an added class start

# The memory.
WINDOWS_PER_CLASS, MOST_WINDOWS = 300, 6000
SET_ASIDE = 0.5  # of a base's windows, to judge the extended model on


def invent_rooms(count: int, rng: Random) -> list[Spectrum]:
    return [invent_room(rng) for _ in range(count)]


class Course:
    """One model's training: the user's sounds, and what the pretrained classes are to them."""

    def __init__(
        self,
        loaded: Sequence[LoadedRecording],
        labels: tuple[str, ...],
        pretrained: Model,
        rng: Random,
        old_classes: int = 0,
    ) -> None:
        """The first `old_classes` have their bounds already, and take over no pretrained one."""
        self.labels, self.other, self.rng = labels, labels.index(OTHER), rng
        self.rooms = invent_rooms(ROOMS, rng)
        self.own = casting.own_actors(loaded, labels, NAMED, IGNORED)
        self.ignored = [
            (excerpt.samples, each.is_held(excerpt))
            for each in loaded
            for excerpt in each.excerpts
            if each.recording.labels == (OTHER,)
        ]
        self.kinds = len({actor.role for actor in self.own})
        self.growth = min(math.sqrt(self.kinds), MOST_GROWTH)
        new = defaultdict[Role, list[Actor]](list)
        for actor in self.own:
            if actor.player.part != HELD and (
                max(actor.role) >= old_classes or actor.player.background
            ):
                new[actor.role].append(actor)
        count = min(SOLOS_PER_CLASS, math.ceil(MOST_SOLOS / self.kinds))
        solos = [draw(actors, count, rng) for actors in new.values()]
        scores = kinship.impressions(pretrained, solos, self.rooms, rng)
        self.heard, known = dict(zip(new, scores, strict=True)), pretrained.labels
        likeness = STRICT_LIKENESS if old_classes else LIKENESS
        self.roles = kinship.roles_of(known, self.heard, labels, likeness)
        self.band = [
            Actor(Player(name, 1 / len(INSTRUMENTS), play), self.roles[known.index(name)])
            for name, play in INSTRUMENTS
            if name in known
        ]

    def casts(self) -> tuple[list[casting.Cast], ...]:
        """Those of the user's sounds, of the held-out ones, and of invented sounds alone."""
        rng, invented = self.rng, [actor for actor in self.band if actor.role]
        invented += casting.everyday_actors(EVERYDAY_WEIGHT, self.other)
        share = OWN_COMPANY_WEIGHT / self.kinds
        company = invented + [
            Actor(player._replace(weight=player.weight * share), role)
            for player, role in self.own
            if player.part != HELD
        ]
        leads = draw(self.own, round(OWN_SCENES * self.growth), rng)
        own = casting.accompanied(leads, company, COMPANY, rng)
        return (
            [cast for cast in own if cast[0].player.part != HELD],
            [cast for cast in own if cast[0].player.part == HELD],
            casting.accompanied(draw(invented, INVENTED_SCENES, rng), invented, COMPANY, rng),
        )

    def run(
        self,
        start: Model,
        remembered: Examples,
        adopted: Examples,
        base: Model | None,
        progress: Progress,
    ) -> tuple[Model, Model]:
        """The trial model, and the last one, which remembers all but `remembered`."""
        rng, (learnt, held, invented) = self.rng, self.casts()
        own = casting.perform(start, learnt, self.rooms, rng, progress)
        old = casting.perform(start, invented, self.rooms, rng, progress)
        if base:  # the few windows of a rare class must hold its ground
            old, remembered = balanced(old), balanced(remembered)
        old = join([weighed(old, INVENTED_WEIGHT), weighed(remembered, 1)])
        schedule, insistence = FURTHER if base else FRESH, 1.0

        def lesson(own: Examples, *, held_too: bool) -> list[Examples]:
            """The user's windows with their weights. The last are of `other` as it was recorded."""
            weight = (ADDED_WEIGHT if base else OWN_WEIGHT) * self.growth
            own, plain = weighed(own, weight), sample(own, 0, rng)
            if base:
                is_added = sounding(own, range(len(base.labels), len(self.labels)))
                own.weights[~is_added] *= CORRECTING_WEIGHT / ADDED_WEIGHT
                if sounds := [sound for sound, is_held in self.ignored if held_too or not is_held]:
                    plain = casting.as_recorded(start, sounds, PLAIN_SCENES, rng)
            return [own, weighed(adopted, weight * ADOPTED_WEIGHT), weighed(plain, PLAIN_WEIGHT)]

        def teach(model: Model, parts: list[Examples], steps: float) -> Model:
            examples = join([old, *(p._replace(weights=p.weights * insistence) for p in parts)])
            is_old = np.arange(len(examples.windows)) < len(old.windows)
            plan = schedule._replace(steps=round(schedule.steps * steps * self.growth))
            rehearsal = Rehearsal(base, is_old) if base else None
            return fit(model, examples, rehearsal, plan, rng, progress)

        first, first_steps = lesson(own, held_too=False), 1 if held else 1 + LAST_STEPS
        last = trial = teach(start, first, first_steps)
        count = WINDOWS_PER_CLASS * self.kinds
        if base:
            named = sample(select(own, own.targets[:, 1] != self.other), count, rng)
            soloists = {role[0] for _, role in self.own if len(role) == 1}
            if extending.resists(start, trial, join([named, first[-1]]), soloists):
                insistence = INSISTENCE
                last = trial = teach(start, first, first_steps)
        if held:
            own = join([own, casting.perform(start, held, self.rooms, rng, progress)])
            last = teach(trial, lesson(own, held_too=True), LAST_STEPS)
        return trial, replace(last, memory=join([adopted, sample(own, count, rng)]))

    def remembering(self, model: Model, more: Examples) -> Model:
        """Past the most that a model keeps, the largest classes give way first."""
        memory = balanced(join([more, memory_of(model)]))
        return replace(model, memory=sample(memory, MOST_WINDOWS, self.rng))


def _taught_labels(loaded: Sequence[LoadedRecording], known: Sequence[str]) -> list[str]:
    return sorted({label for each in loaded for label in each.recording.labels} - set(known))


def _with_classes(model: Model, labels: tuple[str, ...], blend: Floats, offset: Floats) -> Model:
    """`blend` is (old heads, old classes, heads, classes), and `offset` (heads, classes)."""
    blend = blend.reshape(-1, offset.size)
    networks = [with_outputs(n, blend, offset.ravel()) for n in from_readouts(model.readouts)]
    spec = structs.replace(model.spec, labels=labels)
    return with_networks(replace(model, spec=spec, memory=None), networks)


def _fresh_start(listener: Model, course: Course, hidden_units: int) -> Model:
    """Each class starts from the presence of the pretrained ones that it sounds like."""
    known, classes = len(listener.labels), len(course.labels)
    likeness = np.zeros((known, classes), np.float32)
    for role, scores in course.heard.items():
        if len(role) == 1 and role[0] != course.other:
            likeness[:, role[0]] = scores**2 / np.sum(scores**2)
    blend = np.zeros((4, known, 4, classes), np.float32)
    for head in range(4):
        blend[2 + head % 2, :, head] = likeness
    start = _with_classes(listener, course.labels, blend, np.zeros((4, classes), np.float32))
    networks = from_readouts(start.readouts)
    return with_networks(start, [with_hidden_units(n, hidden_units, course.rng) for n in networks])


def teach_default(
    loaded: Sequence[LoadedRecording],
    pretrained: Model,
    recipe: Recipe,
    rng: Random,
    progress: Progress,
) -> tuple[Model, Model, list[str]]:
    """A trial model without the held-out part, the last model, and remarks for the user."""
    labels = (*_taught_labels(loaded, [OTHER]), OTHER)
    course = Course(loaded, labels, pretrained, rng)
    listener = first_liquids(pretrained, recipe.liquids)
    memory = relabel(memory_of(listener), course.roles, len(labels), rng)
    is_adopted = sounding(memory, range(course.other))
    remembered, adopted = select(memory, ~is_adopted), select(memory, is_adopted)
    start = _fresh_start(listener, course, recipe.hidden_units)
    trial, last = course.run(start, remembered, adopted, None, progress)
    remarks = list(kinship.describe(pretrained.labels, course.roles, labels))
    return trial, course.remembering(last, remembered), remarks


def _band_of(base: Model, course: Course) -> list[Actor]:
    """A synthesiser is what the base says it is. One that it ignores may become the user's."""
    solos = [[actor] * SOLOS_PER_SYNTHESISER for actor in course.band]
    heard = kinship.impressions(base, solos, course.rooms, course.rng)
    band = []
    for actor, scores in zip(course.band, heard, strict=True):
        if scores[course.other] > SURE_OF_SYNTHESISER:
            band.append(actor)
        elif scores.max() > SURE_OF_SYNTHESISER:
            band.append(actor._replace(role=(int(scores.argmax()),)))
    return band


def extend_default(
    loaded: Sequence[LoadedRecording],
    pretrained: Model,
    base: Model,
    rng: Random,
    progress: Progress,
) -> tuple[Model, Model, list[str], list[Change]]:
    """What `teach_default` gives, and how the base's classes have changed."""
    labels, had = (*base.labels, *_taught_labels(loaded, base.labels)), len(base.labels)
    course, classes = Course(loaded, labels, pretrained, rng, had), len(labels)
    course.band = _band_of(base, course)

    # Pretrained classes that the base ignores are given up to the user's, if they are alike.
    known = memory_of(first_liquids(pretrained, len(base.liquids.leak)))
    memory = relabel(memory_of(base), [(index,) for index in range(had)], classes, rng)
    twin, other = extending.twins(memory, known), (course.other,)
    roles: list[Role] = extending.present_roles(memory, known, twin)
    ceded = [k for k, role in enumerate(roles) if role == other != course.roles[k]]
    roles = [course.roles[k] if k in ceded else role for k, role in enumerate(roles)]
    is_ceded = sounding(known, ceded)
    memory = select(memory, (twin < 0) | ~is_ceded[twin])
    adopted = select(memory, np.arange(0))
    if ceded:  # never with a base whose liquids are not the pretrained ones
        adopted = relabel(select(known, is_ceded), roles, classes, rng)

    blend = np.einsum("ab,cd->acbd", np.eye(base.heads), np.eye(had, classes)).astype(np.float32)
    offset = np.tile(np.float32(UNLIKELY) * (np.arange(classes) >= had), (base.heads, 1))
    aside = extending.set_aside(memory, SET_ASIDE, rng)
    start = _with_classes(base, labels, blend, offset)
    trial, last = course.run(start, select(memory, ~aside), adopted, base, progress)
    names = [pretrained.labels[k] for k in ceded]
    remarks = list(kinship.describe(names, [roles[k] for k in ceded], labels))
    strength, changes = extending.safe_strength(base, start, last, select(memory, aside))
    trial, last = (extending.weakened(start, model, strength) for model in (trial, last))
    return trial, course.remembering(last, memory), remarks, changes
