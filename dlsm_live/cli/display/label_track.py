"""Events as passages in the audio, and as an Audacity label track."""

import re
from collections import deque
from pathlib import Path
from typing import NamedTuple

from dlsm_live.cli.display.plots import check_writable
from dlsm_live.cli.display.terminal import printable
from dlsm_live.errors import UsageError
from dlsm_live.listening.classifier import Heard
from dlsm_live.listening.files import Observer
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

    def __init__(self, model: Model) -> None:
        self.passages: list[Passage] = []
        evidence = WINDOW_SNAPSHOTS + model.spec.events.rising - 1
        self._recent: deque[Snapshot] = deque(maxlen=evidence)
        self._last_heard: dict[str, float] = {}
        self._start = 0.0

    def add(self, messages: list[Heard]) -> None:
        for message in messages:
            if isinstance(message, Snapshot):
                self._recent.append(message)
                self._last_heard[message.label] = message.offset
            elif isinstance(message, Event) and message.state == "start":
                heard = (past.offset for past in self._recent if past.label == message.label)
                self._start = max(0.0, next(heard, message.offset) - SNAPSHOT_SECONDS)
            elif isinstance(message, Event):
                end = max(self._last_heard.get(message.label, 0), self._start + SNAPSHOT_SECONDS)
                self.passages.append(Passage(self._start, end, message.label))

    def write(self, path: Path) -> None:
        rows = (f"{p.start:.3f}\t{p.end:.3f}\t{printable(p.label)}\n" for p in self.passages)
        path.write_text("".join(rows), encoding="utf-8")
