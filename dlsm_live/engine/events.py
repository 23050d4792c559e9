"""Turns presence into passages: one start and one end each, without flicker between notes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import msgspec

from dlsm_live.errors import UsageError
from dlsm_live.model.events import EventRule, EventSpec
from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import SNAPSHOT_SECONDS, Model

Presence = Mapping[str, float]


class Change(NamedTuple):
    label: str
    state: Literal["start", "end"]
    duration: float


@dataclass(slots=True)
class _Track:
    """One class's thresholds, and how far it has come."""

    start: float
    rise: float
    end: float
    hold: int
    streak: int = 0
    lapse: int = 0
    began: float = 0.0
    last_heard: float = 0.0


def _check_ranges(label: str, rule: EventRule) -> None:
    """msgspec checks what it decodes, but not a rule that was built in Python."""
    try:
        msgspec.convert(msgspec.to_builtins(rule, enc_hook=float), EventRule)
    except msgspec.ValidationError as error:
        raise UsageError(f"the events of {label!r}: {error}") from None


def _plan_track(label: str, spec: EventSpec, rule: EventRule) -> _Track:
    start, end = spec.thresholds(rule)
    if rule.end and end > start:
        raise UsageError(f"the events of {label!r} end above where they start; lower `end`")
    hold_seconds = spec.hold_seconds if rule.hold_seconds is None else rule.hold_seconds
    hold = max(math.ceil(hold_seconds / SNAPSHOT_SECONDS - 1e-6), 1)
    return _Track(start, min(spec.rise, start), end, hold)


def check_rules(model: Model, rules: Mapping[str, EventRule]) -> None:
    Passages(model.labels, model.spec.events, rules)


class Passages:
    """A passage is hard to start and easy to keep. Each class has its own."""

    def __init__(
        self, labels: tuple[str, ...], spec: EventSpec, rules: Mapping[str, EventRule]
    ) -> None:
        named = [label for label in labels if label != OTHER]
        for label in rules.keys() - named:
            raise UsageError(f"the model has no events of {label!r}; it has {', '.join(named)}")
        for label, rule in rules.items():
            _check_ranges(label, rule)
        self._spec = spec
        self._tracks = {
            label: _plan_track(label, spec, rule)
            for label in named
            if (rule := rules.get(label, EventRule())).enabled is not False
        }
        self._open: list[str] = []

    def follow(self, snapshot: Presence, window: Presence, offset: float) -> list[Change]:
        """A presence is empty where there is silence, or no window yet."""
        spec, ended, started = self._spec, [], []
        followed = snapshot if spec.follows == "snapshot" else window
        for label, track in self._tracks.items():
            presence = followed.get(label, 0.0)
            if presence < track.rise and label not in self._open:
                track.streak = 0
                continue
            # A window still holds a sound that is over, which must not lengthen it.
            sounding = label in snapshot and snapshot[label] >= track.end
            if label in self._open:
                track.lapse = 0 if followed and presence >= track.end else track.lapse + 1
                if sounding and not track.lapse:
                    track.last_heard = offset
                if track.lapse >= track.hold:
                    ended.append(label)
            elif sounding:
                track.began = track.began if track.streak else offset
                track.streak += 1
                if track.streak >= spec.rising and presence >= track.start:
                    track.streak, track.lapse, track.last_heard = 0, 0, offset
                    started.append(label)
        if not (ended or started):
            return []
        changes = self._end(list(self._open) if started and not spec.overlap else ended)
        self._open += started
        return changes + [Change(label, "start", 0.0) for label in started]

    def close(self) -> list[Change]:
        for track in self._tracks.values():
            track.streak = 0
        return self._end(list(self._open))

    def _end(self, labels: list[str]) -> list[Change]:
        self._open = [label for label in self._open if label not in labels]
        tracks = ((label, self._tracks[label]) for label in labels)
        return [Change(label, "end", track.last_heard - track.began) for label, track in tracks]
