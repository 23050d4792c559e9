"""The hub's latency, its cost with many sources, and its answers from a long history.

The daemons are sockets that send what real ones with 17 classes would.
"""

import random
import re
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from datetime import date, timedelta
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlsplit

from dlsm_live.hub.history.database import open_to_write
from dlsm_live.hub.history.writing import Listening, sum_anew, write
from tests.fakes import fake_daemon
from tests.helpers import run_cli
from tests.tools.hubs import Lights, Player, chromium, free_port, hub, mosquitto, player

Rows = Iterator[tuple[str, str]]

CLASSES = [f"class{number}" for number in range(16)]
LABELS = [*CLASSES, "other"]
SNAPSHOT_SECONDS = 0.197
DAY = 86_400
_NOTE_CHANGES = """() => {
    window.changes = [];
    const note = () => changes.push(performance.timeOrigin + performance.now());
    new MutationObserver(() => requestAnimationFrame(note))
        .observe(document.querySelector(".playing"), {childList: true});
}"""


def latency(folder: Path) -> Rows:
    port = free_port()
    with player(labels=LABELS) as daemon, Lights() as lights, mosquitto(folder, port):
        outputs = ["--osc", lights.address, "--mqtt", f"mqtt://127.0.0.1:{port}"]
        with hub(folder, daemon.endpoint, *outputs) as running:
            daemon.await_hub()
            time.sleep(1)
            events, snapshots = [], []
            for number in range(1000):
                began = _switch(daemon, number)
                lights.await_packet("/dlsm/studio/class0/on", (number + 1) % 2)
                events.append(time.time() - began)
                time.sleep(0.005)
                began, value = time.time(), number / 1024
                daemon.hear(dict.fromkeys(CLASSES, value))
                lights.await_packet(f"/dlsm/studio/{CLASSES[-1]}/presence", value)
                snapshots.append(time.time() - began)
                time.sleep(0.005)
            yield "Event to its OSC packet", _spread(events)
            yield "Snapshot to the last of its 16 OSC packets", _spread(snapshots)

            with _page_stream(running.url) as stream, stream.makefile("rb") as lines:
                delays = []
                for number in range(200):
                    began = _switch(daemon, number)
                    wanted = b'"playing":[]' if number % 2 else b'"playing":["class0"]'
                    next(line for line in lines if wanted in line)
                    delays.append(time.time() - began)
                    time.sleep(random.uniform(0, 0.06))
            yield "Event to the page's stream", _spread(delays)

            with chromium() as browser:
                page = browser.new_page(viewport={"width": 390, "height": 844})
                page.goto(running.url)
                page.wait_for_selector(".nothing:not(:empty)")
                page.wait_for_timeout(2000)
                page.evaluate(_NOTE_CHANGES)
                sent = []
                for number in range(300):
                    if number % 2:
                        daemon.hear({name: random.random() for name in CLASSES})
                    sent.append(_switch(daemon, number))
                    time.sleep(0.06)
                    while page.evaluate("changes.length") <= number:
                        time.sleep(0.02)
                shown = page.evaluate("changes")
            delays = [after / 1000 - before for before, after in zip(sent, shown, strict=True)]
            yield "Event to the frame that shows it in Chromium", _spread(delays)


def many_sources(folder: Path, count: int = 200) -> Rows:
    """Each has its own endpoint, and an event every 20 s. The page's stream is read throughout."""
    with ExitStack() as stack:
        sockets = [stack.enter_context(fake_daemon()) for _ in range(count)]
        daemons = [Player(each, f"room{n}", LABELS) for n, each in enumerate(sockets)]
        port, lights = free_port(), stack.enter_context(Lights())
        stack.enter_context(mosquitto(folder, port))
        endpoints = [daemon.endpoint for daemon in daemons]
        mqtt = ["--mqtt", f"mqtt://127.0.0.1:{port}"]
        for words, outputs, seconds in (
            ("history and page", [], 8),
            ("and MQTT", mqtt, 58),  # Long enough to fill the page's last minute.
            ("and OSC too", [*mqtt, "--osc", lights.address], 8),
        ):
            with hub(folder, *endpoints, *outputs) as running:
                for daemon in daemons:
                    daemon.await_hub()
                with _page_stream(running.url) as page:
                    _play(daemons, page, 3)
                    began, used = time.monotonic(), _cpu_seconds(running.process.pid)
                    _play(daemons, page, seconds)
                    share = (_cpu_seconds(running.process.pid) - used) / (time.monotonic() - began)
                assert not re.search("quiet|behind", running.log), "this machine is too busy"
                cost = f"{share:.0%} of a core, {_peak_megabytes(running.process.pid):.0f} MB"
                yield f"{count} sources: {words}", cost


def million_events(folder: Path) -> Rows:
    """A year of one source with 16 classes. The newest 5,000 events still have their clips."""
    count, now, clips = 1_000_000, time.time(), folder / "clips"
    clips.mkdir()
    for number in range(count - 5000, count):
        (clips / f"{number}.wav").touch()
    step = 365 * DAY / count
    rows = (
        (random.choice(CLASSES), now - (count - n) * step, random.uniform(1, 30), n, f"{n}.wav")
        for n in range(count)
    )
    with closing(open_to_write(folder / "history.sqlite")) as connection:
        with connection:
            insert = "INSERT INTO events VALUES ('studio', ?, ?, ?, 'run', ?, ?, 0)"
            connection.executemany(insert, rows)
            connection.execute("INSERT INTO sources (name, longest) VALUES ('studio', 30)")
            sum_anew(connection)
        spans = [
            Listening("studio", now - n * DAY, now - n * DAY + DAY - 60) for n in range(1, 366)
        ]
        write(connection, spans=spans)
    with player() as daemon, hub(folder, daemon.endpoint, "--clips", clips) as running:
        for words, path in {
            "History: today, with its days and weeks": "api/day",
            "History: half a year ago": f"api/day?day={date.today() - timedelta(180)}",
            "Totals of every day, as CSV": "api/daily.csv?source=studio",
            "Review": "api/clips",
        }.items():
            times = []
            for _ in range(10):
                began = time.perf_counter()
                assert running.request(path)[0] == 200
                times.append(1000 * (time.perf_counter() - began))
            yield words, f"median {median(times):.0f} ms, worst of 10 {max(times):.0f} ms"
    for options in (["--daily", "--since", "7d"], ["--daily", "--json"], []):
        began = time.perf_counter()
        run_cli("history", "--history", folder / "history.sqlite", *options, check=True)
        words = " ".join(["history", *options])
        yield f"`{words}`, with Python's start", f"{1000 * (time.perf_counter() - began):.0f} ms"


def _page_stream(url: str) -> socket.socket:
    address = urlsplit(url)
    stream = socket.create_connection((address.hostname, address.port))
    stream.sendall(b"GET /api/live HTTP/1.1\r\nHost: localhost\r\n\r\n")
    return stream


def _switch(daemon: Player, number: int) -> float:
    began = time.time()
    (daemon.end if number % 2 else daemon.start)("class0")
    return began


def _play(daemons: list[Player], page: socket.socket, seconds: float) -> None:
    """The daemons take turns, evenly, so the hub wakes for each message."""
    began, presence = time.monotonic(), {name: round(random.random(), 4) for name in CLASSES}
    for turn in range(round(seconds / SNAPSHOT_SECONDS) * len(daemons)):
        time.sleep(max(0, began + turn * SNAPSHOT_SECONDS / len(daemons) - time.monotonic()))
        beat, index = divmod(turn, len(daemons))
        daemon = daemons[index]
        daemon.hear(presence, level_db=random.uniform(-40, -20))
        if (beat + index) % 5 == 0:
            daemon.tell()
        if (beat + index) % 50 == 0:
            (daemon.end if daemon.is_playing("class0") else daemon.start)("class0")
        if index == 0:
            page.recv(1 << 22)


def _spread(seconds: list[float]) -> str:
    cuts = [1000 * cut for cut in quantiles(seconds, n=100)]
    return f"median {cuts[49]:.1f} ms, 99th percentile {cuts[98]:.1f} ms, of {len(seconds)}"


def _cpu_seconds(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # Linux's clock for a whole process.


def _peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
