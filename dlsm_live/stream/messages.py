"""The typed messages of the stream."""

from typing import Literal

import msgspec


class Envelope(msgspec.Struct, kw_only=True, frozen=True, tag_field="topic"):
    """The fields that every message has."""

    v: Literal[1] = 1
    source: str
    run: str
    seq: int
    time: float
    offset: float

    @property
    def topic(self) -> str:
        return str(self.__struct_config__.tag)


class Decision(Envelope, kw_only=True, frozen=True):
    """A vote of the liquids."""

    label: str
    votes: dict[str, int]
    scores: dict[str, float]
    level_db: float


class Snapshot(Decision, tag="snapshot", frozen=True):
    """The vote on the newest 34 ticks."""


class Window(Decision, tag="window", frozen=True):
    """The vote on the newest five snapshots."""


class Event(Envelope, tag="event", kw_only=True, frozen=True):
    """A passage of one instrument starts or ends."""

    label: str
    state: Literal["start", "end"]
    duration: float
