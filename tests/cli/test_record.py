import signal
import time

import numpy as np
import pytest

from dlsm_live.audio.take import Take
from tests.helpers import (
    DEADLINE,
    PROGRAM,
    RATE,
    error_line,
    read_audio,
    run_cli,
    sound,
    started,
    wait_until,
)
from tests.tools.sound_servers import virtual_mic


def test_it_records_one_channel_exactly_for_the_seconds_asked(tmp_path):
    ramp = np.arange(60 * RATE) / 2**23 + 0.25
    options = ("--seconds", 1.5, "--channel", 2)
    with virtual_mic(channels=2) as mic, mic.playing(np.column_stack([1 + 0 * ramp, ramp])):
        result = run_cli("record", tmp_path, "flûte à bec", *options, env=mic.env, check=True)
    (path,) = (tmp_path / "flûte à bec").iterdir()
    assert result.stdout == f"{path}\n"
    recorded = read_audio(path)[:, 0]
    assert len(recorded) == 1.5 * RATE
    assert set(np.diff(recorded[-RATE // 2 :]) * 2**23) == {1}
    assert "clipping" not in result.stderr
    assert "silent" not in result.stderr


def test_a_balanced_pair_is_recorded_at_its_level(tmp_path):
    note = 0.5 * np.sin(2 * np.pi * 441 * np.arange(60 * RATE) / RATE)
    with virtual_mic(channels=2) as mic, mic.playing(np.outer(note, [1, -1])):
        result = run_cli("record", tmp_path, "flute", "--seconds", 1, env=mic.env, check=True)
    recorded = read_audio(result.stdout.strip())
    assert recorded[RATE // 2 :].std() == pytest.approx(note.std(), rel=0.05)


@pytest.mark.parametrize(("gain", "warning"), [(0, "silent"), (100, "clipping")])
@pytest.mark.slow
def test_it_warns_once(tmp_path, gain, warning):
    with virtual_mic() as mic, mic.playing(np.clip(gain * sound("bass", 60), -1, 1)):
        result = run_cli("record", tmp_path, "bass", "--seconds", 1, env=mic.env, check=True)
    assert result.stderr.count(warning) == 1


@pytest.mark.parametrize(("ending", "code"), [("Ctrl-C", 0), ("crash", -9), ("device lost", 1)])
@pytest.mark.slow
def test_it_keeps_what_it_has(tmp_path, ending, code):
    with (
        virtual_mic() as mic,
        mic.playing(sound("flute", 60)),
        started([*PROGRAM, "record", tmp_path, "flute"], env=mic.env) as process,
    ):
        (path,) = wait_until(lambda: list(tmp_path.glob("flute/*.wav")))
        wait_until(lambda: path.stat().st_size > 3 * RATE)
        if ending == "device lost":
            mic.signal(signal.SIGKILL)
        else:
            process.send_signal(signal.SIGINT if ending == "Ctrl-C" else signal.SIGKILL)
        assert process.wait(DEADLINE) == code
    recorded = read_audio(path)
    assert len(recorded) > 0.9 * RATE
    assert np.abs(recorded).max() > 0.01


def test_takes_in_the_same_second_never_overwrite(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "strftime", lambda _: "noon")
    for level in (0.25, 0.5, 2.0):
        take = Take(tmp_path, RATE)
        take.add(np.full(100, level, np.float32))
        take.close()
    levels = sorted(read_audio(path).mean() for path in tmp_path.iterdir())
    assert levels == pytest.approx([0.25, 0.5, 1.0])


@pytest.mark.parametrize(
    "arguments",
    [["Silence"], ["../up"], [""], ["x", "--seconds", "nan"], ["x", "--channel", "each"]],
)
def test_a_mistake_gets_one_line_and_makes_nothing(tmp_path, arguments):
    assert error_line(run_cli("record", tmp_path / "data", *arguments), 2)
    assert not list(tmp_path.iterdir())


def test_an_unknown_device_is_named(tmp_path):
    with virtual_mic() as mic:
        result = run_cli("record", tmp_path, "x", "--device", "theremin", env=mic.env)
    assert "no input device matches 'theremin'" in error_line(result)
    assert not list(tmp_path.iterdir())
