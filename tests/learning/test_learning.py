from collections import defaultdict

import numpy as np
import pytest

from dlsm_live.learning import windows as examples
from dlsm_live.learning.networks import RIVALRY, Network, forward, gradients, new_network
from dlsm_live.learning.recipes.default import invent_rooms
from dlsm_live.model.file import load_model
from dlsm_live.parallel import quietly
from dlsm_live.scenes.acoustics import hiss
from dlsm_live.scenes.staging import Player, regardless


def test_the_gradients_are_the_slopes_of_the_loss():
    rng = np.random.default_rng(0)
    network = Network(*(a + rng.normal(0, 0.1, a.shape) for a in new_network(6, 5, 4, 3, rng)))
    inputs, heard = rng.normal(size=(5, 8, 6)), np.ones((5, 8, 1))
    heard[:2, :3] = 0
    targets, other = rng.integers(-1, 3, (8, 2)), 1

    def loss():
        beliefs = forward(network, inputs, heard)[-1]
        right = np.take_along_axis(beliefs, targets[..., None], 2)[..., 0]
        among_named = (right / (1 - beliefs[..., other]))[(targets >= 0) & (targets != other)]
        return -(np.log(right[targets >= 0]).sum() + RIVALRY * np.log(among_named).sum()) / 8

    layers = gradients(network, inputs, heard, targets, other)
    for weights, slopes in zip(network, layers, strict=True):
        nudge, before = rng.normal(0, 1e-7, weights.shape), loss()
        weights += nudge
        assert loss() - before == pytest.approx(np.sum(slopes * nudge), rel=1e-3)


def test_scenes_run_into_each_other_but_never_across_parts(monkeypatch):
    heard = defaultdict(list)

    def listen(stepper, scene, source, labels, listen=examples.listen):
        heard[stepper].append(source.part)
        return listen(stepper, scene, source, labels)

    monkeypatch.setattr(examples, "listen", listen)
    rng, model = np.random.default_rng(0), load_model("default")
    sources = [Player("other", 1, regardless(hiss), part=part) for part in (0, 1, 2, 0, 1, 2)]
    examples.gather(model, sources, model.labels, invent_rooms(2, rng), 60, rng, quietly)
    assert max(map(len, heard.values())) > 1
    assert {len(set(parts)) for parts in heard.values()} == {1}
