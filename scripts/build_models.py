"""Rebuilds the bundled models from the corpus: python -m scripts.build_models"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from dlsm_live.engine.model import Examples, FrontEndSpec, Integers, Model
from dlsm_live.engine.model_file import save_model
from dlsm_live.parallel import Progress, quietly
from dlsm_live.training import default_recipe, examples, paper_recipe
from dlsm_live.training.acoustics import Random
from dlsm_live.training.fitting import Schedule, fit_readouts
from scripts import corpus

SEED = 1
SCENES = 100_000
SCHEDULE = Schedule(steps=8000)
_BACKGROUND_WEIGHT = 1.5  # a false alarm in a quiet room is the error that users meet most
_REMEMBERED = {False: 550, True: 650}  # windows of instruments, and of any room's sounds


def listen_to_corpus(
    scenes: int, rng: Random, progress: Progress = quietly
) -> tuple[Model, Examples, Integers, Integers]:
    """New liquids, their examples, and for each window its fold and whether it is recorded."""
    sources, rooms = corpus.training_sources(), corpus.training_rooms(rng)
    invented = [source for source in sources if source.part < 0]
    liquids = default_recipe.new_liquids(FrontEndSpec(), invented, rooms, rng)
    model = default_recipe.untrained(corpus.LABELS, FrontEndSpec(), liquids)
    heard, origin = examples.gather(model, sources, corpus.LABELS, rooms, scenes, rng, progress)
    parts = np.array([source.part for source in sources])
    return model, heard, parts[origin], np.array(list(map(corpus.is_recorded, sources)))[origin]


def fit(model: Model, heard: Examples, rng: Random, schedule=SCHEDULE, inputs=None) -> Model:
    inputs = default_recipe.readout_inputs(model) if inputs is None else inputs
    weights = np.where(heard.background, _BACKGROUND_WEIGHT, 1)
    heard = examples.balanced(heard._replace(weights=weights))
    readouts = fit_readouts(heard, inputs, len(model.labels), schedule, rng, quietly)
    return replace(model, readouts=readouts)


def build_default(folder: Path, seed: int, scenes: int, steps: int) -> None:
    rng = np.random.default_rng(seed)
    model, heard, _, recorded = listen_to_corpus(scenes, rng)
    model = fit(model, heard, rng, SCHEDULE._replace(steps=steps))
    # Only recordings are worth remembering: synthesised sounds can be made again anywhere.
    kinds = {
        kind: examples.select(heard, recorded & (heard.background == kind)) for kind in _REMEMBERED
    }
    memory = examples.join(
        [examples.sample(kinds[kind], count, rng) for kind, count in _REMEMBERED.items()]
    )
    facts = {"recipe": "default", "seed": seed, "scenes": scenes, "steps": steps}
    save_model(folder / "default.npz", model.described(data="corpus/train", **facts), memory)


def build_paper(folder: Path, seed: int) -> None:
    rng, clips = np.random.default_rng(seed), corpus.manifest()
    sounds = {
        label: [clip.samples for clip in clips if clip.label == label and clip.part != corpus.CHECK]
        for label in ("bass", "flute")
    }
    model = paper_recipe.train_paper(paper_recipe.cut_clips(sounds, rng), rng)
    save_model(
        folder / "paper.npz", model.described(data="corpus/train", recipe="paper", seed=seed)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["default", "paper"])
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--scenes", type=int, default=SCENES)
    parser.add_argument("--steps", type=int, default=SCHEDULE.steps)
    parser.add_argument("--folder", type=Path, default=Path(__file__).parents[1] / "models")
    options = parser.parse_args()
    if options.only != "paper":
        build_default(options.folder, options.seed, options.scenes, options.steps)
    if options.only != "default":
        build_paper(options.folder, options.seed)
