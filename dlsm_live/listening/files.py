"""A file through the live code, as fast as it decodes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dlsm_live.audio.files import AudioFile, Samples
from dlsm_live.audio.raw import Raw
from dlsm_live.errors import DlsmError
from dlsm_live.listening.classifier import Classifier, Heard
from dlsm_live.listening.verdict import Verdict
from dlsm_live.model.events import EventRule
from dlsm_live.model.parts import SNAPSHOT_SECONDS, Model
from dlsm_live.parallel import checkpoint

TOO_SHORT = f"is too short; a decision takes {SNAPSHOT_SECONDS:.1f} s of audio"


class Observer:
    """Follows a file while it is classified."""

    def hear(self, block: Samples, rate: int) -> None:
        """The next samples."""

    def add(self, messages: list[Heard]) -> None:
        """The next messages."""


class Outcome(NamedTuple):
    file: str
    verdict: Verdict
    problem: str | None


def classify_file(
    file: str,
    model: Model,
    observers: Sequence[Observer] = (),
    raw: Raw | None = None,
    *,
    gate_db: float | None = None,
    events: Mapping[str, EventRule] | None = None,
) -> Outcome:
    verdict, classifier, problem = Verdict(), None, None

    def pass_on(messages: list[Heard]) -> None:
        verdict.add(messages)
        for observer in observers:
            observer.add(messages)

    try:
        with AudioFile(file, raw) as audio:
            # A file name need not be valid Unicode, but a message must be.
            source = file.encode(errors="backslashreplace").decode()
            classifier = Classifier(
                model, audio.rate, source=source, start_time=0.0, gate_db=gate_db, events=events
            )
            for block in audio.blocks():
                checkpoint()
                if not classifier.offset and len(block) < audio.channels:
                    continue  # The whole file, and it would pass for (channels, frames).
                for observer in observers:
                    observer.hear(block, audio.rate)
                pass_on(classifier.process(block))
    except DlsmError as error:
        problem = str(error)
    if classifier:
        pass_on(classifier.flush())
    if not verdict.snapshots and not problem:
        problem = f"{file}: {TOO_SHORT}"
    return Outcome(file, verdict, problem)
