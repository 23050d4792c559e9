"""Rebuilds the bundled `paper` model from the corpus: python -m pretraining.paper"""

import argparse
from pathlib import Path

import numpy as np
from msgspec.structs import asdict

from dlsm_live.learning.recipe import PaperRecipe
from dlsm_live.learning.recipes.paper import cut_clips, train_paper
from dlsm_live.model.parts import Model
from pretraining import corpus

SEED = 1


def fit_paper(seed: int, without: int = corpus.CHECK) -> Model:
    """Trains on the corpus's bass and flute, without the check part and one other."""
    rng, recipe = np.random.default_rng(seed), PaperRecipe()
    clips = [clip for clip in corpus.manifest() if clip.part not in (without, corpus.CHECK)]
    sounds = {name: [c.samples for c in clips if c.label == name] for name in ("bass", "flute")}
    model = train_paper(cut_clips(sounds, rng), recipe, rng)
    return model.described(recipe=recipe.name, data="corpus/train", seed=seed, **asdict(recipe))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--folder", type=Path, default=Path(__file__).parents[1] / "models")
    options = parser.parse_args()
    fit_paper(options.seed).save(options.folder / "paper.npz")


if __name__ == "__main__":
    main()
