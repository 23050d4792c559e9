"""From a user's recordings to a model, by any recipe."""

import math
import os
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict

from dlsm_live.data.dataset import Data, Dataset, read_dataset
from dlsm_live.data.holdout import doubts_about, hold_out
from dlsm_live.data.names import suggests_other
from dlsm_live.data.reading import LoadedRecording, Warn, load_recordings, warn_in_python
from dlsm_live.data.recording import Recording
from dlsm_live.errors import UsageError
from dlsm_live.learning.extending import Change, load_base, refuse_forgetting
from dlsm_live.learning.recipe import PaperRecipe, Recipe, as_recipe
from dlsm_live.learning.recipes.default import extend_default, teach_default
from dlsm_live.learning.recipes.paper import teach_paper
from dlsm_live.model.file import load_model
from dlsm_live.model.labels import OTHER, problem_with_count
from dlsm_live.model.parts import Model
from dlsm_live.parallel import Progress, quietly


class Trained(NamedTuple):
    model: Model
    trial: Model  # before it learnt the held-out part too
    held_out: list[tuple[Recording, float]]  # each with the time from which it was held out
    remarks: list[str]  # what the user should know of the data and the score
    recordings: list[Recording]
    base: Model | None  # the model that was extended
    changes: list[Change]  # to the base's classes


def train(
    data: Data,
    recipe: Recipe | str | os.PathLike[str] = "default",
    seed: int = 0,
    *,
    extend: str | Path | Model | None = None,
    allow_forgetting: bool = False,
    other: Collection[str] = (),
    memory: bool = True,
    progress: Progress = quietly,
    warn: Warn = warn_in_python,
) -> Model:
    """The model that `dlsm-live train` would write.

    `data` is a folder, a CSV, or (samples, rate, label) triples. `recipe` is a Recipe, its name or
    its TOML file. `other` names the classes that are sounds to ignore. Without `memory`, the
    model keeps no examples and cannot be extended. A recording that cannot be used is left out,
    and `warn` is told why.

    `extend` is a model to add to, its name or its path. If one of its classes would lose over 2
    points of recall, DlsmError is raised, unless `allow_forgetting` is set.

    >>> import numpy as np, dlsm_live
    >>> def tone(hz):
    ...     return 0.5 * np.sin(2 * np.pi * hz * np.arange(32_000) / 16_000)
    >>> data = [(tone(350), 16_000, "low"), (tone(2800), 16_000, "high")]
    >>> model = dlsm_live.train(data, dlsm_live.Recipe.named("paper").replace(liquids=3), seed=1)
    >>> dlsm_live.Classifier(model, 16_000).process(tone(2810))[0].votes
    {'high': 3, 'low': 0}
    """
    trained = train_with_trial(
        data,
        recipe,
        seed,
        extend=extend,
        other=other,
        memory=memory,
        progress=progress,
        warn=warn,
        scored=False,
    )
    if not allow_forgetting:
        refuse_forgetting(trained.changes, "allow_forgetting=True")
    return trained.model


def train_with_trial(
    data: Data,
    recipe: Recipe | str | os.PathLike[str] = "default",
    seed: int = 0,
    *,
    extend: str | Path | Model | None = None,
    other: Collection[str] = (),
    memory: bool = True,
    progress: Progress = quietly,
    warn: Warn = warn_in_python,
    scored: bool = True,
    pretrained: Model | None = None,
) -> Trained:
    """`train`, with a trial model to be scored on a part of the data that it has not heard.

    `pretrained` takes the place of the bundled `instruments`, so that it can be measured on
    instruments that pretraining never heard.
    """
    recipe = as_recipe(recipe)
    if extend and recipe != Recipe():
        raise UsageError("--extend works only with the default recipe, unchanged")
    base = load_base(extend) if extend else None
    known = base.labels if base else ()
    dataset = read_dataset(data, known, other=[other] if isinstance(other, str) else other)
    _check_classes(dataset, known, recipe)
    for line in dataset.left_out:
        warn(line)

    rng = np.random.default_rng(seed)
    loaded = hold_out(load_recordings(dataset.recordings, rng, progress, warn), rng)
    held = [(each.recording, each.held_from) for each in loaded if each.held_from < math.inf]
    held = held if scored else []
    changes, notes = list[Change](), list[str]()
    if isinstance(recipe, PaperRecipe):
        trial, model = _paper_stages(loaded, recipe, rng, progress, trial=bool(held))
    elif base:
        pretrained = pretrained or load_model("instruments")
        trial, model, notes, changes = extend_default(loaded, pretrained, base, rng, progress)
    else:
        pretrained = pretrained or load_model("instruments")
        trial, model, notes = teach_default(loaded, pretrained, recipe, rng, progress)
    facts = {"recipe": recipe.name, "seed": seed, "extended": bool(base), **asdict(recipe)}
    model = replace(model, name="untitled", memory=model.memory if memory else None)
    remarks = [*notes, *doubts_about(loaded), *dataset.remarks, *_named_like_other(dataset, known)]
    recordings = [each.recording for each in loaded]
    return Trained(model.described(**facts), trial, held, remarks, recordings, base, changes)


def _check_classes(dataset: Dataset, known: Sequence[str], recipe: Recipe) -> None:
    labels = {*known, *dataset.labels}
    if len(labels) == 1:
        raise UsageError(
            f'{dataset.name}: has only the class "{labels.pop()}"; add a second, such as "{OTHER}" '
            "for sounds to ignore, or add it to the bundled model with --extend default"
        )
    if not isinstance(recipe, PaperRecipe):
        labels.add(OTHER)
    elif mixture := next((each for each in dataset.recordings if len(each.labels) > 1), None):
        raise UsageError(
            f'{mixture.source}: is "{mixture.label}", but the paper recipe learns one class at a '
            "time; leave it out, or use the default recipe"
        )
    if problem := problem_with_count(len(labels)):
        raise UsageError(f"{dataset.name}: {problem}")


def _paper_stages(
    loaded: Sequence[LoadedRecording],
    recipe: PaperRecipe,
    rng: np.random.Generator,
    progress: Progress,
    *,
    trial: bool,
) -> tuple[Model, Model]:
    """The last model is the same with a trial before it as without."""
    for_trial, for_last = rng.spawn(2)
    first = teach_paper(loaded, recipe, for_trial, progress) if trial else None
    whole = [each._replace(held_from=math.inf) for each in loaded]
    last = teach_paper(whole, recipe, for_last, progress)
    return first or last, last


def _named_like_other(dataset: Dataset, known: Sequence[str]) -> Iterator[str]:
    for label in dataset.labels:
        if label not in known and suggests_other(label):
            yield (
                f'"{label}" starts events like any class. If it is sound to ignore, train again '
                f"with --other {shlex.quote(label)}."
            )
