"""Turns windows into passages: one start and one end each, without flicker between notes."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from dlsm_live.model.labels import OTHER, RESERVED, SILENCE
from dlsm_live.model.parts import EventSpec

_NO_EVENT = (*RESERVED, OTHER)


class Change(NamedTuple):
    label: str
    state: Literal["start", "end"]
    duration: float


class Passages:
    """A passage is hard to start and easy to keep. At most one is open."""

    def __init__(self, spec: EventSpec) -> None:
        self.active: str | None = None
        self._spec = spec
        self._rising, self._streak, self._lapse = "", 0, 0
        self._rising_since = self._began = self._last_heard = 0.0

    def follow(self, label: str, scores: Mapping[str, float], offset: float) -> list[Change]:
        spec = self._spec
        sure = label not in _NO_EVENT and scores[label] >= spec.start_score
        if not sure or label != self._rising:
            self._streak, self._rising_since = 0, offset
        self._rising, self._streak = (label, self._streak + 1) if sure else ("", 0)
        starting = self._streak >= spec.start_windows and label != self.active

        changes = []
        if self.active is not None:
            if label != SILENCE and scores[self.active] >= spec.hold_score:
                self._lapse, self._last_heard = 0, offset
            else:
                self._lapse += 1
            if starting or self._lapse >= spec.end_windows:
                changes = self.close()
        if starting:
            self.active, self._lapse = label, 0
            self._began, self._last_heard = self._rising_since, offset
            changes.append(Change(label, "start", 0.0))
        return changes

    def close(self) -> list[Change]:
        label, self.active = self.active, None
        return [] if label is None else [Change(label, "end", self._last_heard - self._began)]
