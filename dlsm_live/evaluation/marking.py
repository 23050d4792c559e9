"""Marks one recording, from the messages that a daemon would publish."""

from array import array
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dlsm_live.audio.conversion import Converter
from dlsm_live.data.pauses import STEP_SECONDS, playing_power
from dlsm_live.data.recording import Recording
from dlsm_live.listening.classifier import Classifier, Heard
from dlsm_live.listening.files import TOO_SHORT, Observer, classify_file
from dlsm_live.listening.sounds import InMemory
from dlsm_live.listening.verdict import Verdict
from dlsm_live.model.labels import OTHER, SILENCE
from dlsm_live.model.parts import SNAPSHOT_SECONDS, WINDOW_SNAPSHOTS, Floats, Model
from dlsm_live.stream.messages import Event, Snapshot

_WINDOW_SECONDS = WINDOW_SNAPSHOTS * SNAPSHOT_SECONDS
_ROUNDING = 1e-3  # of the messages' offsets, at most


class Marks(NamedTuple):
    seconds: float
    answers: Counter[str]  # the labels of the windows that count
    presence: Floats  # (those windows, the model's named classes)
    right: bool  # as a whole
    delay: float | None
    false_events: int


def named_classes(model: Model) -> list[str]:
    return [label for label in model.labels if label != OTHER]


def right_answers(labels: Sequence[str], model: Model) -> list[str]:
    return list(dict.fromkeys(label if label in model.labels else OTHER for label in labels))


def mark(model: Model, recording: Recording, start: float) -> tuple[Marks | None, str | None]:
    """The marks from `start` seconds on, if any of it could be heard, and what went wrong."""
    marker = Marker(right_answers(recording.labels, model), named_classes(model), start)
    if isinstance(source := recording.source, InMemory):
        classifier = Classifier(model, source.rate, start_time=0.0)
        for block in source.blocks():
            marker.hear(block, source.rate)
            marker.add(classifier.process(block))
        problem = None if marker.verdict.snapshots else f"{source}: {TOO_SHORT}"
    else:
        problem = classify_file(str(source), model, [marker]).problem
    return marker.marks() if marker.verdict.snapshots else None, problem


class Marker(Observer):
    def __init__(self, expected: Sequence[str], named: Sequence[str], start: float) -> None:
        self.verdict, self._expected, self._named, self._start = Verdict(), expected, named, start
        self._labels: list[str] = []
        self._levels, self._presence, self._right_at = array("f"), array("f"), array("d")
        self._frames, self._rate, self._false_events = 0, 1, 0
        self._powers, self._rest = array("f"), np.zeros(0, np.float32)
        self._mixer: Converter | None = None

    def hear(self, block: Floats, rate: int) -> None:
        self._frames, self._rate = self._frames + len(block), rate
        self._mixer = self._mixer or Converter(rate, rate)
        samples = np.concatenate([self._rest, self._mixer.convert(block)])
        step = int(STEP_SECONDS * rate)
        whole, self._rest = np.split(samples, [len(samples) // step * step])
        self._powers.frombytes(whole.reshape(-1, step).var(axis=1).tobytes())

    def add(self, messages: list[Heard]) -> None:
        for message in messages:
            since = message.offset - self._start + _ROUNDING
            if isinstance(message, Event):
                wrong = message.state == "start" and message.label not in self._expected
                self._false_events += wrong and since >= SNAPSHOT_SECONDS
            elif isinstance(message, Snapshot):
                if since >= SNAPSHOT_SECONDS:
                    self.verdict.add([message])
                    if message.label in self._expected:
                        self._right_at.append(message.offset)
            elif since >= _WINDOW_SECONDS:
                self._labels.append(message.label)
                self._levels.append(message.level_db)
                self._presence.extend(message.presence[label] for label in self._named)

    def marks(self) -> Marks:
        ignored, powers = list(self._expected) == [OTHER], np.array(self._powers)
        playing, labels = playing_power(powers), np.array(self._labels, object)
        loud = np.array(self._levels) >= 10 * np.log10(max(playing, 1e-30))
        counted = labels != SILENCE if ignored else loud
        presence = np.array(self._presence).reshape(len(labels), len(self._named))
        onset = int(np.argmax(powers >= playing)) * int(STEP_SECONDS * self._rate) / self._rate
        delay = next((time - onset for time in self._right_at if time > onset), None)
        return Marks(
            self._frames / self._rate - self._start,
            Counter(labels[counted]),
            presence[counted],
            self.verdict.label in ((OTHER, SILENCE) if ignored else self._expected),
            None if ignored or self._start else delay,
            self._false_events,
        )
