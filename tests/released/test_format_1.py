"""Models that 0.1.0 wrote still open, give the results that they gave, and can be extended."""

import json
from pathlib import Path

import numpy as np
import pytest

from dlsm_live import Classifier
from dlsm_live.engine.stepper import Stepper
from dlsm_live.model.file import load_model
from dlsm_live.stream.messages import to_json
from tests.helpers import run_cli, write_audio
from tests.released.sweep import sweep

HERE = Path(__file__).parent
CLIP = np.load(HERE / "clip.npz")["samples"] / np.float32(32768)
each_recipe = pytest.mark.parametrize("recipe", ["default", "paper"])


def heard_by(model):
    classifier = Classifier(model, source="clip", run="0", start_time=0.0)
    return [json.loads(to_json(m)) for m in classifier.process(CLIP) + classifier.flush()]


def released_messages(recipe):
    return list(map(json.loads, (HERE / f"{recipe}-messages.jsonl").read_text().splitlines()))


def changed_channels(model, samples, released_file):
    released = np.load(HERE / released_file)["channels"]
    stepper = Stepper(load_model(model))
    channels = [stepper.state[: released.shape[1]].copy() for _ in stepper.snapshots(samples)]
    # Another processor rounds otherwise, and may settle a near tie the other way in one frame.
    changed_snapshots = np.sum(abs(channels - released) > 0.004, axis=0)
    return np.flatnonzero(changed_snapshots > 2).tolist()


@each_recipe
def test_channels_keep_their_meaning(recipe):
    model = HERE / f"{recipe}.npz"
    assert changed_channels(model, CLIP, f"{recipe}-channels.npz") == []
    assert changed_channels(model, sweep(), f"{recipe}-sweep-channels.npz") == []


@each_recipe
def test_messages_keep_their_fields_and_values(recipe):
    for now, then in zip(heard_by(HERE / f"{recipe}.npz"), released_messages(recipe), strict=True):
        assert now.get("scores") == pytest.approx(then.pop("scores", None), abs=0.002)
        if "duration" in then:  # 0.1.0 went on counting while a window still held the sound
            assert 0 <= then.pop("duration") - now["duration"] < 0.4
        assert {field: now[field] for field in then} == then


@pytest.mark.slow
def test_it_can_be_extended(tmp_path):
    time = np.arange(8 * 22_050) / 22_050
    siren = 0.2 * np.sign(np.sin(2 * np.pi * 900 * time + 60 * np.sin(2 * np.pi * 3 * time)))
    write_audio(tmp_path / "sounds/siren/take.wav", siren)
    more = tmp_path / "more.npz"
    result = run_cli("train", tmp_path / "sounds", "--extend", HERE / "default.npz", "-o", more)
    assert result.returncode == 0, result.stderr

    assert Classifier(more).process(siren[:44_100])[-1].label == "siren"
    now, then = (
        [message["label"] for message in messages if message["topic"] == "window"]
        for messages in (heard_by(more), released_messages("default"))
    )
    assert np.mean(np.array(now) == then) >= 0.85
    # What it remembers of its old classes is in terms of the old channels.
    assert changed_channels(more, sweep(), "default-sweep-channels.npz") == []
