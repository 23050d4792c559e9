"""Sounds for the live benchmarks, from instruments that the bundled models never heard."""

import csv

import numpy as np
import soxr

from tests.helpers import RATE, ROOT, read_audio

SHARED = ROOT.parent / "shared"
SNAPSHOT_FRAMES = 34 * 128
INSTRUMENTS = ("flute", "bass")


def clips(label, seed=0):
    """Without end and in random order: clips that start at their onset and peak at -12 dBFS."""
    with (SHARED / "corpus/manifest.csv").open() as file:
        rows = [r for r in csv.DictReader(file) if (r["split"], r["label"]) == ("check", label)]
    random = np.random.default_rng(seed)
    while True:
        for index in random.permutation(len(rows)):
            samples = read_audio(SHARED / "corpus" / rows[index]["path"])[:, 0]
            samples *= 0.25 / np.abs(samples).max()
            yield samples[np.argmax(np.abs(samples) > 0.0025) :]


def passage(label, frames):
    """Notes of up to a second, one after another."""
    notes, source = [], clips(label)
    while sum(map(len, notes)) < frames:
        notes.append(next(source)[:RATE])
    return np.concatenate(notes)[:frames]


def medley(frames_each, rate=RATE):
    """A passage of each instrument in turn."""
    samples = np.concatenate([passage(label, frames_each) for label in INSTRUMENTS])
    return samples if rate == RATE else soxr.resample(samples, RATE, rate)
