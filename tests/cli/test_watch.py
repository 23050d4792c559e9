import json
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from dlsm_live import Subscriber
from dlsm_live.demo import CLIP
from dlsm_live.stream.keys import make_keys
from tests.fakes import decision, event, fake_daemon, status
from tests.helpers import (
    DEADLINE,
    PROGRAM,
    error_line,
    free_endpoint,
    run_cli,
    sound,
    started,
    wait_until,
    write_audio,
)


@pytest.fixture
def tmux(tmp_path_factory):
    """Runs a tmux command against a private server, and gives its output."""
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")
    socket = tmp_path_factory.mktemp("tmux") / "socket"

    def run(*words):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", socket, *words]
        return subprocess.run(command, capture_output=True, encoding="utf-8").stdout

    yield run
    run("kill-server")


def test_json_gives_the_chosen_topic_of_many_daemons_up_to_a_count():
    with fake_daemon() as first, fake_daemon() as second:
        options = ["--json", "--topic", "event", "--count", 2, first.endpoint, second.endpoint]
        with started([*PROGRAM, "watch", *options]) as watch:
            for daemon, name in ((first, "café"), (second, "hall")):
                daemon.await_subscriptions()
                daemon.send(decision(), event(source=name))
            output, _ = watch.communicate(timeout=DEADLINE)
    heard = sorted((line["source"], line["topic"]) for line in map(json.loads, output.splitlines()))
    assert (watch.returncode, heard) == (0, [("café", "event"), ("hall", "event")])


def test_a_pipe_gets_plain_lines_and_is_told_when_nothing_publishes():
    endpoint = free_endpoint()
    with started([*PROGRAM, "watch", endpoint]) as watch:
        assert f"Nothing is publishing at {endpoint}" in watch.stderr.readline()
        with fake_daemon(endpoint) as daemon:
            daemon.await_subscriptions(3)
            daemon.send(decision(), event())
            assert "studio  window   flute" in watch.stdout.readline()
            assert watch.stdout.readline().endswith("flute started\n")
            watch.send_signal(signal.SIGTERM)
            assert watch.wait(DEADLINE) == 0


def test_a_reader_that_leaves_ends_it_without_a_traceback():
    with fake_daemon() as daemon, started([*PROGRAM, "watch", "--json", daemon.endpoint]) as watch:
        watch.stdout.close()
        daemon.await_subscriptions()
        daemon.send(decision())
        assert watch.stderr.read() == ""


def test_the_view_survives_a_resize_and_a_restart_and_gives_the_terminal_back(tmux):
    def shows(words):
        return wait_until(lambda: words in tmux("capture-pane", "-p"))

    endpoint = free_endpoint()
    watch = ["env", "LC_ALL=C.UTF-8", "COLUMNS=80", *PROGRAM, "watch", endpoint]
    tmux("new", "-d", "-x80", "-y24", "sh", "-c", '"$@"; echo "exit $?"; cat', "-", *watch)
    for label, width in (("flute", 50), ("bass", 120)):
        shows("Nothing is publishing")
        with fake_daemon(endpoint) as daemon:
            daemon.await_subscriptions()
            daemon.send(status(run=label), event(run=label, label=label))
            shows(f"{label} started")
            tmux("resize-window", f"-x{width}", "-y20")
            wait_until(lambda w=width: len(tmux("capture-pane", "-p").split("\n")[0]) == w - 1)
    shell = tmux("display", "-p", "#{pane_pid}").strip()
    subprocess.run(["kill", "-INT", subprocess.check_output(["pgrep", "-P", shell]).strip()])
    shows("exit 0")
    assert tmux("display", "-p", "#{alternate_on} #{cursor_flag}").split() == ["0", "1"]


def test_encrypted_daemons_are_followed_each_with_its_own_key(tmp_path):
    ours, our_secret = make_keys(tmp_path / "client")
    keys = {name: make_keys(tmp_path / name) for name in ("a", "b")}
    endpoints = {name: free_endpoint() for name in keys}

    def daemon(name):
        options = ["--name", name, "--bind", endpoints[name], "--key", keys[name][1]]
        return started(
            [*PROGRAM, "run", "--input", CLIP, "--wait-for-subscriber", *options, "--allow", ours]
        )

    options = [
        "--server-key",
        keys["a"][0],
        "--server-key",
        keys["b"][0],
        "--secret-key",
        our_secret,
    ]
    with (
        daemon("a"),
        daemon("b"),
        started([*PROGRAM, "watch", "--json", *endpoints.values(), *options]) as watch,
    ):
        sources = set()
        while sources != {"a", "b"}:
            sources.add(json.loads(watch.stdout.readline())["source"])


def test_a_refused_client_is_told_and_gets_in_once_it_is_allowed(tmp_path):
    server, server_secret = make_keys(tmp_path / "daemon")
    stranger, stranger_secret = make_keys(tmp_path / "stranger")
    friend, _ = make_keys(tmp_path / "friend")
    endpoint, take = free_endpoint(), write_audio(tmp_path / "a.wav", sound("flute", 10), repeat=30)
    run = [*PROGRAM, "run", "--input", take, "--bind", endpoint, "--key", server_secret, "--allow"]

    def refused():
        with suppress(TimeoutError):
            pytest.fail(f"a stranger got {stream.receive(0.05)}")
        return stream.connections[endpoint] == "refused"

    with Subscriber(endpoint, server_key=server, secret_key=stranger_secret) as stream:
        with started([*run, friend]), started([*PROGRAM, "watch", endpoint]) as keyless:
            wait_until(refused)
            assert any("refused us" in line for line in keyless.stderr)
        with started([*run, stranger]):
            assert stream.receive(DEADLINE).v == 1


def test_keys_must_match_the_endpoints():
    result = run_cli("watch", free_endpoint(), "--server-key", "a", "--server-key", "b")
    assert "once for each endpoint" in error_line(result, 2)


def test_it_needs_nothing_that_windows_lacks():
    as_on_windows = """
import os, selectors, signal, socket, subprocess, sys, click, zmq
selectors.DefaultSelector = selectors.SelectSelector
sys.modules.update(dict.fromkeys(["fcntl", "termios", "pwd", "grp", "resource", "pty"]))
del signal.SIGHUP, signal.pthread_sigmask, os.pread, os.O_NONBLOCK, os.geteuid, socket.MSG_DONTWAIT
from dlsm_live.cli.main import main
main()
"""
    with fake_daemon() as daemon:
        arguments = ["watch", daemon.endpoint, "--json", "--count", 1]
        with started([sys.executable, "-c", as_on_windows, *arguments]) as process:
            wait_until(lambda: daemon.socket.poll(0) or process.poll() is not None)
            daemon.send(event())
            output, errors = process.communicate(timeout=DEADLINE)
    assert (errors, json.loads(output)["label"]) == ("", "flute")
