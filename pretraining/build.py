"""Rebuilds the bundled models from the corpus: python -m pretraining.build"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlsm_live.learning.fitting import Schedule, fit_readouts
from dlsm_live.learning.recipes import default as default_recipe
from dlsm_live.learning.windows import balanced, classes_of, gather, join, sample, select
from dlsm_live.model.file import save_model
from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import Examples, Integers, Model
from dlsm_live.parallel import quietly
from pretraining import corpus

SEED = 1
SCENES = 90_000
SCHEDULE = Schedule(steps=10_000)
# A false alarm in an ordinary room is the error that users meet most.
BACKGROUND_WEIGHT, OTHER_WEIGHT = 2.5, 1.6
_REMEMBERED = {False: 540, True: 660}  # windows of instruments, and of any room's sounds


class Listened(NamedTuple):
    model: Model  # with liquids, but untrained
    examples: Examples
    parts: Integers  # per window: its fold, or -1
    recorded: NDArray[np.bool_]  # per window: not synthesised


def listen_to_corpus(seed: int, scenes: int) -> Listened:
    rng = np.random.default_rng([seed, 0])
    sources, rooms = corpus.training_sources(), corpus.training_rooms(rng)
    invented = [source for source in sources if source.part < 0]
    liquids = default_recipe.new_liquids(default_recipe.FRONT_END, invented, rooms, rng)
    model = default_recipe.untrained(corpus.LABELS, default_recipe.FRONT_END, liquids)
    examples, origin = gather(model, sources, corpus.LABELS, rooms, scenes, rng, quietly)
    parts = np.array([source.part for source in sources])
    recorded = np.array([corpus.is_recorded(source) for source in sources])
    return Listened(model, examples, parts[origin], recorded[origin])


def fit_default(
    listened: Listened, seed: int, steps: int, without: int, inputs: Integers | None = None
) -> Model:
    """Trains on all but one part of the corpus."""
    model, examples = listened.model, select(listened.examples, listened.parts != without)
    examples = balanced(
        examples._replace(weights=np.where(examples.background, BACKGROUND_WEIGHT, 1))
    )
    examples.weights[classes_of(examples) == model.labels.index(OTHER)] *= OTHER_WEIGHT
    inputs = default_recipe.readout_inputs(model) if inputs is None else inputs
    schedule, rng = SCHEDULE._replace(steps=steps), np.random.default_rng([seed, 1])
    return replace(
        model, readouts=fit_readouts(examples, inputs, model.labels, schedule, rng, quietly)
    )


def memory_of(listened: Listened, seed: int) -> Examples:
    """Only recordings are worth remembering: synthesised sounds can be made again anywhere."""
    examples, rng = listened.examples, np.random.default_rng([seed, 2])
    pools = {kind: listened.recorded & (examples.background == kind) for kind in _REMEMBERED}
    return join(
        [sample(select(examples, pools[k]), count, rng) for k, count in _REMEMBERED.items()]
    )


def recipe_options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--scenes", type=int, default=SCENES)
    parser.add_argument("--steps", type=int, default=SCHEDULE.steps)
    return parser


def main() -> None:
    parser = recipe_options(__doc__)
    parser.add_argument("--only", choices=["default"])
    parser.add_argument("--folder", type=Path, default=Path(__file__).parents[1] / "models")
    options = parser.parse_args()
    facts = {"data": "corpus/train", "seed": options.seed}
    if options.only != "paper":
        listened = listen_to_corpus(options.seed, options.scenes)
        model = fit_default(listened, options.seed, options.steps, corpus.CHECK)
        model = model.described(
            recipe="default", **facts, scenes=options.scenes, steps=options.steps
        )
        save_model(options.folder / "default.npz", model, memory_of(listened, options.seed))


if __name__ == "__main__":
    main()
