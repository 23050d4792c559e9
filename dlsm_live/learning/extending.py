"""Which of the sounds that a model rehearses would contradict a class that it is about to learn."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dlsm_live.learning.fitting import Schedule, fit_readouts
from dlsm_live.learning.networks import forward, from_readouts
from dlsm_live.model.parts import STATE_STEPS, Examples, Integers, Model
from dlsm_live.parallel import quietly
from dlsm_live.scenes.acoustics import Random

_PROBE = Schedule(steps=400)


def like_a_new_class(
    rehearsed: Examples,
    origin: Integers,
    known: Examples,
    base: Model,
    labels: Sequence[str],
    rng: Random,
) -> NDArray[np.bool_]:
    """Per rehearsed window: whether most from its source go to a class that the base lacks.

    The judge is one of the base's read-outs, after it has learnt the `known` examples alone.
    """
    old = base.readouts
    one = replace(old, inputs=old.inputs[:1], centre=old.centre[:1], gain=old.gain[:1])
    probe = fit_readouts(known, one, labels, _PROBE, rng, quietly)
    network, doubtful = from_readouts(probe, 0, len(labels)), np.zeros(len(origin), np.bool_)
    for source in np.unique(origin):
        rows = rehearsed.windows[origin == source].T
        states = rehearsed.states[rows][..., probe.inputs[0]] / np.float32(STATE_STEPS)
        heard = (rows >= 0).astype(np.float32)[..., None]
        *_, beliefs = forward(network, (states - probe.centre[0]) * probe.gain[0], heard)
        doubtful[origin == source] = np.mean(beliefs[:, 1].argmax(axis=1) >= len(base.labels)) > 0.5
    return doubtful
