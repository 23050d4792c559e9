import os
import re
import signal
import subprocess

import numpy as np
import pytest

from dlsm_live import Classifier, evaluate
from dlsm_live.learning.extending import load_base
from dlsm_live.learning.subset import first_liquids
from dlsm_live.listening.verdict import Verdict
from dlsm_live.model.file import load_model
from dlsm_live.scenes.music import invent_music
from dlsm_live.scenes.synthesis.band import INSTRUMENTS
from tests.helpers import PROGRAM, RATE, ROOT, error_line, run_cli, sound, started, write_audio

LONG = 900  # seconds that a training run may take on a loaded machine


def played(name, seed, takes=1):
    rng = np.random.default_rng(seed)
    samples = np.concatenate(
        [dict(INSTRUMENTS)[name](rng, invent_music(rng)) for _ in range(takes)]
    )
    return 0.5 * samples / abs(samples).max()


def verdict(model, samples):
    heard = Verdict()
    heard.add(Classifier(model).process(samples))
    return heard.label


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """One long take, many clips in mixed formats, and a broken file."""
    root = tmp_path_factory.mktemp("sounds")
    write_audio(root / "cor à pistons/take.flac", played("trumpet", 0, takes=10))
    for index, suffix in enumerate([".wav", ".mp3", ".M4A"] * 4):
        write_audio(root / f"guitar/{index}{suffix}", played("guitar", index))
    (root / "guitar/broken.wav").write_text("not audio")
    return root


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "mine.npz"
    return path, run_cli("train", data, "-o", path, timeout=LONG, check=True)


@pytest.mark.slow
def test_it_learns_new_sounds_and_reports_on_those_held_out(trained):
    path, result = trained
    assert load_model(path).labels == ("cor à pistons", "guitar", "other")
    for name, label in (("trumpet", "cor à pistons"), ("guitar", "guitar")):
        assert [verdict(path, played(name, seed)) for seed in range(50, 60)].count(label) >= 8
    assert "broken.wav: is not an audio file" in result.stderr
    assert "Mean recall" in result.stdout
    assert load_base(str(path)).memory.background.any()
    assert "only long recording, which flatters them: cor à pistons." in result.stdout


@pytest.mark.slow
def test_speech_and_room_noise_are_neither_of_two_instruments(trained, shared):
    path, _ = trained
    assert verdict(path, np.random.default_rng(0).normal(0, 0.01, 3 * RATE)) == "other"
    speech = sorted((shared / "corpus/check/other/alsa").glob("*_*.flac"))
    lines = run_cli("classify", *speech, "--model", path, check=True).stdout.splitlines()
    assert {line.split()[0] for line in lines} == {"other"}


@pytest.mark.slow
def test_the_same_seed_gives_the_same_model_on_any_number_of_cores(data, trained, tmp_path):
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    subprocess.run([*one_core, *PROGRAM, "train", data, "-o", tmp_path / "again.npz"], check=True)
    assert (tmp_path / "again.npz").read_bytes() == trained[0].read_bytes()


def fridge(seconds, hertz, beat):
    time = np.arange(seconds * RATE) / RATE
    drone = sum(0.1 / n * np.sin(2 * np.pi * hertz * n * time) for n in range(1, 7))
    return drone * np.exp(-2.5 * (time % beat))


@pytest.mark.slow
def test_a_false_alarm_stops_on_another_take_and_is_reported_so(tmp_path):
    other_take = [(0.3 * fridge(6, 82.6, 0.85), RATE, "other")]
    assert evaluate(other_take).false_events
    write_audio(tmp_path / "more/other/fridge.wav", fridge(20, 82, 0.8))
    path = tmp_path / "more.npz"
    options = "--extend", "default", "-o", path
    printed = run_cli("train", tmp_path / "more", *options, timeout=LONG, check=True).stdout
    after = evaluate(other_take, path)
    assert (after.false_events, after.presence["bass"].false_rate) == (0, 0)
    assert after.mean_recall > 0.9
    assert [verdict(path, sound(name)) for name in ("flute", "bass")] == ["flute", "bass"]
    assert re.findall(r"^(\w+) +remembered", printed, re.M) == ["bass", "flute", "other"]
    before, now = re.search(r"other +yours, held out +\d+ +(\S+)% +(\S+)%", printed).groups()
    assert float(before) < 50 < 90 < float(now)
    assert re.search(r"[1-9] before, 0 after", printed)


@pytest.mark.slow
def test_an_extension_that_forgets_is_reported_and_not_written(shared, tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "more/other").symlink_to(shared / "corpus/train/flute/iowa")
    path = tmp_path / "more.npz"
    result = run_cli("train", tmp_path / "more", "--extend", "default", "-o", path, timeout=LONG)
    assert (result.returncode, path.exists()) == (1, False)
    assert re.search(r'"flute" from .* --allow-forgetting$', result.stderr.splitlines()[-1])
    assert re.search(r"^flute +remembered", result.stdout, re.M)


@pytest.mark.slow
def test_added_classes_with_one_sound_are_reported_as_not_learnt(tmp_path):
    first_liquids(load_model("default"), 1).save(base := tmp_path / "base.npz")
    for name in ("a", "b", "c"):
        write_audio(tmp_path / f"more/{name}/take.wav", fridge(4, 700, 0.3))
    options = "--extend", base, "-o", tmp_path / "more.npz"
    result = run_cli("train", tmp_path / "more", *options, timeout=LONG)
    assert re.search('Most of "[abc]" was not learnt', result.stdout)


@pytest.mark.slow
def test_a_users_model_learns_a_new_class_and_keeps_the_old(trained, tmp_path):
    write_audio(tmp_path / "more/flute/take.wav", sound("flute", 20))
    path = tmp_path / "more.npz"
    run_cli(
        "train", tmp_path / "more", "--extend", trained[0], "-o", path, timeout=LONG, check=True
    )
    for name, label in (("trumpet", "cor à pistons"), ("guitar", "guitar")):
        assert [verdict(path, played(name, seed)) for seed in range(50, 60)].count(label) >= 8
    a_tone_higher = sound("flute", 3, rate=round(RATE / 1.12))
    assert verdict(path, a_tone_higher) == "flute"


@pytest.mark.slow
def test_the_papers_recipe_trains_from_a_csv(tmp_path):
    for name in ("flute", "bass"):
        write_audio(tmp_path / f"{name}.wav", sound(name, 12))
    (tmp_path / "list.csv").write_text("path;label\nflute.wav;high\nbass.wav;low\n")
    path = tmp_path / "paper.npz"
    run_cli("train", tmp_path / "list.csv", "--recipe", "paper", "-o", path, check=True)
    assert load_model(path).liquids.leak.shape == (10, 320)
    assert [verdict(path, sound(name)) for name in ("flute", "bass")] == ["high", "low"]


@pytest.mark.slow
def test_ctrl_c_leaves_an_existing_model_whole(data, tmp_path):
    path, old = tmp_path / "mine.npz", (ROOT / "models/paper.npz").read_bytes()
    path.write_bytes(old)
    with started([*PROGRAM, "train", data, "-o", path]) as process:
        next(line for line in process.stderr if line.startswith("Listening"))
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, path.read_bytes()) == (130, old)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("second", "options", "cause"),
    [
        (None, [], 'only the class "flute"'),
        ("empty/notes.txt", [], "has no audio files"),
        ("Undecided/a.wav", [], "is reserved"),
        ("bass/a.wav", ["--extend", "paper"], "cannot be extended"),
        ("bass/a.wav", ["-o", "data/flute/a.wav"], "is not a model"),
        ("bass/a.wav", ["-o", "default"], "names a bundled model"),
        ("bass/a.wav", ["-o", "nowhere/model.npz"], "cannot write"),
    ],
)
def test_a_mistake_gets_one_line(second, options, cause, tmp_path):
    write_audio(tmp_path / "data/flute/a.wav", sound("flute"))
    if second:
        (tmp_path / "data" / second).parent.mkdir()
        (tmp_path / "data" / second).touch()
    result = run_cli("train", "data", "-o", "model.npz", *options, cwd=tmp_path)
    assert cause in error_line(result, exit_code=2)
    assert not (tmp_path / "model.npz").exists()
