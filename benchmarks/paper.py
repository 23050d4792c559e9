"""The paper's experiment and its six tables: python -m benchmarks.paper

With --readings, it compares the ways to read the paper's vague points instead.
"""

import argparse
import csv
import functools
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.accuracy import alone
from benchmarks.tables import print_table
from dlsm_live import Classifier
from dlsm_live.data.dataset import Recording
from dlsm_live.data.excerpts import Excerpt, decode
from dlsm_live.data.holdout import Lesson
from dlsm_live.learning.recipes.paper import CLIP_SAMPLES, FRONT_END, train_paper
from dlsm_live.learning.training import teach_default
from dlsm_live.parallel import quietly
from pretraining.corpus import CORPUS

CLASSES, TRAINED, SINGLES = ("bass", "flute"), 100, 5
PUBLISHED = {
    "Single: snapshots wrong": ("12.7 (7.6)", "10.6 (5.3)", "11.6 (5.2)"),
    "Single: clips wrong": ("3.2 (6.8)", "5.0 (6.8)", "4.1 (4.1)"),
    "Ensemble: snapshots wrong": ("8.6 (5.5)", "7.6 (6.3)", "8.1 (4.8)"),
    "Ensemble: snapshots undecided": ("1.5 (2.5)", "1.2 (3.5)", "1.4 (2.6)"),
    "Ensemble: clips wrong": ("0.0", "1.8 (6.1)", "0.9 (2.6)"),
    "Ensemble: clips undecided": ("0.6 (0.5)", "0.0", "0.3 (0.3)"),
}
READINGS = {
    "Ours: over a slowly falling peak": {},
    "With a Hann taper": {"front_end": replace(FRONT_END, tick_taper="hann")},
    "Each tick over its largest band": {
        "front_end": replace(FRONT_END, peak_decay_db_per_second=1e6)
    },
    "In decibels, 60 dB of range": {"front_end": replace(FRONT_END, tick_range_db=60)},
    "A bootstrap sample per liquid": {"bootstrap": True},
}


@functools.cache
def first_seconds():
    clips = {label: [] for label in CLASSES}
    with (CORPUS / "paper_set.csv").open() as file:
        for row in csv.DictReader(file):
            samples = np.concatenate(list(decode(CORPUS / row["path"])))
            clips[row["label"]].append(np.pad(samples, (0, CLIP_SAMPLES))[:CLIP_SAMPLES])
    return clips


def train_default(clips, rng):
    lessons = [
        Lesson(Recording(Path(), label), [Excerpt(0, 0, clip) for clip in some])
        for label, some in clips.items()
    ]
    return next(teach_default(lessons, rng, quietly)).model


def errors(model, clips):
    """(snapshots, clips) by (wrong, undecided) by class, in %. Silence and other are wrong."""
    result = np.zeros((2, 2, len(CLASSES)))
    for column, (label, some) in enumerate(clips.items()):
        messages = [message for clip in some for message in Classifier(model).process(clip)]
        for row, topic in enumerate(("snapshot", "window")):
            labels = np.array([message.label for message in messages if message.topic == topic])
            undecided = labels == "undecided"
            result[row, :, column] = np.mean((labels != label) & ~undecided), np.mean(undecided)
    return 100 * result


def experiment(train, splits):
    """The six tables' cells. The single machines are five of the ensemble's ten."""
    singles, ensembles = [], []
    for split in range(splits):
        rng, known, unknown = np.random.default_rng(split), {}, {}
        for label, some in first_seconds().items():
            shuffled = [some[index] for index in rng.permutation(len(some))]
            known[label], unknown[label] = shuffled[:TRAINED], shuffled[TRAINED:]
        model = train(known, rng)
        ensembles.append(errors(model, unknown).reshape(4, -1))
        singles += [errors(alone(model, liquid), unknown).sum(axis=1) for liquid in range(SINGLES)]
    tables = [*np.swapaxes(singles, 0, 1), *np.swapaxes(ensembles, 0, 1)]
    return [
        [f"{runs.mean():.1f} ({runs.std(ddof=1):.1f})" for runs in (*table.T, table.mean(axis=1))]
        for table in tables
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--readings", action="store_true")
    options = parser.parse_args()
    if options.readings:
        recipes = ((name, functools.partial(train_paper, **how)) for name, how in READINGS.items())
        rows = (
            [name, *(t[-1] for t in experiment(train, options.splits)[2:])]
            for name, train in recipes
        )
        print_table(["Reading", *list(PUBLISHED)[2:]], rows)
        return
    ours = [experiment(train, options.splits) for train in (train_paper, train_default)]
    for (title, published), paper, default in zip(PUBLISHED.items(), *ours, strict=True):
        rows = [
            ["Published", *published],
            ["`paper` recipe", *paper],
            ["`default` recipe", *default],
        ]
        print_table([f"{title}, % (deviation)", "Bass", "Flute", "Total"], rows)


if __name__ == "__main__":
    main()
