"""The paper's recipe, to the letter: its front end, its liquids and its read-outs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from dlsm_live.data.reading import LoadedRecording
from dlsm_live.engine.stepper import Stepper
from dlsm_live.learning.networks import Network, blank_readouts, to_readouts
from dlsm_live.learning.recipe import PaperRecipe
from dlsm_live.learning.recipes.paper_readout import backpropagate
from dlsm_live.learning.wiring import paper_liquids
from dlsm_live.model.parts import (
    BANDS,
    SNAPSHOT_SAMPLES,
    WINDOW_SNAPSHOTS,
    Floats,
    FrontEndSpec,
    Integers,
    Model,
    Spec,
    VotingSpec,
)
from dlsm_live.parallel import Progress, in_parallel, quietly
from dlsm_live.scenes.acoustics import Random

CLIP_SAMPLES = WINDOW_SNAPSHOTS * SNAPSHOT_SAMPLES
_PEAK_DECAY_DB_PER_SECOND = 10.0  # the bands are measured against a slowly falling peak
_VOTING = VotingSpec(tie_margin=1.0)
_MOST_CLIPS = 500  # of all classes together: each of up to 2,000 passes visits them all


def cut_clips(sounds: Mapping[str, Sequence[Floats]], rng: Random) -> dict[str, list[Floats]]:
    """Equally many one-second clips per class. Every sound gives one before any gives two."""
    clips = {}
    for label, recordings in sounds.items():
        starts = sorted(
            (start, rng.random(), index)
            for index, samples in enumerate(recordings)
            for start in range(0, len(samples) - SNAPSHOT_SAMPLES + 1, CLIP_SAMPLES)
        )
        clips[label] = [recordings[index][at : at + CLIP_SAMPLES] for at, _, index in starts]
    count = min(max(map(len, clips.values())), max(_MOST_CLIPS // len(clips), 10))
    return {label: [some[n % len(some)] for n in range(count)] for label, some in clips.items()}


def untrained(labels: Sequence[str], recipe: PaperRecipe, rng: Random) -> Model:
    front_end = FrontEndSpec(
        tick_taper=recipe.taper,
        tick_range_db=recipe.input_range_db,
        peak_decay_db_per_second=_PEAK_DECAY_DB_PER_SECOND,
    )
    spec = Spec(tuple(labels), front_end, _VOTING)
    return Model(spec, paper_liquids(rng, recipe), blank_readouts(recipe.liquids, len(labels)))


def inner_activations(model: Model) -> Integers:
    """(liquids, inner neurons): where each read-out's inputs are in a snapshot's state."""
    neurons = np.arange(model.layout.neurons, dtype=np.int32).reshape(model.liquids.leak.shape)
    return model.layout.activations + neurons[:, BANDS:]


def train_paper(
    clips: Mapping[str, Sequence[Floats]],
    recipe: PaperRecipe,
    rng: Random,
    progress: Progress = quietly,
) -> Model:
    model = untrained(list(clips), recipe, rng)
    inputs, seeds = inner_activations(model), rng.spawn(recipe.liquids)

    def listen(clip: Floats) -> Floats:
        stepper = Stepper(model)
        return np.array([stepper.state[inputs] for _ in stepper.snapshots(clip)])

    states = [listen(clip) for some in clips.values() for clip in some]
    classes = np.arange(len(clips), dtype=np.int32).repeat([len(some) for some in clips.values()])

    def fit(liquid: int) -> Network:
        chosen = seeds[liquid].choice(len(states), len(states), replace=recipe.bootstrap)
        patterns = np.concatenate([states[clip][:, liquid] for clip in chosen])
        targets = classes[chosen].repeat([len(states[clip]) for clip in chosen])
        return backpropagate(patterns, targets, len(clips), recipe, seeds[liquid])

    networks = list(in_parallel(fit, range(recipe.liquids), "Fitting", progress))
    ones = np.ones(inputs.shape, np.float32)
    return replace(model, readouts=to_readouts(networks, "sigmoid", inputs, 0 * ones, ones))


def teach_paper(
    loaded: Sequence[LoadedRecording], recipe: PaperRecipe, rng: Random, progress: Progress
) -> Model:
    """Learns all that is not held out."""
    sounds = defaultdict[str, list[Floats]](list)
    for each in sorted(loaded, key=lambda each: each.recording.label):
        sounds[each.recording.label] += (e.samples for e in each.excerpts if not each.is_held(e))
    return train_paper(cut_clips(sounds, rng), recipe, rng, progress)
