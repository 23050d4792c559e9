"""What the commands, the Python functions and the live view cost. Linux only.

python -m benchmarks.interfaces [start] [clips] [long] [python] [subscriber] [view] [--scale X]
"""

import argparse
import asyncio
import multiprocessing
import os
import pty
import select
import statistics
import subprocess
import sys
import tempfile
import termios
import time
import timeit
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dlsm_live import Classifier, Subscriber, evaluate, explain, load_model, trace
from dlsm_live.stream.connection import BACKLOG
from dlsm_live.stream.messages import encode
from tests.fakes import decision, fake_daemon
from tests.helpers import PROGRAM, free_endpoint, sound, started, write_audio

Row = tuple[str, str]
TERMINAL = os.environ | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
# A child's peak memory starts at its parent's, so the parent must be small.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} s of CPU, {self.megabytes:.0f} MB"


def cost_of(*arguments: object, one_core: bool = False) -> Cost:
    pin = ["taskset", "-c", str(max(os.sched_getaffinity(0)))] if one_core else []
    command = [sys.executable, "-c", MEASURE, *pin, *PROGRAM, *map(str, arguments)]
    return Cost(*map(float, subprocess.check_output(command).split()))


def classify(path: Path, one_core: bool = False) -> Cost:
    return cost_of("classify", path, one_core=one_core)


def music(seconds: float, rate: int) -> np.ndarray:
    """Flute and bass in turn over some noise, in stereo."""
    tune = np.concatenate([sound("flute", 5, rate), sound("bass", 5, rate)])
    noise = np.random.default_rng(0).normal(0, 0.003, (round(seconds * rate), 2))
    return np.resize(tune, len(noise))[:, None] + noise


@contextmanager
def on_terminal(*arguments: str) -> Iterator[tuple[subprocess.Popen, int]]:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with started([*PROGRAM, *arguments], env=TERMINAL, **streams) as process:
        os.close(theirs)
        yield process, ours
    os.close(ours)


@contextmanager
def daemon(folder: Path, channels: int = 1) -> Iterator[str]:
    """A real daemon that replays two minutes, once it publishes."""
    samples = np.tile(music(10, 22_050)[:, :1], channels)
    take, endpoint = write_audio(folder / "take.wav", samples, repeat=12), free_endpoint()
    with started([*PROGRAM, "run", "--input", take, "--bind", endpoint, "--channel", "each"]):
        with Subscriber(endpoint, "window", timeout=120) as stream:
            stream.receive()
        yield endpoint


def start(folder: Path, scale: float) -> Iterator[Row]:
    def first_output(words: bytes, *arguments: str) -> float:
        began, seen = time.perf_counter(), b""
        with on_terminal(*arguments) as (_, terminal):
            while words not in seen:
                seen += os.read(terminal, 1 << 16)
            return time.perf_counter() - began

    runs = max(3, round(15 * scale))
    with daemon(folder) as endpoint:
        for name, case in {
            "`--help`": (b"Usage", "--help"),
            "`devices`": (b"device", "devices"),
            "`watch`, first screen": (b"Ctrl-C", "watch", endpoint),
            "`watch --json`, first message": (b"{", "watch", "--json", endpoint),
        }.items():
            median = statistics.median(first_output(*case) for _ in range(runs))
            yield name, f"{median:.3f} s (median of {runs})"


def clips(folder: Path, scale: float) -> Iterator[Row]:
    samples, count = music(12, 44_100), round(5000 * scale)
    for number in range(count):
        first = number * 88
        write_audio(folder / f"{number}.wav", samples[first : first + 88_200, 0], 44_100)
    yield "`classify`, one WAV of 2 s", str(sorted(classify(folder / "0.wav") for _ in range(5))[2])
    yield f"`classify`, {count:,} of them", str(classify(folder))
    yield "The same on one core", str(classify(folder, one_core=True))


def long(folder: Path, scale: float) -> Iterator[Row]:
    minute, minutes = music(60, 44_100), max(1, round(60 * scale))
    for name, samples, length in (
        ("mono MP3", minute[:, 0], minutes),
        ("stereo WAV", minute, 1),
        ("stereo WAV", minute, 3 * minutes),
    ):
        path = write_audio(folder / f"long.{name[-3:].lower()}", samples, 44_100, repeat=length)
        cost = classify(path, one_core=True)
        speed = f"{60 * length / cost.seconds:,.0f} times real time"
        yield f"`classify`, {length} min of 44.1 kHz {name}, one core", f"{cost}; {speed}"


def python(folder: Path, scale: float) -> Iterator[Row]:
    def took(function, *arguments, **options) -> str:
        seconds = timeit.repeat(lambda: function(*arguments, **options), number=1, repeat=2)
        return f"{1e3 * min(seconds):,.1f} ms"

    model = load_model("default")
    yield "`load_model`", took(load_model, "default")
    yield "`Classifier`, of a loaded model", took(Classifier, model)
    for seconds in (60 * scale, 600 * scale):
        data = [(sound(name, seconds / 2), 22_050, name) for name in ("bass", "flute")]
        samples = np.concatenate([each for each, *_ in data])
        yield f"`trace`, {seconds:.0f} s", took(trace, samples, model, sample_rate=22_050)
        yield f"`evaluate`, {seconds:.0f} s", took(evaluate, data, model)
        yield f"`explain`, {seconds:.0f} s", took(explain, data, model)


def flood(endpoint: str, count: int) -> None:
    frames = [encode(decision(seq=number)) for number in range(count)]
    with fake_daemon(endpoint) as publisher:
        publisher.await_subscriptions()
        publisher.send(*frames)
        publisher.socket.recv()  # The subscriber leaves.


def subscriber(folder: Path, scale: float) -> Iterator[Row]:
    count = max(BACKLOG, round(500_000 * scale))

    def blocking(stream: Subscriber) -> None:
        for message in stream:
            if message.seq == count - 1:
                break

    async def with_asyncio(stream: Subscriber) -> None:
        async for message in stream:
            if message.seq == count - 1:
                break

    for name, read in (("blocking", blocking), ("asyncio", lambda s: asyncio.run(with_asyncio(s)))):
        endpoint = free_endpoint()
        publisher = multiprocessing.get_context("spawn").Process(
            target=flood, args=(endpoint, count)
        )
        publisher.start()
        with Subscriber(endpoint, timeout=120) as stream:
            stream.receive()
            began = time.perf_counter()
            read(stream)
            rate = (count - 1 - stream.missed) / (time.perf_counter() - began)
        publisher.join()
        yield f"`Subscriber`, {name}", f"{rate:,.0f} messages a second, {stream.missed} missed"


def view(folder: Path, scale: float) -> Iterator[Row]:
    def cpu_seconds_after(seconds: float) -> float:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            if select.select([terminal], [], [], left)[0]:
                os.read(terminal, 1 << 16)
        threads = Path(f"/proc/{watch.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    seconds = max(5, 30 * scale)
    for sources in (1, 8):
        with (
            daemon(folder, sources) as endpoint,
            on_terminal("watch", endpoint) as (watch, terminal),
        ):
            before = cpu_seconds_after(10)  # The timeline fills.
            share = (cpu_seconds_after(seconds) - before) / seconds
        yield f"The live view at 80x24, {sources} source(s)", f"{share:.1%} of a core"


def main() -> None:
    parts = {part.__name__: part for part in (start, clips, long, python, subscriber, view)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--scale", type=float, default=1.0, help="shrink the work for a quick run")
    arguments = parser.parse_args()
    print("| Measure | Result |\n| --- | --- |")
    for name in arguments.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            classify(write_audio(Path(folder, ".warm.wav"), sound("flute")))  # Fill numba's cache.
            for measure, result in parts[name](Path(folder), arguments.scale):
                print(f"| {measure} | {result} |", flush=True)


if __name__ == "__main__":
    main()
