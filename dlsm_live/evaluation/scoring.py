"""Scores a model on labelled recordings, from the messages that a daemon would publish."""

from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from dlsm_live.audio.conversion import to_mono
from dlsm_live.audio.files import Samples
from dlsm_live.data.dataset import Recording
from dlsm_live.data.pauses import STEP_SECONDS, playing_power
from dlsm_live.listening.classifier import Heard
from dlsm_live.listening.files import Observer, classify_file
from dlsm_live.listening.verdict import Verdict
from dlsm_live.model.labels import OTHER, RESERVED, SILENCE
from dlsm_live.model.parts import SNAPSHOT_SECONDS, WINDOW_SNAPSHOTS, Model
from dlsm_live.parallel import Progress, in_parallel
from dlsm_live.stream.messages import Event, Snapshot

_WINDOW_SECONDS = WINDOW_SNAPSHOTS * SNAPSHOT_SECONDS


class ClassScore(Struct):
    expected: str  # the right answer: the class itself, or `other` if the model lacks it
    windows: int
    recall: float | None
    recordings: int
    recordings_right: int
    delay_seconds: float | None


class Report(Struct):
    model: str
    seconds: float
    mean_recall: float | None
    delay_seconds: float | None
    false_events: int
    false_events_per_hour: float
    classes: dict[str, ClassScore]
    confusion: dict[str, dict[str, int]]  # windows, by truth and then by answer


class _Result(NamedTuple):
    seconds: float
    answers: Counter[str]
    right: bool
    delay: float | None
    false_events: int


class _Marker(Observer):
    """Marks one recording, from `start` seconds on."""

    def __init__(self, expected: str, start: float) -> None:
        self.verdict, self._expected, self._start = Verdict(), expected, start
        self._labels: list[str] = []
        self._levels, self._right_at, self._false_events = array("f"), array("d"), 0
        self._frames, self._rate = 0, 1
        self._powers, self._rest = array("f"), np.zeros(0, np.float32)

    def hear(self, block: Samples, rate: int) -> None:
        self._frames, self._rate = self._frames + len(block), rate
        samples, step = np.concatenate([self._rest, to_mono(block)]), int(STEP_SECONDS * rate)
        whole, self._rest = np.split(samples, [len(samples) // step * step])
        self._powers.frombytes(whole.reshape(-1, step).var(axis=1).tobytes())

    def add(self, messages: list[Heard]) -> None:
        for message in messages:
            since = message.offset - self._start + 1e-3
            if isinstance(message, Event):
                wrong = message.state == "start" and message.label != self._expected
                self._false_events += wrong and since >= _WINDOW_SECONDS
            elif isinstance(message, Snapshot):
                if since >= SNAPSHOT_SECONDS:
                    self.verdict.add([message])
                    if message.label == self._expected:
                        self._right_at.append(message.offset)
            elif since >= _WINDOW_SECONDS:
                self._labels.append(message.label)
                self._levels.append(message.level_db)

    def result(self) -> _Result:
        ignored, powers = self._expected == OTHER, np.array(self._powers)
        playing = playing_power(powers)
        floor = -np.inf if ignored else 10 * np.log10(max(playing, 1e-30))
        pairs = zip(self._labels, self._levels, strict=True)
        answers = Counter(label for label, level in pairs if level >= floor)
        if ignored:
            del answers[SILENCE]
        onset = int(np.argmax(powers >= playing)) * int(STEP_SECONDS * self._rate) / self._rate
        delay = next((time - onset for time in self._right_at if time > onset), None)
        right = self.verdict.label in ((OTHER, SILENCE) if ignored else (self._expected,))
        seconds, timed = self._frames / self._rate - self._start, not (ignored or self._start)
        return _Result(seconds, answers, right, delay if timed else None, self._false_events)


def evaluate(
    model: Model,
    takes: Sequence[tuple[Recording, float]],
    progress: Progress,
    warn: Callable[[str], None],
) -> Report:
    """Each recording comes with the time from which it counts."""

    def expected(truth: str) -> str:
        return truth if truth in model.labels else OTHER

    def mark(take: tuple[Recording, float]) -> tuple[_Result | None, str | None]:
        marker = _Marker(expected(take[0].label), take[1])
        problem = classify_file(str(take[0].path), model, [marker]).problem
        return marker.result() if marker.verdict.snapshots else None, problem

    results: dict[str, list[_Result]] = {}
    for index, (result, problem) in enumerate(in_parallel(mark, takes, "Scoring", progress)):
        if problem:
            warn(problem)
        if result:
            results.setdefault(takes[index][0].label, []).append(result)

    classes, confusion = {}, {}
    order = {label: place for place, label in enumerate(model.labels)}
    for truth in sorted(results, key=lambda label: (order.get(label, len(order)), label)):
        some, answers = results[truth], Counter[str]()
        for result in some:
            answers.update(result.answers)
        confusion[truth] = {label: answers[label] for label in (*model.labels, *RESERVED)}
        recall = answers[expected(truth)] / answers.total() if answers else None
        right = sum(result.right for result in some)
        classes[truth] = ClassScore(
            expected(truth), answers.total(), recall, len(some), right, _delay(some)
        )

    every = [result for some in results.values() for result in some]
    seconds, false_events = sum(r.seconds for r in every), sum(r.false_events for r in every)
    recalls = [score.recall for score in classes.values() if score.recall is not None]
    return Report(
        model.name,
        round(seconds, 3),
        fmean(recalls) if recalls else None,
        _delay(every),
        false_events,
        round(3600 * false_events / seconds, 2) if seconds else 0.0,
        classes,
        confusion,
    )


def _delay(results: Sequence[_Result]) -> float | None:
    delays = [result.delay for result in results if result.delay is not None]
    return round(median(delays), 3) if delays else None
