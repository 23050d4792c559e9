"""What `train` and `evaluate` give and cost, run as a user would. Needs the corpus.

python -m benchmarks.training [oboe] [many] [extend] [sizes]
"""

import csv
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.interfaces import cost_of, music
from benchmarks.tables import print_table
from pretraining import corpus
from tests.helpers import PROGRAM, write_audio

TEN = (
    "acoustic_guitar cello clarinet electric_guitar french_horn oboe piano saxophone trumpet violin"
)


def listing(path, clips, column="detail"):
    with path.open("w", newline="") as file:
        rows = ((clip.path, getattr(clip, column), clip.group) for clip in clips)
        csv.writer(file).writerows([("path", "label", "group"), *rows])
    return path


def train(folder, clips, *options):
    return cost_of("train", listing(folder / "train.csv", clips), "-o", folder / "m.npz", *options)


def score(folder, clips, column="detail", model=None):
    data, model = listing(folder / "test.csv", clips, column), model or folder / "m.npz"
    command = [*PROGRAM, "evaluate", data, "--json", "--model", model]
    return json.loads(subprocess.run(command, capture_output=True).stdout)


def summary(report):
    classes = report["classes"].values()
    right, count = (
        sum(each[key] for each in classes) for key in ("recordings_right", "recordings")
    )
    return f"{report['mean_recall']:.1%} of windows, {right} of {count} recordings"


def clips_of(*details):
    return [clip for clip in corpus.manifest() if clip.detail in details]


def checks(*kinds):
    return [clip for clip in corpus.manifest() if clip.part == corpus.CHECK and clip.kind in kinds]


def oboe(folder):
    clips = clips_of("oboe", "clarinet")
    real, rest = ([c for c in clips if (c.group == "iowa") == side] for side in (True, False))
    for seed in range(3):
        cost = train(folder, real, "--seed", seed)
        yield f"Oboe or clarinet, seed {seed}", f"{summary(score(folder, rest))}; {cost}"
    report = score(folder, checks("speech", "ambient"), "kind")
    yield "Unheard speech and noise", f"{summary(report)}, {report['false_events']} false events"
    train(folder, rest)
    yield "The other way round", summary(score(folder, real))


def many(folder):
    """Each instrument's second largest group is held out."""
    known, unknown = [], []
    for clips in map(clips_of, TEN.split()):
        held, _ = Counter(clip.group for clip in clips).most_common(2)[1]
        for clip in clips:
            (unknown if clip.group == held else known).append(clip)
    cost, report = train(folder, known), score(folder, unknown)
    yield "Ten instruments", f"{summary(report)}; {cost}"
    yield "Their recall", ", ".join(f"{k} {v['recall']:.0%}" for k, v in report["classes"].items())


def extend(folder):
    tests = checks("bass", "flute", "speech", "ambient")
    yield "The bundled model, on the check part", summary(score(folder, tests, "label", "default"))
    cost = train(folder, clips_of("saxophone"), "--extend", "default")
    yield "After adding saxophone to it", f"{summary(score(folder, tests, 'label'))}; {cost}"


def sizes(folder):
    rng = np.random.default_rng(0)
    sounds = {"music": music(60, 44_100)[:, 0], "noise": rng.uniform(-0.9, 0.9, 60 * 44_100)}
    for minutes in (6, 60, 600):
        data, model = folder / f"{minutes}", folder / "m.npz"
        for name, minute in sounds.items():
            for take in range(3):
                write_audio(data / f"{name}/{take}.wav", minute, 44_100, repeat=minutes // 6)
        yield f"`train`, {minutes} min", cost_of("train", data, "-o", model)
        yield f"`evaluate`, {minutes} min", cost_of("evaluate", data, "--model", model)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (oboe, many, extend, sizes)}
    with tempfile.TemporaryDirectory() as scratch:
        rows = (row for name in sys.argv[1:] or parts for row in parts[name](Path(scratch)))
        print_table(["Measure", "Result"], rows)
