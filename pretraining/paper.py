"""Rebuilds the bundled `paper` model from the corpus: python -m pretraining.paper"""

import argparse
from pathlib import Path

import numpy as np
from msgspec.structs import asdict

from dlsm_live.learning.recipe import PaperRecipe
from dlsm_live.learning.recipes.paper import cut_clips, train_paper
from dlsm_live.model.parts import Floats, Model
from dlsm_live.scenes.acoustics import Random, from_db, rms, white
from pretraining import corpus

SEED = 1
RECIPE = PaperRecipe()
NOISE_DB = (-80, -20)  # or a room's noise, which fills the bands, would make all sound a flute


def _with_noise(clip: Floats, rng: Random) -> Floats:
    return clip + white(rng, len(clip)) * rms(clip) * from_db(rng.uniform(*NOISE_DB))


def fit_paper(seed: int) -> Model:
    """Trains on the bass and flute of the corpus's training part."""
    rng = np.random.default_rng(seed)
    clips = [clip for clip in corpus.manifest() if clip.part != corpus.CHECK]
    sounds = {name: [c.samples for c in clips if c.label == name] for name in ("bass", "flute")}
    cut = cut_clips(sounds, rng)
    model = train_paper(
        {name: [_with_noise(c, rng) for c in cut[name]] for name in cut}, RECIPE, rng
    )
    return model.described(recipe=RECIPE.name, data="corpus/train", seed=seed, **asdict(RECIPE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--folder", type=Path, default=Path(__file__).parents[1] / "models")
    options = parser.parse_args()
    fit_paper(options.seed).save(options.folder / "paper.npz")


if __name__ == "__main__":
    main()
