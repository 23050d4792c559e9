import json

import numpy as np
import pytest

from tests.helpers import RATE, error_line, run_cli, sound, write_audio


@pytest.fixture
def data(tmp_path):
    write_audio(tmp_path / "data/Flute/late.wav", np.pad(sound("flute"), (2 * RATE, 0)))
    write_audio(tmp_path / "data/bass/right.flac", sound("bass"))
    write_audio(tmp_path / "data/bass/wrong.flac", sound("flute"))
    write_audio(
        tmp_path / "data/$fan$/hiss.wav", np.random.default_rng(0).normal(0, 0.02, 4 * RATE)
    )
    return tmp_path / "data"


def test_the_figures_count_what_the_daemon_would_publish(data):
    report = json.loads(run_cli("evaluate", data, "--json", check=True).stdout)
    assert report["confusion"]["bass"] == {
        "bass": 16,
        "flute": 16,
        "other": 0,
        "silence": 0,
        "undecided": 0,
    }
    bass, flute, fan = (report["classes"][name] for name in ("bass", "flute", "$fan$"))
    assert (bass["recall"], bass["recordings"], bass["recordings_right"]) == (0.5, 2, 1)
    assert (fan["expected"], fan["recall"]) == ("other", 1)
    assert 0 < flute["delay_seconds"] < 0.6
    assert (report["seconds"], report["false_events"]) == (18, 1)
    assert report["false_events_per_hour"] == 200


def test_a_bad_file_is_named_and_the_rest_are_scored_and_drawn(data, tmp_path):
    (data / "bass/empty.wav").touch()
    result = run_cli("evaluate", data, "--plot", tmp_path / "confusion.png")
    assert "empty.wav: is empty" in error_line(result)
    assert "$fan$ (as other)" in result.stdout
    assert "200.0 an hour" in result.stdout
    assert (tmp_path / "confusion.png").read_bytes().startswith(b"\x89PNG")


def test_a_noisy_pause_is_no_miss_but_playing_below_the_gate_is(tmp_path):
    flute = np.pad(sound("flute"), 4 * RATE)
    noise = np.random.default_rng(0).normal(0, sound("flute").std() / 10, len(flute))
    write_audio(tmp_path / "flute/room.wav", flute + noise)
    write_audio(tmp_path / "bass/faint.wav", sound("bass") * 1e-4 / sound("bass").std())
    classes = json.loads(run_cli("evaluate", tmp_path, "--json", check=True).stdout)["classes"]
    assert classes["flute"]["recall"] > 0.8
    assert classes["flute"]["delay_seconds"] < 0.6
    assert classes["bass"]["recall"] == 0


def test_missing_data_gets_one_line(tmp_path):
    assert "No such file" in error_line(run_cli("evaluate", tmp_path / "nothing"))
