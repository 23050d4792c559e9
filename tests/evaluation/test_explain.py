"""Synthesised classes that differ in one known cue."""

import json

import numpy as np
import pytest

from dlsm_live import DlsmError, Recipe, explain, train
from dlsm_live.evaluation.removal import PARTS, without_each_part
from tests.helpers import RATE, run_cli, sound, write_audio

SECONDS = np.arange(2 * RATE) / RATE


def tone(hz, harmonics, seconds=SECONDS):
    return sum(0.2 * np.sin(2 * np.pi * hz * n * seconds) / n for n in harmonics)


def hiss(rng, low, high, length=2 * RATE):
    hz = np.fft.rfftfreq(length, 1 / RATE)
    return np.fft.irfft(
        np.fft.rfft(rng.normal(0, 0.1, length)) * ((low < hz) & (hz < high)), length
    )


def without(samples):
    return dict(zip(PARTS, without_each_part(np.float32(samples)), strict=True))


@pytest.mark.parametrize("hz", [41.2, 220, 1318.5])
@pytest.mark.parametrize(
    ("part", "left"),
    [("fundamental", [2, 3, 4, 5]), ("even harmonics", [1, 3, 5]), ("odd overtones", [1, 2, 4])],
)
def test_only_the_named_harmonics_go(hz, part, left):
    error = without(tone(hz, range(1, 6)))[part] - tone(hz, left)
    assert error[RATE // 4 : -RATE // 4].std() < 0.002


def test_a_band_goes_and_noise_has_no_harmonics_to_lose():
    rng = np.random.default_rng(0)
    low, high = hiss(rng, 20, 1900), hiss(rng, 2100, 3900)
    rest = without(low + high)
    assert (rest["2000-4000 Hz"] - low).std() < 0.002
    assert (rest["even harmonics"] - low - high).std() < 0.002


def test_attack_and_sustain_part_each_note():
    notes = np.concatenate([tone(hz, range(1, 6), SECONDS[: RATE // 2]) for hz in (196, 262, 330)])
    rest = without(notes)
    assert rest["attack"] + rest["sustain"] == pytest.approx(notes, abs=1e-6)
    assert abs(rest["attack"].reshape(3, -1)[:, : RATE // 25]).max() == 0
    assert abs(rest["sustain"].reshape(3, -1)[:, RATE // 6 : RATE // 3]).max() == 0


def band(rng, cue):
    return tone(rng.uniform(200, 400), range(1, 5)) + cue * hiss(rng, 2300, 3700)


def even_harmonics(rng, cue):
    return tone(rng.uniform(700, 780), range(1, 8, 1 if cue else 2))


@pytest.mark.parametrize(
    ("play", "part"), [(band, "2000-4000 Hz"), (even_harmonics, "even harmonics")]
)
def test_every_liquid_is_found_to_rest_on_the_cue(play, part):
    rng = np.random.default_rng(0)
    data = [(play(rng, cue), RATE, "with" if cue else "without") for cue in (0, 1) * 9]
    model = train(data[:14], Recipe.named("paper").replace(liquids=3))
    found = explain(data[14:], model).classes
    for each in (found["with"], *found["with"].liquids):
        assert (each.belief > 0.8, each.strongest, each.drops[part] > 0.5) == (True, part, True)
    assert abs(found["without"].drops[part]) < 0.1


@pytest.mark.slow
def test_a_class_that_differs_only_in_its_attack_is_found_to_rest_on_it():
    rng = np.random.default_rng(0)

    def notes(struck):
        seconds = SECONDS[: int(rng.uniform(0.35, 0.45) * RATE)]
        shape = np.clip(seconds / 0.1, 0, 1) * np.clip((seconds[-1] - 0.05 - seconds) / 0.05, 0, 1)
        knock = 3 * struck * hiss(rng, 100, 8000, len(seconds)) * np.exp(-seconds / 0.012)
        return tone(rng.uniform(200, 600), range(1, 9), seconds) * shape + knock

    data = [
        (np.concatenate([notes(struck) for _ in range(10)]), RATE, label)
        for struck, label in [(True, "struck"), (False, "swelled")] * 5
    ]
    found = explain(data[8:], train(data[:8], Recipe(liquids=2))).classes["struck"]
    assert found.strongest == "attack"
    assert found.drops["attack"] > found.drops["sustain"] + 0.3


def test_a_class_without_a_right_answer_is_refused():
    with pytest.raises(DlsmError, match='no right answer for "horn"'):
        explain([(tone(200, [1]), RATE, "horn")], "paper")


@pytest.mark.slow
def test_the_command_prints_and_draws_each_class_and_liquid(tmp_path):
    for name, label in (("flute", "flute"), ("bass", "$x$")):
        write_audio(tmp_path / f"data/{label}/a.wav", sound(name, 2))
    text = run_cli("explain", tmp_path / "data", "--plot", tmp_path / "map.png", check=True).stdout
    assert all(text.count(f"\n{part}") == 2 for part in PARTS)
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    found = json.loads(run_cli("explain", tmp_path / "data", "--json", check=True).stdout)
    assert [list(each["drops"]) for each in found["classes"]["flute"]["liquids"]] == [[*PARTS]] * 10
