from dataclasses import replace

import numpy as np
import pytest

from dlsm_live import Classifier
from dlsm_live.engine.kernels.fft import plan_transform, power_spectrum
from dlsm_live.engine.kernels.jit import entry_point
from dlsm_live.engine.stepper import Stepper
from dlsm_live.learning.networks import forward, from_readouts
from dlsm_live.learning.recipe import PaperRecipe
from dlsm_live.learning.wiring import paper_liquids
from dlsm_live.model.file import load_model
from dlsm_live.model.parts import RATE, SNAPSHOT_SAMPLES
from tests import reference
from tests.helpers import ROOT, sound

RELEASED = ROOT / "tests/released/default.npz"
MUSIC = np.concatenate([sound("flute", 1.5), sound("bass", 1.5)])
MUSIC += np.random.default_rng(0).normal(0, 0.003, len(MUSIC)).astype(np.float32)


def tick_by_tick(model, samples):
    stepper = Stepper(model, record=True)
    heard = [(stepper.inputs.copy(), stepper.spikes) for _ in stepper.snapshots(samples)]
    channels, spikes = map(np.concatenate, zip(*heard, strict=True))
    return channels, list(map(np.flatnonzero, spikes))


def model_named(name):
    if name == "default":
        return load_model(RELEASED)
    if name != "strong paper":
        return load_model(name)
    return replace(
        load_model("paper"),
        liquids=paper_liquids(np.random.default_rng(1), PaperRecipe(weight=0.6)),
    )


@pytest.mark.parametrize("name", ["paper", "strong paper", "default"])
def test_the_liquids_match_spike_for_spike(name):
    model = model_named(name)
    channels, spikes = tick_by_tick(model, np.tile(MUSIC, 3))
    expected = [np.flatnonzero(s) for s, _ in reference.run_liquids(model.liquids, channels)]
    assert [each.tolist() for each in spikes] == [each.tolist() for each in expected]
    place = np.concatenate(spikes) % model.liquids.leak.shape[1]
    assert np.sum(place >= 64) >= 5000  # The inner neurons fire too.


def test_the_papers_bands_match():
    channels, _ = tick_by_tick(load_model("paper"), MUSIC)
    np.testing.assert_allclose(channels, reference.paper_bands(MUSIC)[: len(channels)], atol=1e-4)


def test_the_papers_votes_match():
    model, music = load_model("paper"), MUSIC[::-1].copy()
    channels, _ = tick_by_tick(model, music)
    activations = [a for _, a in reference.run_liquids(model.liquids, channels)][33::34]
    states = np.pad(activations, ((0, 0), (model.layout.activations, 0)))
    beliefs = np.array([reference.paper_beliefs(model.readouts, state) for state in states])
    choices = beliefs.argmax(axis=2)

    messages = Classifier(model).process(music)
    snapshots = [message for message in messages if message.topic == "snapshot"]
    assert [m.label for m in snapshots] == [reference.majority(c, model.labels) for c in choices]
    scores = [list(message.scores.values()) for message in snapshots]
    np.testing.assert_allclose(scores, beliefs.mean(axis=1), atol=1e-4)
    by_liquid = [choices[at : at + 5].sum(axis=0) // 3 for at in range(len(choices) - 4)]
    windows = [message.label for message in messages if message.topic == "window"]
    assert windows == [reference.majority(each, model.labels) for each in by_liquid]
    assert {"bass", "flute"} <= set(windows)


def test_the_read_outs_match_the_networks_that_were_trained():
    model = load_model(RELEASED)
    stepper, readouts = Stepper(model), model.readouts
    noisy = MUSIC[RATE : RATE + 5 * SNAPSHOT_SAMPLES]
    states = np.array([stepper.state.copy() for _ in stepper.snapshots(noisy)])
    for liquid, inputs in enumerate(readouts.inputs):
        seen = (states[:, None, inputs] - readouts.centre[liquid]) * readouts.gain[liquid]
        beliefs = forward(from_readouts(readouts)[liquid], seen, np.ones((5, 1, 1)), 3).beliefs
        np.testing.assert_allclose(
            stepper.ballot.beliefs[[0, 5], liquid], beliefs[..., 0], atol=1e-4
        )


@entry_point
def transformed(transform, samples):
    power_spectrum(transform, samples, len(samples))


@pytest.mark.parametrize("size", [128, 1024, 2048, 4096, 8192])
def test_the_fft_matches_numpys(size):
    samples = np.random.default_rng(size).standard_normal(size + 7).astype(np.float32)
    transform, taper = plan_transform(size, hann=True), np.hanning(size + 1)[:-1]
    transformed(transform, samples)
    expected = abs(np.fft.rfft(samples[-size:] * taper)[1:] * 2 / taper.sum()) ** 2
    np.testing.assert_allclose(transform.power, expected, rtol=1e-3, atol=1e-7)
