"""Sound into a real microphone, labels out of a plain SUB socket."""

import signal
import subprocess
import time

import numpy as np
import pytest

from dlsm_live import Classifier
from tests.helpers import RATE, error_line, read_audio, run_cli, sound, write_audio
from tests.tools.daemons import daemon
from tests.tools.sound_servers import jack_playing, jack_server, virtual_mic

PASSAGES = [("flute", 4.5), ("silence", 3.0), ("bass", 4.5), ("silence", 3.0)]


def performance(rate):
    parts = [
        np.zeros(round(seconds * rate)) if label == "silence" else sound(label, seconds, rate)
        for label, seconds in PASSAGES
    ]
    return np.concatenate(parts).astype(np.float32)


def from_file(samples, rate):
    classifier = Classifier(sample_rate=rate)
    return classifier.process(samples) + classifier.flush()


@pytest.mark.parametrize(("rate", "channels"), [(22_050, 1), (48_000, 2)])
@pytest.mark.slow
def test_a_flute_then_a_bass_through_pulseaudio(rate, channels):
    played = performance(rate)
    # On a stereo interface the instrument is on input 2 alone.
    inputs = np.column_stack([0 * played] * (channels - 1) + [played])
    with virtual_mic(rate, channels) as mic, daemon(env=mic.env) as live:
        live.until("window", label="silence")
        mic.play(inputs)
        live.stop()
    onset = next(m for m in live.seen("snapshot") if m["label"] != "silence")["offset"] - 0.1
    start = onset
    for label, seconds in PASSAGES:
        steady = (
            m for m in live.seen("window") if start + 1.3 < m["offset"] < start + seconds - 0.2
        )
        labels = [m["label"] for m in steady]
        assert len(labels) >= 5
        assert labels.count(label) >= (1 if label == "silence" else 0.9) * len(labels), labels
        start += seconds
    events = [(m.label, m.state) for m in from_file(inputs, rate) if m.topic == "event"]
    assert [(m["label"], m["state"]) for m in live.seen("event")] == events
    assert [label for label, _ in events] == ["flute", "flute", "bass", "bass"]
    assert live.seen("snapshot")[0]["seq"] == 0
    if channels == 2:
        levels = live.seen("status", active="flute")[1]["levels_db"]
        assert levels[0] == -120 < -50 < levels[1]


@pytest.mark.parametrize("rate", [44_100, 48_000])
@pytest.mark.slow
def test_a_device_that_refuses_every_rate_but_its_own(tmp_path, rate):
    np.save(tmp_path / "bass.npy", np.column_stack([sound("bass", 8, rate)] * 2))
    with jack_server(tmp_path, rate) as env, jack_playing(env, tmp_path / "bass.npy", rate):
        with daemon("--device", "PortAudio", "--sample-rate", RATE, env=env) as refused:
            assert f"try its own sample rate, {rate}" in refused.until("status")["reason"]
            refused.stop()
        with daemon("--device", "PortAudio", env=env) as live:
            live.until("event", label="bass")
            # Too short for a stall, but long enough that JACK gives up on a period.
            live.process.send_signal(signal.SIGSTOP)
            time.sleep(0.2)
            live.process.send_signal(signal.SIGCONT)
            lost = live.until("status", lambda m: m["lost"]["device_overflows"])["lost"]
            assert lost["ring_overrun_samples"] == 0
            live.stop()


@pytest.mark.slow
def test_each_channel_is_a_source_of_its_own():
    duet = np.column_stack([sound("flute", 60), sound("bass", 60)])
    arguments = ("--channel", "each", "--name", "desk")
    with virtual_mic(channels=2) as mic, daemon(*arguments, env=mic.env) as live:
        live.until("status", source="desk/2", state="no_signal")
        with mic.playing(duet):
            live.until("status", source="desk/1", active="flute")
            live.until("status", source="desk/2", active="bass")
        with mic.playing(duet * [1, 0]):
            live.until("status", source="desk/2", state="no_signal")
            assert live.until("status", source="desk/1")["state"] == "listening"
        live.stop()
    heard = {(m["source"], m["label"]) for m in live.seen("event")}
    assert heard == {("desk/1", "flute"), ("desk/2", "bass")}


def test_zeros_are_no_signal_but_a_quiet_room_is_not(mic):
    room = np.random.default_rng(0).normal(0, 2e-5, 60 * RATE)
    with daemon(env=mic.env) as live:
        for _ in range(2):
            assert "muted" in live.until("status", state="no_signal")["reason"]
            with mic.playing(room):
                quiet = live.until("status", lambda m: m["levels_db"][0] > -97, state="listening")
        assert "below the gate" in quiet["reason"]
        assert quiet["levels_db"][0] < quiet["gate_db"]
        live.stop()
        assert sum("no signal" in line for line in live.log) == 1
    assert not live.seen("event")


@pytest.mark.parametrize("piped", [False, True])
def test_a_replay_gives_the_very_messages_of_the_file_path(tmp_path, piped):
    samples = performance(44_100) if piped else sound("bass", 3, 44_100)
    path = write_audio(tmp_path / "take.wav", np.column_stack([samples, -samples / 4]), 44_100)
    stdin = subprocess.PIPE if piped else None
    with daemon("--input", "-" if piped else path, "--wait-for-subscriber", stdin=stdin) as live:
        if piped:
            live.process.stdin.buffer.write(path.read_bytes())
            live.process.stdin.close()
        assert live.finish()["reason"] == "the input has ended"
    published = [m for m in live.messages if m["topic"] != "status"]
    expected = from_file(read_audio(path), 44_100)
    assert len(published) == len(expected) > 20
    for got, wanted in zip(published, expected, strict=True):
        for field in ("topic", "seq", "offset", "label", "votes", "scores", "level_db", "duration"):
            assert got.get(field) == getattr(wanted, field, None)
    if not piped:
        snapshots = live.seen("snapshot")
        span = snapshots[-1]["offset"] - snapshots[0]["offset"]
        assert snapshots[-1]["time"] - snapshots[0]["time"] > span - 0.05


def test_a_pipe_that_dries_up_ends_its_event_and_may_flow_again(tmp_path):
    audio = write_audio(tmp_path / "take.wav", sound("flute", 8)).read_bytes()
    with daemon("--input", "-", "--wait-for-subscriber", stdin=subprocess.PIPE) as live:
        for half in (audio[: len(audio) // 2], audio[len(audio) // 2 :]):
            live.process.stdin.buffer.write(half)
            live.process.stdin.flush()
            live.until("event", state="end")
            assert "standard input" in live.until("status", state="no_device")["reason"]
        live.stop()


def test_one_channel_is_picked_and_a_missing_one_is_named(tmp_path, mic):
    path = write_audio(tmp_path / "duet.wav", np.column_stack([sound("flute"), sound("bass")]))
    with daemon("--input", path, "--channel", 2, "--wait-for-subscriber") as live:
        assert live.until("event")["label"] == "bass"
    local = ("--bind", f"ipc://{tmp_path}/stream")
    assert "it has 2" in error_line(run_cli("run", "--input", path, "--channel", 3, *local), 2)
    assert "no channel 99" in error_line(run_cli("run", "--channel", 99, *local, env=mic.env), 2)
