"""What the running daemon costs, and how soon it answers, on a virtual microphone.

    python -m benchmarks.live [cpu latency onset start channels] [--seconds 60]

Run it on an idle machine. `onset` needs ../shared/peers, for YAMNet.
"""

import argparse
import itertools
import os
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.live_children import PROGRAM as CHILD
from benchmarks.live_children import blocks
from benchmarks.live_sounds import INSTRUMENTS, SHARED, SNAPSHOT_FRAMES, clips, medley
from tests.helpers import RATE, started, wait_until
from tests.tools.daemons import daemon, resources
from tests.tools.sound_servers import virtual_mic

# Behind a sound server the daemon asks for the model's rate. A sound card makes it resample.
RATES = (RATE, 48_000)
NOTE_SECONDS = 1.0
NOTE_FRAMES = round(NOTE_SECONDS * RATE)


@contextmanager
def music(rate):
    with virtual_mic(rate) as mic, mic.playing(np.tile(medley(5 * RATE, rate), 100)):
        yield mic


def read_for(live, seconds):
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        live.receive(left)


def percent_of_core(pid, wait):
    def used():
        tasks = Path(f"/proc/{pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9

    before, began = used(), time.monotonic()
    wait()
    return 100 * (used() - before) / (time.monotonic() - began)


def cpu(seconds):
    """The daemon with one subscriber, and a script that only captures, three times in turn."""
    for rate in RATES:
        ours, bare = [], []
        with music(rate) as mic:
            for _ in range(3):
                with started([*CHILD, "capture", rate], env=mic.env) as script:
                    script.stdout.readline()
                    bare.append(percent_of_core(script.pid, lambda: time.sleep(seconds / 6)))
                with daemon("--sample-rate", rate, env=mic.env) as live:
                    live.until("window")
                    pid = live.process.pid
                    ours.append(percent_of_core(pid, lambda: read_for(live, seconds / 6)))
        extra = np.subtract(ours, bare)
        print(
            f"CPU at {rate} Hz: daemon {np.mean(ours):.2f}% of a core, capture alone "
            f"{np.mean(bare):.2f}%: {extra.mean():.2f}% more "
            f"({extra.min():.2f} to {extra.max():.2f})"
        )


def latency(seconds):
    """From the start of the callback that holds a snapshot's last sample, to another process."""
    for rate in RATES:
        with music(rate) as mic, tempfile.TemporaryFile() as times:
            options = {"program": [*CHILD, "timed"], "env": mic.env, "stdout": times}
            with daemon("--sample-rate", rate, **options) as live:
                live.until("window")
                read_for(live, 2 * seconds)
                snapshots = live.seen("snapshot")
                assert not any(live.stop()["lost"].values()), "audio was lost: is the machine busy?"
            times.seek(0)
            frames, began = np.loadtxt(times).T
        ends = [np.ceil((m["seq"] + 1) * SNAPSHOT_FRAMES * rate / RATE) for m in snapshots]
        delays = 1e3 * ([m["received"] for m in snapshots] - began[np.searchsorted(frames, ends)])
        print(
            f"Callback to subscriber at {rate} Hz, {len(delays)} snapshots: median "
            f"{np.median(delays):.2f} ms, p99 {np.percentile(delays, 99):.2f}, "
            f"most {delays.max():.2f}"
        )


def onset(seconds):
    """Notes after silence. An onset is timed as it reaches a second client of the microphone."""
    random = np.random.default_rng(0)
    notes = zip(itertools.cycle(INSTRUMENTS), itertools.cycle(map(clips, INSTRUMENTS)))
    track, played = [np.zeros(RATE)], []
    while (at := sum(map(len, track))) < 2 * seconds * RATE:
        label, source = next(notes)
        played.append((label, at))
        track += [next(source)[:NOTE_FRAMES], np.zeros(RATE)]
        track += [np.zeros(random.integers(SNAPSHOT_FRAMES))]
    track = np.concatenate(track).astype(np.float32)
    with virtual_mic() as mic, daemon(env=mic.env) as live:
        live.until("window")
        with _reference_client(mic) as heard, mic.playing(track):
            read_for(live, len(track) / RATE + 1)
    samples = np.concatenate([block for block, _ in heard])
    arrived = np.concatenate([now - np.arange(len(block))[::-1] / RATE for block, now in heard])
    ours, first = [], 0
    for label, _ in played:
        first += np.flatnonzero(samples[first:])[0]
        delays = [m["received"] - arrived[first] for m in live.seen("snapshot", label=label)]
        ours.append(min((d for d in delays if 0 < d < NOTE_SECONDS), default=np.inf))
        first += round((NOTE_SECONDS + 0.5) * RATE)
    print(f"Onset to the first right answer, {len(played)} notes:")
    for name, delays in [
        ("dlsm-live", ours),
        ("YAMNet, deciding as often", _yamnet_delays(track, played, SNAPSHOT_FRAMES)),
        ("YAMNet, every 20 ms", _yamnet_delays(track, played, RATE // 50)),
    ]:
        median, p90 = np.percentile(np.multiply(delays, 1e3), [50, 90], method="higher")
        missed = np.isinf(delays).sum()
        print(f"  {name}: median {median:.0f} ms, p90 {p90:.0f} ms, {missed} not within the note")


@contextmanager
def _reference_client(mic):
    heard, done = [], threading.Event()

    def keep():
        for piece, now in blocks(RATE, mic.env["PULSE_SERVER"]):
            heard.append((np.frombuffer(piece, np.float32), now))
            if done.is_set():
                break

    (thread := threading.Thread(target=keep, daemon=True)).start()
    wait_until(lambda: heard)
    yield heard
    done.set()
    thread.join()


def _yamnet_delays(track, played, hop):
    """The same track through a sliding window, on the peers' own Python."""
    peers, script = SHARED / "peers", Path(__file__).with_name("live_yamnet.py")
    notes = [(INSTRUMENTS.index(label), at, at + NOTE_FRAMES) for label, at in played]
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, track=track, notes=notes)
        command = [peers / "python", "-P", script, file.name, str(hop)]
        env = os.environ | {"PYTHONPATH": str(peers), "OPENBLAS_NUM_THREADS": "1"}
        return [float(line) for line in subprocess.check_output(command, env=env).split()]


def start(_):
    """From starting the process, and its memory once it has run for two seconds."""
    with music(RATE) as mic, tempfile.TemporaryDirectory() as cache:
        for name, repeats in (("cold", 1), ("warm", 5)):
            rows = []
            for _ in range(repeats):
                began = time.monotonic()
                with daemon(env=mic.env | {"NUMBA_CACHE_DIR": cache}) as live:
                    decided = live.until("snapshot")["received"] - began
                    read_for(live, 2)
                    first = live.messages[0]["received"] - began
                    rows.append((first, decided, resources(live.process.pid)[2]))
            first, decided, memory = np.median(rows, axis=0)
            print(
                f"Start with a {name} cache: first message {first:.2f} s, "
                f"first snapshot {decided:.2f} s; resident memory {memory:.0f} MB"
            )


def channels(seconds):
    """Held to one core with its feeder. A snapshot is late if the next one is due by then."""
    core = max(os.sched_getaffinity(0))
    for rate in RATES:
        with tempfile.NamedTemporaryFile(suffix=".npy") as loop:
            np.save(loop.name, medley(RATE, rate))
            for count in (64, 128, 256, 512):
                program = [
                    "taskset",
                    "-c",
                    core,
                    *CHILD,
                    "looped",
                    loop.name,
                    rate,
                    count,
                    1e9,
                    "live",
                ]
                if not _keeps_up(program, rate, count, seconds / 6):
                    break


def _keeps_up(program, rate, count, seconds):
    with daemon("--channel", "each", "--channels", count, program=program) as live:
        live.until("snapshot")
        load = percent_of_core(live.process.pid, lambda: read_for(live, seconds))
        lost = sum(live.stop()["lost"].values())
    clock = time.time() - time.monotonic()
    ages = np.array([m["received"] + clock - m["time"] for m in live.seen("snapshot")])
    late = np.sum(ages > SNAPSHOT_FRAMES / RATE)
    print(
        f"{count} channels at {rate} Hz: {load:.0f}% of a core, slowest snapshot "
        f"{1e3 * ages.max():.0f} ms, {late} of {len(ages)} late, {lost} samples lost"
    )
    return not (late or lost)


if __name__ == "__main__":
    measures = {f.__name__: f for f in (cpu, latency, start, channels, onset)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", metavar="|".join(measures))
    parser.add_argument("--seconds", type=float, default=60, help="scales every measure's length")
    options = parser.parse_args()
    for name in options.measures or measures:
        measures[name](options.seconds)
