"""Our CPU time beside the peers', in turn, on one thread.

    python -m benchmarks.speed [yamnet] [brian2] [blocks] [--model NAME]... [--rounds N]

Needs the corpus and the test extra. The peers have no build for our Python, so they run in their
own process, through ../shared/peers/python. Brian2 needs g++.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import soxr
lazy import brian2_liquid  # Only its network and input: Brian2 itself loads in the other process.

from benchmarks.live_sounds import SHARED, medley
from benchmarks.tables import print_table
from dlsm_live import Classifier
from dlsm_live.engine.kernels.jit import entry_point
from dlsm_live.engine.liquid import plan_wiring, rest, step_liquids
from dlsm_live.learning.wiring import paper_liquids
from dlsm_live.model.bundled import BUNDLED
from dlsm_live.model.file import load_model
from dlsm_live.model.parts import BANDS, RATE, SNAPSHOT_SAMPLES

PEERS = SHARED / "peers"
sys.path.append(str(PEERS))


def cpu_seconds(work, *arguments):
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


def feed(classifier, samples, block):
    for start in range(0, len(samples), block):
        classifier.process(samples[start : start + block])


def sounds(seconds):
    noise = np.random.default_rng(0).uniform(-1, 1, seconds * RATE).astype(np.float32)
    return {"Music": medley(seconds * RATE // 2), "Loud noise": noise, "Silence": 0 * noise}


@contextmanager
def yamnet_clock():
    """Gives a function from samples to the CPU seconds that YAMNet spends on them."""
    script = Path(__file__).with_name("speed_yamnet.py")
    command = [PEERS / "python", "-P", script, str(SNAPSHOT_SAMPLES)]
    env = os.environ | {"PYTHONPATH": str(PEERS), "OPENBLAS_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, env=env, **pipes) as peer,
    ):

        def clock(samples):
            np.save(file := Path(folder, "samples.npy"), samples)
            print(file, file=peer.stdin, flush=True)
            return float(peer.stdout.readline() or sys.exit("YAMNet's process ended early"))

        yield clock


def yamnet(options, seconds=60):
    models = {name: load_model(name) for name in options.models}
    ways = {"at once": seconds * RATE, "a snapshot at a time": SNAPSHOT_SAMPLES}
    runs = [(model, way) for model in models for way in ways]

    def ours(model, way, samples):
        return cpu_seconds(feed, Classifier(models[model]), samples, ways[way])

    def rows(theirs):
        for sound, samples in sounds(seconds).items():
            for run in runs:
                ours(*run, samples[:RATE])  # Loads the kernels.
            times = [
                [*(ours(*run, samples) for run in runs), theirs(samples)]
                for _ in range(options.rounds)
            ]
            *costs, peer = np.median(times, axis=0) * 1e3 / seconds
            for (model, way), cost in zip(runs, costs, strict=True):
                yield f"{sound}, {way}", model, f"{cost:.2f}", f"{peer:.2f}", f"{peer / cost:.1f}"

    header = ["CPU per second of audio", "Model", "dlsm-live, ms", "`yamnet_int8`, ms", "Ratio"]
    with yamnet_clock() as theirs:
        print_table(header, rows(theirs))


@entry_point
def _drive(wiring, activity, channels):
    for tick in range(len(channels)):
        step_liquids(wiring, activity, channels[tick], tick, 1, channels[0, :0])


def brian2(options, ticks=30_000):
    def rows():
        for weight in (0.2, 0.6):
            brian2_liquid.WEIGHT = weight
            source, target, weights = brian2_liquid.network()
            liquids = replace(
                paper_liquids(np.random.default_rng(0)),
                synapse_from=source,
                synapse_to=target,
                synapse_weights=weights,
            )
            wiring = plan_wiring(_by_column(liquids))
            channels = np.float32(brian2_liquid.drive(ticks))
            _drive(wiring, rest(wiring), channels[:1])  # Loads the kernels.
            command = [PEERS / "python", brian2_liquid.__file__, "standalone"]
            command += [f"--weight={weight}", f"--steps={ticks}"]
            times = []
            for _ in range(options.rounds):
                own = cpu_seconds(_drive, wiring, activity := rest(wiring), channels)
                result = json.loads(subprocess.check_output(command).splitlines()[-1])
                times.append((own, result["cpu"]))
            ours, theirs = np.median(times, axis=0) * 1e6 / ticks
            spikes = f"{activity.counts.sum(dtype=int):,} / {result['spikes']:,}"
            yield weight, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}", spikes

    print_table(
        ["Weight", "dlsm-live, µs a tick", "Brian2, µs", "Ratio", "Spikes, ours / its"], rows()
    )


def _by_column(liquids):
    """The peer numbers a liquid's neurons row by row. The network stays the same."""
    liquid, row, column = np.unravel_index(np.arange(liquids.leak.size), (10, 5, BANDS))
    place = liquid * 5 * BANDS + np.where(row, BANDS + 4 * column + row - 1, column)
    return replace(
        liquids, synapse_from=place[liquids.synapse_from], synapse_to=place[liquids.synapse_to]
    )


def blocks(options):
    music, rates = sounds(60)["Music"], (RATE, 44_100, 48_000)

    def cost(model, rate, block):
        samples = soxr.resample(music, RATE, rate)
        samples = np.tile(samples, 60) if block == "An hour" else samples
        size, rounds = (len(samples), 1) if block == "An hour" else (block, 3)
        times = [cpu_seconds(feed, Classifier(model, rate), samples, size) for _ in range(rounds)]
        return f"{np.median(times) * 1e3 * rate / len(samples):.2f}"

    sizes = (64, 256, 1024, 4096, 65_536, "An hour")
    for name in options.models:
        model, title = load_model(name), f"`{name}`: ms of CPU per second, by block"
        rows = ([size, *(cost(model, rate, size) for rate in rates)] for size in sizes)
        print_table([title, *(f"{rate} Hz" for rate in rates)], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (yamnet, brian2, blocks)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", choices=parts)
    parser.add_argument("--model", dest="models", action="append", help="default: all bundled")
    parser.add_argument("--rounds", type=int, default=5, help="turns for us and for the peer")
    arguments = parser.parse_args()
    arguments.models = arguments.models or BUNDLED
    for name in arguments.parts or parts:
        parts[name](arguments)
