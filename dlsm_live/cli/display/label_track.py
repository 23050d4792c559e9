"""Events as passages in the audio, and as an Audacity label track."""

import re
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from dlsm_live.cli.display.plots import check_writable
from dlsm_live.cli.display.terminal import printable
from dlsm_live.errors import UsageError
from dlsm_live.listening.classifier import Heard
from dlsm_live.listening.files import Observer
from dlsm_live.model.events import EventRule
from dlsm_live.model.labels import SILENCE
from dlsm_live.model.parts import SNAPSHOT_SECONDS, WINDOW_SNAPSHOTS, Model
from dlsm_live.stream.messages import Event, Snapshot

# Two times and a name. Audacity adds a line that starts with a backslash for a band of frequencies.
_ROW = re.compile(rb"(?:\xef\xbb\xbf)?(?:\\\t)?-?\d+[.,]\d+\t-?\d+[.,]\d+(?:\t[^\t]*)?\s*")
_LONGEST_ROW = 4096


def check_destination(path: Path) -> None:
    """Only another label track may be replaced."""
    if path.suffix.lower() != ".txt":
        raise UsageError(f"{path}: a label track's name must end in .txt")
    check_writable(path)
    if path.is_file():
        with path.open("rb") as file:
            rows = iter(lambda: file.readline(_LONGEST_ROW), b"")
            if not all(row.isspace() or _ROW.fullmatch(row) for row in rows):
                raise UsageError(f"{path}: exists and is no label track; choose another name")


class Passage(NamedTuple):
    start: float
    end: float
    label: str


class LabelTrack(Observer):
    """An event is announced late, once it is sure. Its snapshots say where it really lies."""

    def __init__(self, model: Model, rules: Mapping[str, EventRule]) -> None:
        spec = model.spec.events
        self._by_snapshot = spec.follows == "snapshot"
        self._ends_under = {
            label: spec.thresholds(rules.get(label, EventRule()))[1] for label in model.labels
        }
        self._recent: deque[Snapshot] = deque(maxlen=WINDOW_SNAPSHOTS + spec.rising - 1)
        self._first_led: dict[str, float] = {}
        self._last_heard: dict[str, float] = {}
        self._ended: dict[str, float] = {}
        self._passages: list[Passage] = []

    @property
    def passages(self) -> list[Passage]:
        """In the order of their starts. Those of different classes may overlap."""
        return sorted(self._passages)

    def add(self, messages: list[Heard]) -> None:
        for message in messages:
            if isinstance(message, Snapshot):
                self._recent.append(message)
                self._last_heard |= dict.fromkeys(self._heard_in(message), message.offset)
            elif isinstance(message, Event) and message.state == "start":
                led = (past.offset for past in self._recent if past.label == message.label)
                self._first_led[message.label] = next(led, message.offset)
            elif isinstance(message, Event):
                self._close(message)

    def _heard_in(self, snapshot: Snapshot) -> list[str]:
        if not self._by_snapshot or snapshot.label == SILENCE:
            return [snapshot.label]
        return [name for name, p in snapshot.presence.items() if p >= self._ends_under[name]]

    def _close(self, event: Event) -> None:
        """A duration runs from the first snapshot to the last, unless windows have delayed it."""
        label, last = event.label, self._last_heard.get(event.label, 0.0)
        first = last - event.duration if self._by_snapshot else self._first_led[label]
        start = max(first - SNAPSHOT_SECONDS, self._ended.get(label, 0.0))
        self._ended[label] = max(last, start + SNAPSHOT_SECONDS)
        self._passages.append(Passage(start, self._ended[label], label))

    def write(self, path: Path) -> None:
        rows = (f"{p.start:.3f}\t{p.end:.3f}\t{printable(p.label)}\n" for p in self.passages)
        path.write_text("".join(rows), encoding="utf-8")
