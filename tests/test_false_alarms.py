"""Sounds that must start no event. They are made here, apart from the training's synthesisers."""

import itertools
import json
import subprocess

import numpy as np
import pytest

from dlsm_live import Classifier
from dlsm_live.model.file import load_model
from tests.helpers import RATE, read_audio, run_cli

MODEL = load_model("default")
TIME = np.arange(5 * RATE) / RATE
HISS = np.random.default_rng(0).standard_normal(len(TIME))
HARMONICS = {
    "sine": [1],
    "hum": [1, 0.5, 0.3, 0.1, 0.05],
    "sawtooth": 1 / np.arange(1, 60),
    "square": np.arange(1, 60) % 2 / np.arange(1, 60),
    "triangle": np.arange(1, 20) % 2 / np.arange(1, 20) ** 2,
    "buzz": np.ones(40),
}


def tone(hertz, shape):
    partials = enumerate(HARMONICS[shape], 1)
    return sum(a * np.sin(2 * np.pi * n * hertz * TIME) for n, a in partials if n * hertz < 10_000)


def events(samples, noise=0.0):
    messages = Classifier(MODEL).process(
        0.05 * (samples / samples.std() + noise * HISS[0 : len(samples)])
    )
    return [message.label for message in messages if message.topic == "event"]


@pytest.mark.parametrize("slope", [0, 0.5, 1])
def test_hiss(slope):
    spectrum = np.fft.rfft(HISS)
    assert events(np.fft.irfft(spectrum / np.arange(1, len(spectrum) + 1) ** slope)) == []


@pytest.mark.parametrize("hertz", [50, 60, 100, 120])
def test_mains_hum_and_buzz(hertz):
    cases = itertools.product(HARMONICS, (0, 0.01, 0.2))
    assert [(shape, noise) for shape, noise in cases if events(tone(hertz, shape), noise)] == []


@pytest.mark.parametrize("hertz", [262, 440, 523, 800, 1000, 2000, 3100])
@pytest.mark.slow
def test_beeps(hertz):
    gates = {"held": 1, **{period: TIME % period < period / 2 for period in (0.2, 0.5, 1, 2)}}
    cases = itertools.product(("sine", "square", "triangle", "sawtooth"), gates, (0, 0.01, 0.1))
    assert [c for c in cases if events(tone(hertz, c[0]) * gates[c[1]], c[2])] == []


@pytest.mark.parametrize("voice", ["en", "en+f3", "de+m3", "fr+f1"])
def test_synthetic_speech(voice, tmp_path):
    words = "Please move the blue van, as nobody knows where all our long wooden ladders are now."
    try:
        subprocess.run(["espeak-ng", "-v", voice, "-w", tmp_path / "said.wav", words], check=True)
    except FileNotFoundError:
        pytest.skip("needs espeak-ng")
    assert events(read_audio(tmp_path / "said.wav")[: len(TIME), 0]) == []


@pytest.mark.parametrize("hertz", [1400, 2000, 2900])
@pytest.mark.parametrize(("pace", "depth"), [(0.4, 0.02), (3, 0.01), (11, 0.015)])
def test_a_wavering_whistle(hertz, pace, depth):
    phase = 2 * np.pi * np.cumsum(hertz * (1 + depth * np.sin(2 * np.pi * pace * TIME))) / RATE
    assert events(np.sin(phase) + 0.03 * np.sin(2 * phase), 0.1) == []


def test_a_kettle(shared):
    result = run_cli("classify", "--timeline", shared / "cases/kettle.wav", check=True)
    messages = list(map(json.loads, result.stdout.splitlines()))
    assert {message["topic"] for message in messages} == {"snapshot", "window"}
    assert {m["label"] for m in messages if m["topic"] == "window"} == {"other"}
