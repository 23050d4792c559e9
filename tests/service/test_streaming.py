"""Subscribers of every kind, and endpoints that are taken or unsafe."""

import os
import signal
import socket
import subprocess
from contextlib import ExitStack

import numpy as np
import pytest

from dlsm_live.stream.keys import make_keys
from tests.helpers import (
    PROGRAM,
    error_line,
    free_endpoint,
    run_cli,
    sound,
    started,
    wait_until,
    write_audio,
)
from tests.tools.daemons import Reader, client_options, daemon
from tests.tools.sound_servers import need


@pytest.mark.slow
def test_a_hundred_subscribers_lose_nothing_to_those_that_stall_or_come_and_go(long_flute):
    with daemon("--input", long_flute) as live, ExitStack() as stack:
        stack.enter_context(Reader(live.endpoint, rcvhwm=1, rcvbuf=1024))
        slow = stack.enter_context(Reader(live.endpoint, rcvhwm=1))
        crowd = [stack.enter_context(Reader(live.endpoint)) for _ in range(100)]
        joined = max(reader.until("window")["seq"] for reader in crowd)
        for _ in range(20):
            with Reader(live.endpoint, "status") as visitor:
                visitor.until("status")
            slow.receive(0)
        live.until("window", seq=joined + 15)
        live.stop()
        windows = [m["seq"] for m in live.seen("window") if m["seq"] >= joined]
        for reader in crowd:
            reader.until("status", state="stopping")
            assert [m["seq"] for m in reader.seen("window") if m["seq"] >= joined] == windows
            assert not np.any(np.diff([m["seq"] for m in reader.seen("snapshot")]) - 1)


def test_a_newcomer_is_told_the_state_without_waiting_for_the_next_second(long_flute):
    with daemon("--input", long_flute) as live:
        first = live.until("status", active="flute")
        for _ in range(20):
            with Reader(live.endpoint, "status") as newcomer:
                last = newcomer.until("status", active="flute")
        assert last["seq"] - first["seq"] > 2 * (last["offset"] - first["offset"]) + 2


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.slow
def test_a_signal_ends_it_though_a_stalled_subscriber_has_a_full_queue(tmp_path, number):
    audio = write_audio(tmp_path / "long.wav", sound("flute", 600, 8000), 8000).read_bytes()
    endpoint = f"ipc://{tmp_path}/stream"  # Its kernel buffer is small enough to fill.
    arguments = ("--input", "-", "--wait-for-subscriber", "--bind", endpoint)
    with (
        daemon(*arguments, endpoint=endpoint, stdin=subprocess.PIPE) as live,
        Reader(endpoint, rcvhwm=1),
    ):
        live.process.stdin.buffer.write(audio[:-10_000])
        live.until("window", seq=3000)
        live.stop(number)


def test_a_second_daemon_is_refused_and_takes_nothing(tmp_path, long_flute):
    ipc = f"ipc://{tmp_path}/stream"
    with daemon("--input", long_flute, "--bind", ipc) as live:
        run = live.until("status")["run"]
        for endpoint in (live.endpoint, ipc):
            line = error_line(run_cli("run", "--input", long_flute, "--bind", endpoint))
            assert f"{endpoint} is in use" in line
            with Reader(endpoint) as reader:
                assert reader.until("status")["run"] == run


def test_an_ipc_bind_replaces_a_dead_socket_and_nothing_else(tmp_path, long_flute):
    (tmp_path / "notes").write_text("precious")
    (tmp_path / "link").symlink_to("nowhere")
    (tmp_path / "@abstract").write_text("precious")
    for name in ("notes", "link", "@abstract"):
        result = run_cli("run", "--input", long_flute, "--bind", f"ipc://{name}", cwd=tmp_path)
        assert "a file is there" in error_line(result, 2)
    assert (tmp_path / "notes").read_text() == (tmp_path / "@abstract").read_text() == "precious"
    assert (tmp_path / "link").is_symlink()

    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(tmp_path / "dead"))
    endpoint = f"ipc://{tmp_path}/dead"
    with daemon("--input", long_flute, "--bind", endpoint, endpoint=endpoint) as live:
        live.until("snapshot")


@pytest.mark.slow
def test_beyond_loopback_needs_keys_or_consent(tmp_path):
    """In a network namespace of its own, where a wildcard reaches nothing."""
    need("unshare")
    if os.geteuid():
        pytest.skip("needs root")
    clip = write_audio(tmp_path / "clip.wav", sound("flute", 0.3))
    public, secret = make_keys(tmp_path / "pair")

    def run(*arguments):
        command = ["unshare", "--net", *PROGRAM, "run", "--input", clip, *arguments]
        with started(command) as process:
            return process.communicate()[1], process.returncode

    for endpoint in ("tcp://*:5757", "tcp://0.0.0.0:5757", "tcp://[::]:5757"):
        log, code = run("--bind", endpoint)
        assert (code, "--unencrypted" in log) == (2, True)
    assert run("--bind", "tcp://*:5757", "--key", secret)[1] == 2
    assert run("--bind", "tcp://*:5757", "--key", secret, "--allow", public)[1] == 0
    log, code = run("--bind", "tcp://*:5757", "--unencrypted")
    assert (code, "tcp://0.0.0.0:5757" in log) == (0, True)


@pytest.mark.slow
def test_only_listed_keys_get_messages_and_a_reload_can_withdraw_one(tmp_path, long_flute):
    server_public, server_secret = make_keys(tmp_path / "daemon")
    names = ("clients/ann", "clients/bob", "eve")
    ann, bob, eve = (client_options(server_public, tmp_path / name) for name in names)
    endpoint = free_endpoint()
    arguments = ("--bind", endpoint, "--key", server_secret, "--allow", tmp_path / "clients")
    with (
        daemon("--input", long_flute, *arguments, endpoint=endpoint, socket_options=ann) as live,
        Reader(endpoint, **bob) as withdrawn,
        Reader(endpoint, **eve) as unlisted,
        Reader(endpoint) as keyless,
    ):
        withdrawn.until("status", active="flute")
        live.until("window", seq=withdrawn.until("window")["seq"] + 5)
        assert unlisted.receive(0) is keyless.receive(0) is None
        (tmp_path / "clients/bob.key").unlink()
        live.process.send_signal(signal.SIGHUP)
        live.until("status", lambda _: any("reloaded;" in line for line in live.log))
        live.until("window", label="flute")
        withdrawn.catch_up()
        live.until("window", seq=live.until("window")["seq"] + 5)
        assert withdrawn.receive(0) is unlisted.receive(0) is keyless.receive(0) is None
        assert withdrawn.seen("event")[-1]["state"] == "end"

        (tmp_path / "clients/ann.key").unlink()
        live.process.send_signal(signal.SIGHUP)
        wait_until(lambda: sum("reloaded;" in line for line in live.log) == 2)
        with Reader(endpoint, **ann) as last:
            assert last.receive(2) is unlisted.receive(0) is keyless.receive(0) is None
