"""The paper's recipe, to the letter: its front end, its liquids and its read-outs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from dlsm_live.engine.stepper import Stepper
from dlsm_live.learning.networks import Network, blank_readouts, to_readouts
from dlsm_live.learning.recipes.paper_readout import backpropagate
from dlsm_live.learning.wiring import LIQUIDS, paper_liquids
from dlsm_live.model.parts import (
    BANDS,
    SNAPSHOT_SAMPLES,
    WINDOW_SNAPSHOTS,
    Floats,
    FrontEndSpec,
    Model,
    Spec,
    VotingSpec,
)
from dlsm_live.parallel import Progress, in_parallel, quietly
from dlsm_live.scenes.acoustics import Random

CLIP_SAMPLES = WINDOW_SNAPSHOTS * SNAPSHOT_SAMPLES
# Each tick's magnitudes, divided by a slowly falling peak.
FRONT_END = FrontEndSpec(tick_taper="none", tick_range_db=0.0, peak_decay_db_per_second=10.0)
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


def _activations(model: Model, clip: Floats) -> Floats:
    stepper, first = Stepper(model), model.layout.activations
    return np.array([stepper.state[first:].copy() for _ in stepper.snapshots(clip)])


def train_paper(
    clips: Mapping[str, Sequence[Floats]],
    rng: Random,
    progress: Progress = quietly,
    *,
    liquids: int = LIQUIDS,
    front_end: FrontEndSpec = FRONT_END,
    bootstrap: bool = False,
) -> Model:
    spec = Spec(tuple(clips), front_end, _VOTING)
    model = Model(spec, paper_liquids(rng, liquids), blank_readouts(liquids, len(clips)))
    states = [_activations(model, clip) for some in clips.values() for clip in some]
    classes = np.arange(len(clips), dtype=np.int32).repeat([len(some) for some in clips.values()])
    inner = np.arange(model.layout.neurons, dtype=np.int32).reshape(liquids, -1)[:, BANDS:]
    seeds = rng.spawn(liquids)

    def fit(liquid: int) -> Network:
        chosen = seeds[liquid].choice(len(states), len(states), replace=bootstrap)
        patterns = np.concatenate([states[clip][:, inner[liquid]] for clip in chosen])
        targets = classes[chosen].repeat([len(states[clip]) for clip in chosen])
        return backpropagate(patterns, targets, len(clips), seeds[liquid])

    networks = list(in_parallel(fit, range(liquids), "Fitting", progress))
    inputs, ones = inner + model.layout.activations, np.ones(inner.shape, np.float32)
    return replace(model, readouts=to_readouts(networks, "sigmoid", inputs, 0 * ones, ones))
