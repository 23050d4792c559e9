import json
import os
import re
import signal
import subprocess

import numpy as np
import pytest

from dlsm_live import Classifier
from dlsm_live.demo import CLIP, DUET, SOLOS
from dlsm_live.stream.messages import decode
from tests.helpers import (
    DEADLINE,
    PROGRAM,
    RATE,
    ROOT,
    error_line,
    read_audio,
    run_cli,
    sound,
    started,
    write_audio,
)


def results(finished):
    return [json.loads(line) for line in finished.stdout.splitlines()]


@pytest.mark.slow
def test_the_same_playing_gets_the_same_label_however_it_was_saved(tmp_path):
    for instrument in SOLOS:
        folder, plain = tmp_path / instrument, sound(instrument)
        for rate in (8_000, 11_025, 16_000, 22_050, 32_000, 44_100, 48_000, 96_000, 192_000):
            write_audio(folder / f"{rate}.wav", sound(instrument, rate=rate), rate)
        for suffix in ("flac", "mp3", "ogg", "m4a", "aiff"):
            write_audio(folder / f"coded.{suffix}", sound(instrument, rate=48_000), 48_000)
        write_audio(folder / "sixth of eight.wav", np.outer(plain, np.arange(8) == 5))
        write_audio(folder / "offset.wav", plain + 0.3)
        write_audio(folder / "late.wav", np.concatenate([np.zeros(300 * RATE), plain]))
        broken = plain.copy()
        broken[5000::9000], broken[7000::9000] = np.nan, np.inf
        write_audio(folder / "not finite.wav", broken, codec="pcm_f32le")
    finished = run_cli("classify", "--json", ".", cwd=tmp_path)
    assert (finished.returncode, finished.stderr) == (0, "")
    labels = {result["file"]: result["label"] for result in results(finished)}
    assert len(labels) == 36
    assert labels == {file: file.split("/")[0] for file in labels}
    assert all(sum(r["scores"].values()) == pytest.approx(1, abs=1e-4) for r in results(finished))


def test_each_sample_format_gets_a_label_or_is_named(shared):
    finished = run_cli("classify", "--json", shared / "formats")
    skipped, *problems = finished.stderr.splitlines()
    assert skipped.endswith("skipped 1 file by extension (.csv)")
    assert len(results(finished)) + len(problems) == 54
    assert len([line for line in problems if "too short" not in line]) == 3
    assert finished.stderr.count("RIFX") == 3


def test_bad_files_are_named_and_do_not_stop_the_rest(tmp_path):
    write_audio(tmp_path / "Flûte.WAV", sound("flute"))
    write_audio(tmp_path / "z quiet.flac", np.zeros(RATE))
    write_audio(tmp_path / "short.wav", sound("bass", 0.05))
    write_audio(tmp_path / "header.wav", [])
    os.truncate(write_audio(tmp_path / "cut.wav", sound("bass")), 100_000)
    for name in ("empty.wav", ".DS_Store", "._x.wav", "notes.txt"):
        (tmp_path / name).touch()
    (tmp_path / "bare").mkdir()
    finished = run_cli("classify", "--json", "absent.wav", "bare", ".", cwd=tmp_path)
    assert finished.returncode == 1
    assert [(result["file"], result["label"]) for result in results(finished)] == [
        ("Flûte.WAV", "flute"),
        ("cut.wav", "bass"),
        ("z quiet.flac", "silence"),
    ]
    causes = [
        "bare: there are no audio",
        ".: skipped 1 file",
        "absent.wav: No such file",
        "cut.wav: is cut off",
    ]
    causes += ["empty.wav: is empty", "header.wav: is empty", "short.wav: is too short"]
    for cause, line in zip(causes, finished.stderr.splitlines(), strict=True):
        assert cause in line


@pytest.mark.parametrize("options", [[], ["--json"], ["--timeline"]])
def test_odd_file_names_stay_text(tmp_path, options):
    path = write_audio(tmp_path / "a.wav", sound("flute", 1))
    path.rename(tmp_path / os.fsdecode(b"\x1b[2J\xc2\x9b\xff\n.wav"))
    finished = run_cli("classify", *options, tmp_path)
    assert finished.returncode == 0
    assert finished.stdout
    assert all(line.isprintable() and "[2J" in line for line in finished.stdout.split("\n")[:-1])


@pytest.mark.slow
def test_hundreds_of_files_get_the_answers_of_a_few_in_order(tmp_path):
    few = [write_audio(tmp_path / f"{name}.wav", sound(name, 0.3)) for name in SOLOS]
    few.append(tmp_path / "absent.wav")
    alone, many = (run_cli("classify", "--json", *few * times) for times in (1, 70))
    assert len(results(alone)) == 2
    assert (many.returncode, many.stdout, many.stderr) == (1, alone.stdout * 70, alone.stderr * 70)


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
@pytest.mark.slow
def test_no_worker_outlives_the_command(tmp_path, stop, code):
    write_audio(tmp_path / "a.wav", sound("flute", 0.3))
    with started([*PROGRAM, "classify", *["a.wav"] * 20_000], cwd=tmp_path) as program:
        assert all(program.stdout.readline() for _ in range(3))
        program.send_signal(stop)
        _, errors = program.communicate(timeout=DEADLINE)  # A worker would hold the pipes open.
    assert (program.returncode, errors.strip()) == (code, "")


def test_the_timeline_is_what_the_classifier_gives_also_from_a_pipe():
    with CLIP.open("rb") as clip, started(["cat"], stdin=clip) as cat:
        finished = run_cli("classify", "--timeline", "--model", "paper", "-", stdin=cat.stdout)
    printed = [decode(b" " + line.encode()) for line in finished.stdout.splitlines()]
    classifier = Classifier("paper", source="-", run=printed[0].run, start_time=0)
    assert printed == classifier.process(read_audio(CLIP)) + classifier.flush()


def passages(track):
    rows = (line.split("\t") for line in track.read_text().splitlines())
    return [(label, (float(start), float(end))) for start, end, label in rows]


def test_the_solos_and_the_duet_get_their_seconds_their_labels_and_a_picture(tmp_path):
    track, picture = tmp_path / "labels.txt", tmp_path / "picture.svg"
    finished = run_cli("classify", CLIP, "--json", "--labels", track, "--plot", picture, check=True)
    found = passages(track)
    assert found[:2] + sorted(found[2:]) == [
        (label, pytest.approx(span, abs=0.7))
        for label, span in [*SOLOS.items(), ("bass", DUET), ("flute", DUET)]
    ]
    assert results(finished)[0]["seconds"] == pytest.approx({"bass": 9.5, "flute": 9.5}, abs=1.2)
    assert all(word in picture.read_text() for word in ("spectrum", "spikes", "votes", "presence"))


@pytest.mark.parametrize(("name", "within"), [("default", 0.5), ("paper", 1.0)])
def test_the_label_track_of_a_format_1_model_lines_up_too(tmp_path, name, within):
    """`paper` has no `other`, and calls the flute's last echo bass."""
    solos = write_audio(tmp_path / "solos.wav", read_audio(CLIP)[: int(DUET[0] * RATE)])
    model, track = ROOT / "tests" / "released" / f"{name}.npz", tmp_path / "labels.txt"
    run_cli("classify", solos, "--model", model, "--labels", track, check=True)
    assert passages(track) == [(label, pytest.approx(s, abs=within)) for label, s in SOLOS.items()]


def test_the_line_names_the_players_only_if_there_are_several(tmp_path):
    solo = write_audio(tmp_path / "solo.wav", sound("flute"))
    alone, together = run_cli("classify", solo, CLIP, check=True).stdout.splitlines()
    assert alone.endswith("solo.wav")
    assert re.search(r"flac  \((flute|bass) [\d.]+ s, (flute|bass) [\d.]+ s\)$", together)


def test_a_daemons_settings_give_the_model_gate_and_events_and_flags_win(tmp_path):
    def classify(*flags):
        return run_cli("classify", CLIP, "--json", "--config", config, *flags)

    (config := tmp_path / "settings.toml").write_text(
        'model = "instruments"\ngate_db = 0\ndevice = "USB"\nkey = "absent"\nraw = "s16le"\n'
        "[events.bass]\nenabled = false\n"
    )
    (gated,) = results(classify())
    assert (gated["label"], len(gated["seconds"])) == ("silence", 16)
    (heard,) = results(classify("--model", "default", "--gate-db", "-70"))
    assert heard["seconds"] == {"bass": 0, "flute": pytest.approx(9.5, abs=1.2)}
    config.write_text("[events.kazoo]\nstart = 0.5\n")
    assert "settings.toml: the model has no events of 'kazoo'" in error_line(classify(), 2)


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ([CLIP, CLIP, "--plot", "a.png"], 2, "one audio file"),
        ([CLIP, "--labels", "take.wav"], 2, "must end in .txt"),
        ([CLIP, "--plot", "take.wav"], 2, "must end in one of .png"),
        ([CLIP, "--plot", "absent/a.png"], 1, "cannot write absent/a.png"),
        ([CLIP, "--raw", "s16le"], 2, "give --sample-rate"),
        ([CLIP, "--raw", "S24_LE", "--sample-rate", 8000], 2, "must be one of s16le"),
        ([CLIP, "--channels", 2], 2, "give --raw"),
        ([CLIP, "--config", "absent.toml"], 2, "cannot read the settings"),
        ([CLIP, "--gate-db", "loud"], 2, "--gate-db must be"),
        ([CLIP, "--model", CLIP], 1, "not a dlsm-live model"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(tmp_path, arguments, code, words):
    assert words in error_line(run_cli("classify", *arguments, cwd=tmp_path), code)
    assert not list(tmp_path.iterdir())


def test_the_awkward_cases_get_their_right_labels(shared):
    cases = shared / "cases"
    named = {"opposite-phase.flac": "flute", "second-track.mp4": "bass"}
    named |= {"header-too-short.wav": "bass", "camera": "flute"}
    with started(["cat", cases / "index-at-end.m4a"]) as cat:
        finished = run_cli("classify", "--json", *named, "-", cwd=cases, stdin=cat.stdout)
    assert (finished.returncode, finished.stderr) == (0, "")
    assert [r["label"] for r in results(finished)] == [*named.values(), *["flute"] * 4]
    joined = results(run_cli("classify", "--timeline", cases / "rate-changes.mp3", check=True))
    assert [m["label"] for m in joined if m.get("state") == "start"] == ["flute", "bass"]


def test_raw_samples_are_read_from_a_folder_and_a_pipe(tmp_path):
    stereo = np.outer(sound("flute", rate=16_000), [0, 32767])
    stereo.astype("<i2").tofile(tmp_path / "take.pcm")
    options = ("--json", "--raw", "S16_LE", "--sample-rate", 16_000, "--channels", 2)
    with started(["cat", tmp_path / "take.pcm"]) as cat:
        finished = run_cli("classify", *options, tmp_path, "-", stdin=cat.stdout, check=True)
    assert [result["label"] for result in results(finished)] == ["flute", "flute"]


@pytest.mark.parametrize(
    ("option", "name", "text"),
    [
        ("--labels", "notes.txt", "Tune the E string.\n"),
        ("--labels", "notes.txt", "0.500\t1.000\tflute\nThat was the best take.\n"),
        ("--labels", "table.txt", "0.5\t1.0\t2.5\t3.5\n"),
        ("--plot", "thesis.pdf", "%PDF-1.5"),
    ],
)
def test_another_kind_of_file_is_never_overwritten(tmp_path, option, name, text):
    (path := tmp_path / name).write_text(text)
    assert "choose another name" in error_line(run_cli("classify", CLIP, option, path), 2)
    assert path.read_text() == text


def test_a_label_track_is_replaced(tmp_path):
    (track := tmp_path / "labels.txt").write_bytes(b"0.500000\t1.000000\tan oboe\r\n")
    run_cli("classify", CLIP, "--labels", track, check=True)
    assert "flute" in track.read_text()
    assert "oboe" not in track.read_text()


@pytest.mark.slow
def test_three_hours_take_no_more_memory_than_a_minute(tmp_path):
    def peak_megabytes(minutes):
        path = write_audio(tmp_path / "a.wav", sound("flute", 60, 8000), 8000, "pcm_u8", minutes)
        # Through a small parent, since a child's peak starts at its parent's.
        script = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        words = subprocess.check_output(
            [PROGRAM[0], "-c", script, *PROGRAM, "classify", path]
        ).split()
        path.unlink()
        assert words[0] == b"flute"
        return int(words[-1]) / 1024

    peak_megabytes(1)  # Compiling the kernels takes more than either.
    assert peak_megabytes(180) < peak_megabytes(1) + 10
