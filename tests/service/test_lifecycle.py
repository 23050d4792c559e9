"""Starting, reloading and stopping."""

import os
import pty
import shutil
import signal
import socket
import sys

import pytest

from dlsm_live.model.bundled import bundled_folder
from tests.helpers import DEADLINE, error_line, free_endpoint, run_cli, wait_until
from tests.tools.daemons import Reader, daemon, resources


@pytest.mark.slow
def test_a_reload_changes_the_model_and_a_bad_one_changes_nothing(tmp_path, long_flute):
    settings, model = tmp_path / "settings.toml", tmp_path / "mine.npz"
    shutil.copy(bundled_folder("models") / "default.npz", model)
    settings.write_text('model = "mine.npz"\nname = "studio"')
    with daemon("--input", long_flute, "--config", settings) as live:
        assert "other" in live.until("status", active="flute", source="studio")["labels"]
        model.write_bytes(model.read_bytes()[:1000])
        assert "not reloaded" in live.reload()
        too_long = f'model = "{"x" * 300}"'
        for bad in ('modle = "paper"', "model = paper", "channel = 2", 'key = "none"', too_long):
            settings.write_text(bad)
            assert "not reloaded" in live.reload()
        live.until("window", label="flute", source="studio")
        assert len(live.seen("event")) == 1

        shutil.copy(bundled_folder("models") / "paper.npz", model)
        settings.write_text('model = "mine.npz"\nname = "studio"\ngate_db = -1')
        assert "not" not in live.reload()
        assert live.until("status", gate_db=-1)["labels"] == ["bass", "flute"]
        assert live.seen("event")[-1]["state"] == "end"
        live.until("window", label="silence")
        live.stop()
    assert len({m["run"] for m in live.messages}) == 1


@pytest.mark.slow
def test_a_reload_adds_an_endpoint_without_a_gap_and_can_drop_one(tmp_path, long_flute):
    settings, first, second = tmp_path / "settings.toml", free_endpoint(), free_endpoint()
    settings.write_text(f'bind = "{first}"')
    with daemon("--input", long_flute, "--config", settings, endpoint=first) as live:
        live.until("snapshot")
        settings.write_text(f'bind = ["{first}", "{second}"]')
        with socket.create_server(("127.0.0.1", int(second.rpartition(":")[2]))):
            assert "in use" in live.reload()
        live.until("snapshot")
        live.reload()
        with Reader(second) as reader:
            assert reader.until("snapshot")["run"] == live.until("event", state="start")["run"]
            live.until("status", active="flute")
            settings.write_text(f'bind = "{second}"')
            live.reload()
            reader.catch_up()
            reader.until("snapshot")
        live.catch_up()
        live.assert_whole()
        assert live.receive(0.5) is None


@pytest.mark.slow
def test_reloads_change_the_device_and_leak_nothing(tmp_path, mic):
    mic.name_devices([("left", "vmic"), ("right", "vmic")])
    settings, usage = tmp_path / "settings.toml", []
    settings.write_text("")
    with daemon("--config", settings, env=mic.env) as live:
        live.until("snapshot")
        for device in ["left", "right"] * 6:
            settings.write_text(f'device = "{device}"')
            live.reload()
            live.until("status", device=device)
            live.until("snapshot")
            usage.append(resources(live.process.pid))
        settings.write_text('device = "right"\nchannel = 99')
        assert "not reloaded" in live.reload()
        live.until("snapshot")
        live.stop()
    # The least of several, since a named source is probed now and then through a second stream.
    assert min(usage[-4:])[:2] == min(usage[:4])[:2]
    assert usage[-1][2] < usage[5][2] + 8


@pytest.mark.slow
def test_it_starts_with_a_damaged_cache_and_stores_nothing_else(tmp_path, mic):
    env = mic.env | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "HOME": str(tmp_path)}
    for _ in range(2):
        with daemon(env=env | {"TMPDIR": str(tmp_path)}, cwd=tmp_path) as live:
            live.until("snapshot")
            live.stop()
        files = [path for path in tmp_path.rglob("*") if path.is_file()]
        assert {path.suffix for path in files} == {".nbi", ".nbc"}
        for path in files:
            path.write_bytes(path.read_bytes()[:40])


def test_signals_while_it_compiles_are_not_fatal(tmp_path, long_flute):
    endpoint, env = f"ipc://{tmp_path}/stream", os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    with daemon("--input", long_flute, "--bind", endpoint, endpoint=endpoint, env=env) as live:
        wait_until((tmp_path / "stream").exists)
        live.process.send_signal(signal.SIGHUP)
        live.process.send_signal(signal.SIGTERM)
        assert live.process.wait(DEADLINE) == 0


def test_it_stops_when_its_terminal_closes(long_flute):
    window, terminal = pty.openpty()
    with daemon("--input", long_flute, stderr=terminal) as live:
        os.close(terminal)
        live.until("event")
        os.close(window)
        assert "terminal" in live.stop(signal.SIGHUP)["reason"]


@pytest.mark.slow
def test_a_step_of_the_wall_clock_moves_only_the_times(mic):
    stepping = (
        "import signal, time; from dlsm_live.cli.main import main; real = time.time; "
        "signal.signal(signal.SIGUSR1, lambda *_: setattr(time, 'time', lambda: real() - 3600)); "
        "main()"
    )
    with daemon(program=[sys.executable, "-c", stepping], env=mic.env) as live:
        before = live.until("window")
        live.process.send_signal(signal.SIGUSR1)
        after = live.until("window", seq=before["seq"] + 12)
        assert live.seen("status")[-1]["time"] < before["time"] - 3590
        assert not any(live.stop()["lost"].values())
    elapsed = after["offset"] - before["offset"]
    assert elapsed == pytest.approx(12 * 34 * 128 / 22050, abs=1e-3)
    assert after["time"] - before["time"] == pytest.approx(elapsed - 3600, abs=0.5)


@pytest.mark.slow
def test_without_portaudio_only_the_microphone_is_missed(tmp_path, long_flute):
    hide = "import ctypes.util\nctypes.util.find_library = lambda name: None\n"
    (tmp_path / "sitecustomize.py").write_text(hide)
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    for command in (["run", "--bind", free_endpoint()], ["devices"], ["record", tmp_path, "x"]):
        assert "apt install libportaudio2" in error_line(run_cli(*command, env=env))
    with daemon("--input", long_flute, env=env) as live:
        live.until("window", label="flute")


@pytest.mark.slow
def test_bad_files_get_one_line_and_bad_settings_exit_2(tmp_path):
    text, local = tmp_path / "notes.txt", ("--bind", free_endpoint())
    text.write_text('model = "missing.npz"')
    assert "notes.txt" in error_line(run_cli("run", "--input", text, *local))
    assert "notes.txt" in error_line(run_cli("run", "--input", text, "--model", text, *local))
    assert "missing.npz" in error_line(run_cli("run", "--input", text, "--config", text, *local), 2)
    text.write_text("[events.kazoo]")
    line = error_line(run_cli("run", "--input", text, "--config", text, *local), 2)
    assert "notes.txt: the model has no events of 'kazoo'" in line


@pytest.mark.slow
def test_verbose_keeps_the_fatal_line_while_portaudio_has_descriptor_2(tmp_path):
    """sounddevice hides descriptor 2 during its start, and that start may never end."""
    (tmp_path / "sounddevice.py").write_text(
        "import os, time\nos.dup2(os.open(os.devnull, os.O_WRONLY), 2)\ntime.sleep(1000)"
    )
    impatient = (
        "import dlsm_live.audio.microphone as m; m.HUNG_SECONDS = 2; "
        "from dlsm_live.cli.main import main; main()"
    )
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    with daemon("--verbose", program=[sys.executable, "-c", impatient], env=env) as live:
        reason = live.finish(exit_code=1)["reason"]
        assert live.log[-1] == f"dlsm-live: {reason}"
