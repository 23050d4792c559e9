"""Our CPU time beside the peers', in turn, on one thread.

    python -m benchmarks.speed [yamnet] [brian2] [blocks] [--brian2-python PATH]

Needs the corpus and the bench extra. Brian2 needs a Python 3.12 with brian2 and scipy, and g++.
"""

import argparse
import json
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import soxr

from benchmarks.live_sounds import SHARED, medley
from benchmarks.tables import print_table
from dlsm_live import Classifier
from dlsm_live.engine.kernels.jit import entry_point
from dlsm_live.engine.liquid import plan_wiring, rest, step_liquids
from dlsm_live.learning.wiring import paper_liquids
from dlsm_live.model.file import load_model
from dlsm_live.model.parts import BANDS, RATE, SNAPSHOT_SAMPLES

sys.path.append(str(SHARED / "peers"))
ROUNDS = 5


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


def yamnet(_):
    from taggers import yamnet_int8

    def tag(samples):
        for end in range(SNAPSHOT_SAMPLES, len(samples) + 1, SNAPSHOT_SAMPLES):
            yamnet_int8(samples[max(end - RATE, 0) : end])

    def rows(seconds=60):
        for name, samples in sounds(seconds).items():
            for block in (len(samples), SNAPSHOT_SAMPLES):
                times = [
                    (cpu_seconds(feed, Classifier(), samples, block), cpu_seconds(tag, samples))
                    for _ in range(ROUNDS)
                ]
                ours, theirs = np.median(times, axis=0) * 1e3 / seconds
                given = "at once" if block > RATE else "a snapshot at a time"
                yield f"{name}, {given}", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}"

    print_table(["CPU per second of audio", "dlsm-live, ms", "`yamnet_int8`, ms", "Ratio"], rows())


@entry_point
def _drive(wiring, activity, channels):
    for tick in range(len(channels)):
        step_liquids(wiring, activity, channels[tick], tick, channels[0, :0])


def brian2(options, ticks=30_000):
    import brian2_liquid as peer

    def rows():
        for weight in (0.2, 0.6):
            peer.WEIGHT = weight
            source, target, weights = peer.network()
            liquids = replace(
                paper_liquids(np.random.default_rng(0)),
                synapse_from=source,
                synapse_to=target,
                synapse_weights=weights,
            )
            wiring, channels = plan_wiring(_by_column(liquids)), np.float32(peer.drive(ticks))
            times = [
                cpu_seconds(_drive, wiring, a := rest(wiring), channels) for _ in range(ROUNDS)
            ]
            command = [options.brian2_python, peer.__file__, "standalone", f"--weight={weight}"]
            theirs = json.loads(subprocess.check_output(command).splitlines()[-1])
            ours = np.median(times) * 1e6 / ticks
            spikes = f"{a.counts.sum(dtype=int):,} / {theirs['spikes']:,}"
            yield (
                weight,
                f"{ours:.2f}",
                theirs["us_per_step"],
                f"{theirs['us_per_step'] / ours:.1f}",
                spikes,
            )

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


def blocks(_):
    model, music, rates = load_model("default"), sounds(60)["Music"], (RATE, 44_100, 48_000)

    def cost(rate, block):
        samples = soxr.resample(music, RATE, rate)
        samples = np.tile(samples, 60) if block == "An hour" else samples
        size, rounds = (len(samples), 1) if block == "An hour" else (block, 3)
        times = [cpu_seconds(feed, Classifier(model, rate), samples, size) for _ in range(rounds)]
        return f"{np.median(times) * 1e3 * rate / len(samples):.2f}"

    sizes = (64, 256, 1024, 4096, 65_536, "An hour")
    rows = ([size, *(cost(rate, size) for rate in rates)] for size in sizes)
    print_table(["Block: ms of CPU per second", *(f"{rate} Hz" for rate in rates)], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (yamnet, brian2, blocks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--brian2-python", default=sys.executable)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments)
