"""Killing the broker, daemons and the hub, and filling the disk."""

import random
import sqlite3
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from benchmarks.hub_speed import Rows
from dlsm_live import Event, Subscriber
from tests.helpers import PROGRAM, run_cli, sound, started, wait_until, write_audio
from tests.tools.hubs import (
    Lights,
    Player,
    RunningHub,
    free_port,
    hub,
    mosquitto,
    mqtt_reader,
    player,
)

KILLS = 25
_marks = count(1000)  # As a duration, each tells one event from all others.


@dataclass
class Outputs:
    lights: Lights
    port: int
    reader: Any = None

    @property
    def options(self) -> list[str]:
        return ["--osc", self.lights.address, "--mqtt", f"mqtt://127.0.0.1:{self.port}"]

    def show(self, running: RunningHub, source: str, label: str, is_on: bool) -> bool:
        """Whether OSC, MQTT, the page and the metrics all agree with that."""
        metric = f'dlsm_playing{{label="{label}",source="{source}"}} {is_on:d}'.encode()
        hubs = [text for topic, text in self.reader.state.copy().items() if "/hub/" in topic]
        return (
            self.lights.state.get(f"/dlsm/{source}/{label}/on") == is_on
            and self.reader.state.get(f"dlsm-live/{source}/{label}") == ("ON" if is_on else "OFF")
            and hubs == ["online"]
            and (label in running.playing().get(source, [])) == is_on
            and metric in running.request("metrics")[1]
        )


@contextmanager
def _outputs(folder: Path) -> Iterator[Outputs]:
    port = free_port()
    with Lights() as lights, mosquitto(folder, port), mqtt_reader(port) as reader:
        yield Outputs(lights, port, reader)


def kill_broker(folder: Path) -> Rows:
    """While it is away, a class switches and an event ends."""
    delays, sent = [], []
    with Lights() as lights, player() as daemon:
        outputs = Outputs(lights, free_port())
        with hub(folder, daemon.endpoint, *outputs.options) as running:
            daemon.await_hub()
            for _ in range(KILLS + 1):
                is_on = _flip(daemon, "bass")
                sent.append(_one_event(daemon, lights))
                began = time.monotonic()
                with mosquitto(folder, outputs.port), mqtt_reader(outputs.port) as outputs.reader:
                    delays.append(_since(began, outputs.show, running, "studio", "bass", is_on))
            running.stop()
    yield "From its restart until every output is right", _worst(delays[1:])
    yield "Events", _kept(running, sent)


def kill_daemon(folder: Path, at_once: int = 5) -> Rows:
    """Real daemons, killed in the middle of a flute."""
    flute = write_audio(folder / "flute.wav", sound("flute", 90))
    run_cli("classify", flute, check=True)  # Or each daemon would compile the kernels.
    endpoints = {f"room{n}": f"ipc://{folder}/{n}" for n in range(at_once)}
    offs, ons, begun = [], [], set()
    with (
        _outputs(folder) as outputs,
        Subscriber(endpoints.values(), "event", timeout=120) as stream,
        hub(folder, *endpoints.values(), *outputs.options) as running,
    ):
        for _ in range(KILLS // at_once):
            with ExitStack() as daemons:
                for name, endpoint in endpoints.items():
                    options = ["--input", flute, "--name", name, "--bind", endpoint]
                    daemons.enter_context(started([*PROGRAM, "run", *options]))
                waiting = set(endpoints)
                while waiting:
                    event = stream.receive()
                    assert isinstance(event, Event)
                    begun.add(event.id)
                    if event.label == "flute" and event.source in waiting:
                        waiting.remove(event.source)
                        began = time.monotonic() - (time.time() - event.time)
                        ons.append(
                            _since(began, outputs.show, running, event.source, "flute", True)
                        )
                killed = time.monotonic()
            offs += [_since(killed, outputs.show, running, n, "flute", False) for n in endpoints]
            with suppress(TimeoutError):
                while isinstance(event := stream.receive(0), Event):
                    begun.add(event.id)
        running.stop()
    with closing(sqlite3.connect(running.history)) as history:
        runs = Counter(run for (run,) in history.execute("SELECT run FROM events"))
    wanted = Counter(each.partition("-")[0] for each in begun)
    yield "From the kill until every output is off", _worst(offs)
    yield "From the next daemon's event until every output is on", _worst(ons)
    yield "Events", _count(wanted, runs)


def kill_hub(folder: Path) -> Rows:
    """It is killed as soon as it has shown an event's end. While it is away, a class switches."""
    delays, sent = [], []
    with _outputs(folder) as outputs, player() as daemon:
        for number in range(KILLS + 1):
            is_on, began = _flip(daemon, "bass"), time.monotonic()
            with hub(folder, daemon.endpoint, *outputs.options) as running:
                delays.append(_since(began, outputs.show, running, "studio", "bass", is_on))
                sent += [_one_event(daemon, outputs.lights) for _ in range(random.randint(1, 20))]
                if number == KILLS:
                    running.stop()
                running.process.kill()
    yield "From its restart until every output is right", _worst(delays[1:])
    yield "Events", _kept(running, sent)


def full_disk(folder: Path) -> Rows:
    """A small file system of its own, which takes root. The hub is also killed while it is full."""
    disk = folder / "disk"
    disk.mkdir()
    with ExitStack() as stack:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], check=True)
        stack.callback(subprocess.run, ["umount", disk], check=True)
        outputs, daemon = stack.enter_context(_outputs(folder)), stack.enter_context(player())
        with hub(disk, daemon.endpoint, *outputs.options) as running:
            daemon.await_hub()
            wait_until(running.playing)
            with suppress(OSError):
                (disk / "filler").write_bytes(bytes(4 << 20))
            sent = [_one_event(daemon, outputs.lights) for _ in range(100)]
            wait_until(lambda: "disk is full" in running.log)
        is_on, began = _flip(daemon, "bass"), time.monotonic()
        with hub(disk, daemon.endpoint, *outputs.options) as running:
            delay = _since(began, outputs.show, running, "studio", "bass", is_on)
            yield (
                "From a restart on the full disk until the live outputs are right",
                _worst([delay]),
            )
            sent += [_one_event(daemon, outputs.lights) for _ in range(100)]
            (disk / "filler").unlink()
            delay = _since(time.monotonic(), lambda: len(running.events()) >= len(sent))
            yield "From making room until the history is whole", _worst([delay])
            running.stop()
        yield "Events", _kept(running, sent)


def _flip(daemon: Player, label: str) -> bool:
    (daemon.end if daemon.is_playing(label) else daemon.start)(label)
    return daemon.is_playing(label)


def _one_event(daemon: Player, lights: Lights) -> float:
    """Returns its mark once the lights prove that the hub has received its end."""
    mark = float(next(_marks))
    daemon.start("flute")
    lights.await_packet("/dlsm/studio/flute/on", 1)
    daemon.end("flute", mark)
    lights.await_packet("/dlsm/studio/flute/on", 0)
    return mark


def _since(began: float, condition: Callable[..., bool], *arguments: object) -> float:
    wait_until(lambda: condition(*arguments))
    return time.monotonic() - began


def _worst(seconds: list[float]) -> str:
    return f"{max(seconds):.1f} s" + (f", the worst of {len(seconds)}" if seconds[1:] else "")


def _kept(running: RunningHub, sent: list[float]) -> str:
    kept = [each.duration for each in running.events() if each.label == "flute"]
    return _count(Counter(sent), Counter(kept))


def _count(sent: Counter[Any], kept: Counter[Any]) -> str:
    return f"{sent.total()} sent, {(sent - kept).total()} lost, {(kept - sent).total()} too many"
