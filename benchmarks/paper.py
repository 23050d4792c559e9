"""The paper's experiment and its six tables: python -m benchmarks.paper

With --readings, it compares the ways to read the paper's vague points instead.
"""

import argparse
import csv
import functools

import numpy as np

from benchmarks.tables import print_table
from dlsm_live import train
from dlsm_live.engine.stepper import Stepper
from dlsm_live.engine.voting import SNAPSHOT, TIED, WINDOW
from dlsm_live.learning.recipe import PaperRecipe
from dlsm_live.learning.recipes.paper import CLIP_SAMPLES, train_paper
from dlsm_live.listening.sounds import decode
from dlsm_live.model.parts import BANDS, HOP, RATE, WINDOW_SNAPSHOTS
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
_LINEAR = {"taper": "none", "input_range_db": 0}
READINGS = {
    "Ours": {},
    "Synapses into input neurons": {"synapses_into_inputs": True},
    "City-block distance": {"distance": "city-block"},
    "City-block distance, linear input": {"distance": "city-block", **_LINEAR},
    "Differing coordinates": {"distance": "coordinates"},
    "Differing coordinates, linear input": {"distance": "coordinates", **_LINEAR},
    "Linear input": _LINEAR,
    "40 dB of input": {"input_range_db": 40},
    "No taper": {"taper": "none"},
    "A spike takes off the threshold": {"reset": "subtract"},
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


def by_recipe(recipe):
    return lambda clips, rng: train_paper(clips, recipe, rng)


def by_default(clips, rng):
    triples = [(clip, RATE, label) for label, some in clips.items() for clip in some]
    return train(triples, seed=int(rng.integers(1 << 32)))


def hear(model, clip, truth):
    """The share wrong or undecided as in PUBLISHED, by single machine; and the inner spike rate."""
    stepper, (channels, neurons) = Stepper(model), model.layout
    ballot, answers, rates = stepper.ballot, {SNAPSHOT: [], WINDOW: []}, []

    def note(kind, row):  # Silence and other are wrong.
        winner, singles = ballot.winners[kind], ballot.beliefs[row, :SINGLES].argmax(axis=1)
        heard = ballot.audible[row] if kind == SNAPSHOT else ballot.audible.any()
        wrong = (singles != truth) | ~heard
        answers[kind].append(
            np.broadcast_arrays(wrong, winner not in (truth, TIED), winner == TIED)
        )

    for number in stepper.snapshots(clip):
        note(SNAPSHOT, number % WINDOW_SNAPSHOTS)
        spikes = stepper.state[channels : channels + neurons].reshape(model.liquids.leak.shape)
        rates.append(spikes[:, BANDS:].mean() if spikes.shape[1] > BANDS else np.nan)
    note(WINDOW, WINDOW_SNAPSHOTS)
    snapshots, clips = (np.mean(some, axis=0) for some in answers.values())
    return [snapshots[0], clips[0], *snapshots[1:], *clips[1:]], np.mean(rates)


def experiment(fit, splits):
    """The six tables' cells, and the inner neurons' spikes a second.

    The single machines are five of the ensemble's ten.
    """
    errors, rates = np.zeros((splits, len(CLASSES), len(PUBLISHED), SINGLES)), []
    for split in range(splits):
        rng, known, unknown = np.random.default_rng(split), {}, {}
        for label, some in first_seconds().items():
            shuffled = [some[index] for index in rng.permutation(len(some))]
            known[label], unknown[label] = shuffled[:TRAINED], shuffled[TRAINED:]
        model = fit(known, rng)
        for place, (label, some) in enumerate(unknown.items()):
            shares, fired = zip(
                *(hear(model, c, model.labels.index(label)) for c in some), strict=True
            )
            errors[split, place] = 100 * np.mean(shares, axis=0)
            rates += fired
    cells = []
    for table, title in enumerate(PUBLISHED):
        machines = errors[:, :, table, : SINGLES if title.startswith("Single") else 1]
        columns = *machines.swapaxes(0, 1), machines.mean(axis=1)
        cells.append([f"{runs.mean():.1f} ({runs.std(ddof=1):.1f})" for runs in columns])
    return cells, np.mean(rates) * RATE / HOP


def compare_readings(recipe, splits):
    def row(name, changes):
        cells, rate = experiment(by_recipe(recipe.replace(**changes)), splits)
        return [name, f"{rate:.2f}", *(total.split()[0] for *_, total in cells)]

    rows = (row(*reading) for reading in READINGS.items())
    print_table(["Reading", "Inner spikes a second", *PUBLISHED], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--passes", type=int, default=PaperRecipe().most_passes)
    parser.add_argument("--recipe", choices=["paper", "default"], default="paper")
    parser.add_argument("--readings", action="store_true")
    options = parser.parse_args()
    recipe = PaperRecipe(most_passes=options.passes)
    if options.readings:
        compare_readings(recipe, options.splits)
        return
    fit = by_recipe(recipe) if options.recipe == "paper" else by_default
    cells, rate = experiment(fit, options.splits)
    rows = []
    for (title, published), ours in zip(PUBLISHED.items(), cells, strict=True):
        rows += [title, "Published", *published], ["", f"`{options.recipe}`", *ours]
    print_table(["% (deviation)", "", "Bass", "Flute", "Total"], rows)
    if options.recipe == "paper":
        print(f"\nAn inner neuron fires {rate:.2f} times a second.")


if __name__ == "__main__":
    main()
