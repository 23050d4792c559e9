"""From a system's answers on the windows to the figures of the accuracy tables."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.windows import Windows
from dlsm_live import Classifier
from dlsm_live.model.parts import WINDOW_SNAPSHOTS, Floats, Model
from pretraining.corpus import CLASSES, LABELS

Mask = NDArray[np.bool_]
NOTHING = -1  # silence, or undecided


class Answers(NamedTuple):
    """A row per window."""

    label: NDArray[np.intp]  # among LABELS
    name: NDArray[np.intp]  # among CLASSES
    scores: Floats  # of bass and flute
    presence: Floats  # the same


def from_beliefs(labels: Floats, classes: Floats, presence: Floats) -> Answers:
    return Answers(labels.argmax(-1), classes.argmax(-1), labels[..., :2], presence[..., :2])


def live_answers(default: Model, instruments: Model, windows: Windows) -> list[Answers]:
    """The vote's, then each liquid's. Each second goes through a new Classifier."""
    count, liquids = len(windows.takes), len(default.liquids.leak)
    winners, scores = np.full((2, count), NOTHING), np.zeros((2, count, 2), np.float32)
    beliefs = [np.zeros((liquids, count, size), np.float32) for size in (3, len(CLASSES), 3)]
    for row, (second, take) in enumerate(zip(*windows, strict=True)):
        for index, model in enumerate((default, instruments)[: 1 + (take.form == "solo")]):
            classifier = Classifier(model, source="")
            window = [m for m in classifier.process(second) if m.topic == "window"][-1]
            if window.label in model.labels:
                winners[index, row] = model.labels.index(window.label)
            ballot = classifier.stepper.ballot
            beliefs[index][:, row, : len(model.labels)] = ballot.beliefs[WINDOW_SNAPSHOTS]
            if not index:
                beliefs[2][:, row] = ballot.sounding[1]
                for column, values in enumerate((window.scores, window.presence)):
                    scores[column, row] = values["bass"], values["flute"]
    return [Answers(*winners, *scores), *map(from_beliefs, *beliefs, strict=True)]


def _area_under_curve(scores: Floats, present: Mask) -> float:
    absent = np.sort(scores[~present])
    below, up_to = (np.searchsorted(absent, scores[present], side) for side in ("left", "right"))
    return float(np.mean(below + up_to) / 2 / len(absent))


def _calibration_error(presence: Floats, present: Mask) -> float:
    """The mean gap between presence and how often the class was there, over ten bins."""
    bins = np.minimum(presence * 10, 9).astype(int).ravel()
    return float(abs(np.bincount(bins, (presence - present).ravel())).sum() / presence.size)


def figures(windows: Windows, answers: Answers) -> dict[str, list[float]]:
    """Percentages, clean and in a room. A figure with no windows is left out."""
    form, kind, midi, in_room = map(windows.column, ("form", "kind", "midi", "in_room"))
    label = np.array([LABELS.index(each) for each in windows.column("label")])
    name = np.array([CLASSES.index(each or "other") for each in windows.column("name")])
    present = np.stack([windows.holding(each) for each in LABELS[:2]], axis=1)
    solo, named = form == "solo", label < 2
    said = np.where(answers.label == NOTHING, 2, answers.label)
    forced = np.sign(answers.scores[:, 1] - answers.scores[:, 0]) == 2 * label - 1

    def recall(hits: Mask, among: Mask, classes: NDArray[np.intp] = label) -> tuple:
        """The mean over the classes, so that each counts equally."""
        return among & solo, lambda m: np.mean(
            [hits[m & (classes == c)].mean() for c in set(classes[m])]
        )

    def finding(index: int, among: str) -> tuple:
        return form == among, lambda m: _area_under_curve(
            answers.presence[m, index], present[m, index]
        )

    measures = {
        "Other instruments called bass or flute": recall(said < 2, kind == "instrument"),
        "Solo bass and flute found": recall(said == label, named),
        "Sixteen classes, mean recall": recall(answers.name == name, name < 16, name),
        "Bass, flute or other, mean recall": recall(said == label, solo),
        "Bass against flute": recall(forced, named),
        "The same, MIDI 55-69": recall(forced, named & (midi >= 55) & (midi <= 69)),
        "Speech called bass or flute": recall(said < 2, kind == "speech"),
        "Everyday sounds called bass or flute": recall(said < 2, kind == "ambient"),
        **{
            f"Finding {LABELS[index]} in a {among}": finding(index, among)
            for among in ("duet", "band")
            for index in (0, 1)
        },
        "Calibration error of presence": (
            ~solo,
            lambda m: _calibration_error(answers.presence[m], present[m]),
        ),
    }
    return {
        title: [100 * measure(among & (in_room == room)) for room in (False, True)]
        for title, (among, measure) in measures.items()
        if among.any()
    }
