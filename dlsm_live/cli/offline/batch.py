"""Files through the live code, on all cores, with their results in order."""

import json
import os
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from dlsm_live.audio.files import AudioFile, Block
from dlsm_live.classifier import Classifier, Heard
from dlsm_live.cli.terminal import printable
from dlsm_live.cli.view.lines import json_line
from dlsm_live.engine.model import RATE, SNAPSHOT_SAMPLES, Model
from dlsm_live.errors import DlsmError
from dlsm_live.labels import RESERVED
from dlsm_live.verdict import Verdict

# Part of each file's work holds the GIL, so more threads than this only wait for it.
_MOST_THREADS = 4
_FILES_AHEAD = 64


class Observer:
    """Follows a file while it is classified."""

    def hear(self, block: Block, rate: int) -> None:
        """The next samples."""

    def add(self, messages: list[Heard]) -> None:
        """The next messages."""


class Timeline(Observer):
    def add(self, messages: list[Heard]) -> None:
        sys.stdout.write("".join(f"{json_line(message)}\n" for message in messages))
        sys.stdout.flush()


class Outcome(NamedTuple):
    file: str
    verdict: Verdict
    problem: str | None

    def json_line(self) -> str:
        scores = {label: round(score, 6) for label, score in self.verdict.scores.items()}
        return json.dumps({"file": self.file, "label": self.verdict.label, "scores": scores})

    def plain_line(self) -> str:
        label, scores = self.verdict.label, self.verdict.scores
        width = max(map(len, (*scores, *RESERVED)))
        score = f"{scores[label]:.0%}" if label in scores else ""
        return printable(f"{label:{width}} {score:>4}  {self.file}")


def classify_files(
    files: Sequence[str], model: Model, observers: Sequence[Observer]
) -> Iterator[Outcome]:
    """Observers need one file after another, so with any there is a single thread."""
    stop = threading.Event()
    threads = 1 if observers else min(_cores(), len(files), _MOST_THREADS)
    if threads == 1:
        yield from (_classify(file, model, observers, stop) for file in files)
        return
    waiting: deque[Future[Outcome]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for file in files:
            waiting.append(pool.submit(_classify, file, model, (), stop))
            if len(waiting) > _FILES_AHEAD:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _classify(
    file: str, model: Model, observers: Sequence[Observer], stop: threading.Event
) -> Outcome:
    verdict, classifier, problem = Verdict(), None, None

    def pass_on(messages: list[Heard]) -> None:
        verdict.add(messages)
        for observer in observers:
            observer.add(messages)

    try:
        with AudioFile(file) as audio:
            # A file name need not be valid Unicode, but a message must be.
            source = file.encode(errors="backslashreplace").decode()
            classifier = Classifier(model, audio.rate, source=source, start_time=0.0)
            for block in audio.blocks():
                if stop.is_set():
                    break
                for observer in observers:
                    observer.hear(block, audio.rate)
                pass_on(classifier.process(block))
    except DlsmError as error:
        problem = str(error)
    if classifier:
        pass_on(classifier.flush())
    if not verdict.snapshots and not problem:
        problem = f"{file}: is too short; a decision takes {SNAPSHOT_SAMPLES / RATE:.1f} s of audio"
    return Outcome(file, verdict, problem)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
