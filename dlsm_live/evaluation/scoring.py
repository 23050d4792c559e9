"""Scores a model on labelled recordings."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, median

import numpy as np

from dlsm_live.data.dataset import Data, read_dataset
from dlsm_live.data.reading import Warn, warn_in_python
from dlsm_live.data.recording import JOINER, Recording
from dlsm_live.errors import DlsmError
from dlsm_live.evaluation.marking import Marks, mark, named_classes, right_answers
from dlsm_live.evaluation.report import ClassScore, PresenceScore, Report
from dlsm_live.model.file import load_model
from dlsm_live.model.labels import RESERVED
from dlsm_live.model.parts import Floats, Model
from dlsm_live.parallel import Progress, in_parallel, quietly

FOUND = 0.5  # the presence above which a class counts as found

type _ByTruth = Mapping[tuple[str, ...], Sequence[Marks]]


def evaluate(
    data: Data,
    model: str | Path | Model = "default",
    *,
    progress: Progress = quietly,
    warn: Warn = warn_in_python,
) -> Report:
    """Scores a model on a folder, a CSV or (samples, rate, label) triples, through the live code.

    A recording that cannot be used is left out, and `warn` is told why.

    >>> import numpy as np, dlsm_live
    >>> hiss = np.random.default_rng(0).normal(0, 0.05, 3 * 16_000)
    >>> report = dlsm_live.evaluate([(hiss, 16_000, "fan")], model="default")
    >>> report.classes["fan"].expected, report.mean_recall, report.false_events
    ('other', 1.0, 0)
    >>> report.presence["flute"].false_rate
    0.0
    """
    model = model if isinstance(model, Model) else load_model(model)
    dataset = read_dataset(data, model.labels, part="testing")
    for line in dataset.left_out:
        warn(line)
    report = score(model, [(recording, 0.0) for recording in dataset.recordings], progress, warn)
    if not report.classes:
        raise DlsmError(f"{dataset.name}: none of its recordings could be used")
    report.remarks = dataset.remarks
    return report


def score(
    model: Model, takes: Sequence[tuple[Recording, float]], progress: Progress, warn: Warn
) -> Report:
    """Each recording comes with the time from which it counts."""
    marked = defaultdict[tuple[str, ...], list[Marks]](list)
    results = in_parallel(lambda take: mark(model, *take), takes, "Scoring", progress)
    for index, (marks, problem) in enumerate(results):
        if problem:
            warn(problem)
        if marks:
            marked[takes[index][0].labels].append(marks)

    classes, confusion, recalls = {}, {}, defaultdict[bool, list[float]](list)
    order: dict[tuple[str, ...], int] = {
        (label,): place for place, label in enumerate(model.labels)
    }
    for truth in sorted(marked, key=lambda labels: (order.get(labels, len(order)), labels)):
        some, expected, name = marked[truth], right_answers(truth, model), JOINER.join(truth)
        answers = sum((marks.answers for marks in some), Counter[str]())
        confusion[name] = {label: answers[label] for label in (*model.labels, *RESERVED)}
        recall = sum(answers[label] for label in expected) / answers.total() if answers else None
        right = sum(marks.right for marks in some)
        classes[name] = ClassScore(
            JOINER.join(expected), answers.total(), recall, len(some), right, _delay(some)
        )
        if recall is not None:
            recalls[len(truth) > 1].append(recall)

    every = [marks for some in marked.values() for marks in some]
    seconds, false_events = sum(m.seconds for m in every), sum(m.false_events for m in every)
    counted = recalls[False] or recalls[True]  # a mixture's several right answers would flatter it
    return Report(
        model.name,
        round(seconds, 3),
        fmean(counted) if counted else None,
        _delay(every),
        false_events,
        round(3600 * false_events / seconds, 2) if seconds else 0.0,
        classes,
        confusion,
        {label: _presence(marked, label, at) for at, label in enumerate(named_classes(model))},
    )


def area_under_curve(sounding: Floats, absent: Floats) -> float:
    """The chance that one of `sounding` is above one of `absent`. A tie counts half."""
    absent = np.sort(absent)
    below, up_to = np.searchsorted(absent, sounding), np.searchsorted(absent, sounding, "right")
    return float(np.mean(below + up_to)) / 2 / len(absent)


def _presence(marked: _ByTruth, label: str, column: int) -> PresenceScore:
    parts = {sounds: [np.zeros(0, np.float32)] for sounds in (True, False)}
    for truth, some in marked.items():
        parts[label in truth] += (marks.presence[:, column] for marks in some)
    sounding, absent = map(np.concatenate, parts.values())
    recall, false_rate = (float(np.mean(p > FOUND)) if len(p) else None for p in (sounding, absent))
    auc = area_under_curve(sounding, absent) if len(sounding) and len(absent) else None
    return PresenceScore(len(sounding), recall, false_rate, auc)


def _delay(marked: Sequence[Marks]) -> float | None:
    delays = [marks.delay for marks in marked if marks.delay is not None]
    return round(median(delays), 3) if delays else None
