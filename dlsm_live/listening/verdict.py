"""One answer for a whole recording."""

from collections.abc import Iterable

from dlsm_live.model.labels import OTHER, SILENCE, UNDECIDED
from dlsm_live.stream.messages import Event, Snapshot


class Verdict:
    """The snapshots' scores, weighted by loudness, so that a long quiet part counts for little."""

    def __init__(self) -> None:
        self.snapshots = 0
        self._scores: dict[str, float] = {}
        self._seconds: dict[str, float] = {}

    def add(self, messages: Iterable[object]) -> None:
        for message in messages:
            if isinstance(message, Snapshot):
                self.snapshots += 1
                weight = 0.0 if message.label == SILENCE else 10 ** (message.level_db / 20)
                for label, score in message.scores.items():
                    self._scores[label] = self._scores.get(label, 0.0) + weight * score
            elif isinstance(message, Event):
                before = self._seconds.get(message.label, 0.0)
                self._seconds[message.label] = before + message.duration

    @property
    def seconds(self) -> dict[str, float]:
        """How long each class but `other` played: the sum of its events' durations."""
        return {label: self._seconds.get(label, 0.0) for label in self._scores if label != OTHER}

    @property
    def scores(self) -> dict[str, float]:
        mass = sum(self._scores.values())
        return {
            label: score / mass if mass else 1 / len(self._scores)
            for label, score in self._scores.items()
        }

    @property
    def label(self) -> str:
        best = max(self._scores.values(), default=0.0)
        leaders = [label for label, score in self._scores.items() if score == best]
        return SILENCE if not best else leaders[0] if len(leaders) == 1 else UNDECIDED
