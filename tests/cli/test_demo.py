import json
import os
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from dlsm_live import Subscriber
from dlsm_live.cli import own_daemon
from dlsm_live.demo import CLIP
from tests.helpers import (
    DEADLINE,
    PROGRAM,
    error_line,
    read_audio,
    run_cli,
    started,
    wait_until,
    write_audio,
)
from tests.tools.hubs import fetch


@pytest.mark.slow
def test_the_demo_hears_solos_and_a_duet_without_portaudio_or_the_default_port(tmp_path):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    with socket.socket() as holder:
        with suppress(OSError):  # Then someone else holds it already.
            holder.bind(("127.0.0.1", 5757))
            holder.listen()
        result = run_cli("demo", "--json", env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert (result.returncode, result.stderr) == (0, "")
    messages = [json.loads(line) for line in result.stdout.splitlines()]
    events = [f"{m['label']} {m['state']}" for m in messages if m["topic"] == "event"]
    assert events[:4] == ["flute start", "flute end", "bass start", "bass end"]
    assert (set(events[4:6]), set(events[-2:])) == (
        {"bass start", "flute start"},
        {"bass end", "flute end"},
    )
    assert [m["seq"] for m in messages if m["topic"] == "snapshot"] == list(range(91))


def test_the_daemons_own_complaint_is_passed_on():
    assert "cannot open the model absent" in error_line(run_cli("demo", "--model", "absent"))
    assert "--chanel" in error_line(run_cli("listen", "--chanel", "2"), 2)


def test_a_daemon_that_ends_during_the_handshake_is_not_called_encrypted():
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        Subscriber(f"tcp://127.0.0.1:{server.getsockname()[1]}") as stream,
        started(["true"]) as daemon,
    ):
        server.accept()[0].close()
        assert stream._connections[0].monitor.poll(1000 * DEADLINE)
        with suppress(TimeoutError):
            stream.receive(0)
        assert list(stream.connections.values()) == ["refused"]
        assert not any(own_daemon._until_exit(daemon, stream, None))


def test_listen_says_that_an_encrypted_daemon_needs_watch(tmp_path):
    run_cli("keys", tmp_path / "own", check=True)
    (settings := tmp_path / "daemon.toml").write_text('key = "own.key_secret"\nallow = ["own.key"]')
    assert "is encrypted" in error_line(run_cli("listen", "--input", CLIP, "--config", settings), 2)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_listen_takes_its_daemon_with_it(stop):
    with started([*PROGRAM, "listen", "--input", CLIP, "--name", "den"]) as listen:
        assert "  den  " in listen.stdout.readline()
        daemon = int(subprocess.check_output(["pgrep", "-P", str(listen.pid)]))
        listen.send_signal(stop)
        assert listen.wait(DEADLINE) == 0
    assert not Path(f"/proc/{daemon}").exists()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["demo", "listen"])
def test_web_serves_the_page_with_clips_and_takes_its_hub_with_it(name, tmp_path):
    own = ["--input", tmp_path / "long.wav", "--config", tmp_path / "daemon.toml"]
    (tmp_path / "daemon.toml").write_text('clips = "clips"')
    write_audio(tmp_path / "long.wav", read_audio(CLIP), repeat=12)
    command = [*PROGRAM, name, "--web", "--http", "127.0.0.1:0", *(own if name == "listen" else [])]
    state = os.environ | {"STATE_DIRECTORY": str(tmp_path)}
    with started(command, stdout=subprocess.DEVNULL, env=state) as program:
        url = program.stderr.readline().split()[-1]
        clip = wait_until(lambda: json.loads(fetch(f"{url}api/clips")[1])["clips"])[-1]
        assert clip["label"] == "flute"
        assert fetch(f"{url}api/clips/{clip['name']}")[1].startswith(b"RIFF")
        children = subprocess.check_output(["pgrep", "-P", str(program.pid)], text=True).split()
        program.terminate()
        assert (program.wait(DEADLINE), program.stderr.read()) == (0, "")
    assert [Path(f"/proc/{child}").exists() for child in children] == [False, False]
    assert (tmp_path / "history.sqlite").exists() == (name == "listen")


@pytest.mark.slow
def test_a_killed_listen_leaves_no_daemon_and_no_hub(tmp_path):
    command = [*PROGRAM, "listen", "--http", "127.0.0.1:0", "--history", tmp_path / "history"]
    command += ["--input", write_audio(tmp_path / "long.wav", read_audio(CLIP), repeat=12)]
    with started(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as listen:
        assert listen.stdout.readline()
        children = subprocess.check_output(["pgrep", "-P", str(listen.pid)]).split()
        assert len(children) == 2
        listen.kill()
        states = ["ps", "-o", "state=", *children]  # Z until whoever inherits them has noticed.
        wait_until(lambda: not subprocess.run(states, capture_output=True).stdout.strip(b"Z\n"), 20)
