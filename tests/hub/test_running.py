"""The real program, with OSC to show what it believes."""

import os
import resource
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.helpers import error_line, run_cli, wait_until
from tests.tools.hubs import Lights, hub, player

ON, PRESENCE = "/dlsm/studio%2F1/flute/on", "/dlsm/studio%2F1/flute/presence"


@pytest.fixture
def stage(tmp_path):
    with (
        player("studio/1") as daemon,
        Lights() as lights,
        hub(tmp_path, daemon.endpoint, "--osc", lights.address) as running,
    ):
        daemon.await_hub()
        daemon.start("flute")
        wait_until(lambda: lights.state.get(ON) == 1)
        yield daemon, lights, running


def test_lights_follow_and_repeat_and_go_out_with_the_hub(stage):
    daemon, lights, running = stage
    daemon.hear({"flute": 0.75, "bass": 0.25})
    wait_until(lambda: lights.state.get(PRESENCE) == 0.75 and lights.seen.count((ON, 1)) >= 2)
    assert not [address for address in lights.state if "other" in address]
    loaded = Path(f"/proc/{running.process.pid}/maps").read_text()
    assert not [name for name in ("numpy", "llvmlite", "portaudio") if name in loaded]
    running.stop()
    assert set(lights.state.values()) == {0}
    assert [each.label for each in running.events()] == ["flute"]
    assert running.history.stat().st_mode & 0o077 == 0


@pytest.mark.slow
def test_lights_go_out_when_the_daemon_dies(stage):
    daemon, lights, running = stage
    daemon.is_quiet = True
    wait_until(lambda: lights.state[ON] == 0 and running.events())
    assert b'dlsm_source_up{source="studio/1"} 0.0' in running.request("metrics")[1]


@pytest.mark.slow
def test_a_locked_history_holds_up_nothing_and_a_kill_then_loses_nothing(stage, tmp_path):
    daemon, lights, running = stage
    wait_until(lambda: running.json("api/day").get("labels"))
    with closing(sqlite3.connect(running.history)) as other:
        other.execute("BEGIN IMMEDIATE")
        daemon.end("flute", 7.0)
        wait_until(lambda: lights.state[ON] == 0)
        daemon.start("flute")
        wait_until(lambda: lights.state[ON] == 1)
        running.process.kill()
        running.process.wait()
    daemon.is_quiet = True
    with hub(tmp_path, daemon.endpoint, "--osc", lights.address) as again:
        wait_until(lambda: lights.state[ON] == 0 and again.events())
        assert [each.duration for each in again.events()] == [7.0]


def test_a_history_that_cannot_grow_is_reported_and_catches_up(stage):
    daemon, lights, running = stage
    pid, unlimited = running.process.pid, resource.RLIM_INFINITY
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (4096, unlimited))
    daemon.end("flute", 7.0)
    wait_until(lambda: "cannot write the history" in running.log and lights.state[ON] == 0)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert [each.duration for each in wait_until(running.events)] == [7.0]


def test_metrics(stage):
    daemon, _, running = stage
    daemon.start("bass")
    daemon.end("flute", 2.5)
    wait_until(running.events)
    families = text_string_to_metric_families(running.request("metrics")[1].decode())
    found = {(s.name, s.labels.get("label")): s.value for each in families for s in each.samples}
    assert (found["dlsm_playing", "bass"], found["dlsm_playing", "flute"]) == (1, 0)
    assert found["dlsm_event_seconds_total", "flute"] == 2.5


def test_a_second_hub_takes_neither_the_port_nor_the_history(stage, tmp_path):
    daemon, _, running = stage
    second = ["hub", daemon.endpoint, "--history", running.history, "--http"]
    assert "in use" in error_line(run_cli(*second, running.url))
    assert "another hub is writing" in error_line(run_cli(*second, "127.0.0.1:0"))


def test_systemd_is_told_that_it_is_ready_and_alive(tmp_path):
    name = f"dlsm-test-{os.urandom(8).hex()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, player() as daemon:
        systemd.bind(f"\0{name}")
        with hub(tmp_path, daemon.endpoint, env=os.environ | {"NOTIFY_SOCKET": f"@{name}"}):
            assert systemd.recv(1000) == b"READY=1"
            assert systemd.recv(1000).startswith(b"WATCHDOG=1")
