"""What the hub knows of one source, and the form of an output that reads it."""

import logging
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import msgspec

from dlsm_live.stream.messages import Status

MADE_UP = "?"  # Begins an id that the hub made, for want of the daemon's.

log = logging.getLogger("dlsm_live")


class Opening(NamedTuple):
    """The start of an event that has not ended."""

    id: str
    time: float
    offset: float
    seen: bool  # False if only a status told of it.


class Passage(msgspec.Struct, frozen=True, kw_only=True):
    """An event that has ended."""

    source: str
    label: str
    start: float
    duration: float
    run: str
    id: str
    clip: str | None = None
    cut: bool = False  # The hub ended it. The daemon's own end, if it comes, replaces it.


@dataclass(eq=False)
class Source:
    name: str
    labels: list[str] = field(default_factory=list)  # The classes that can play.
    state: Literal["listening", "no_device", "no_signal", "away"] = "away"
    reason: str = ""
    playing: dict[str, Opening] = field(default_factory=dict)
    presence: dict[str, float] = field(default_factory=dict)
    level_db: float | None = None
    status: Status | None = None
    # Of its newest message:
    endpoint: str = ""
    run: str = ""
    time: float = 0.0
    offset: float = 0.0
    heard_at: float = 0.0  # On our monotonic clock.

    @property
    def has_input(self) -> bool:
        """Zeros count: a noise gate sends them in every pause."""
        return self.state in ("listening", "no_signal")


class Output:
    """Is told of each change in the account, on the hub's loop, and so must never wait."""

    name: str
    problem = ""

    def changed(self, source: Source) -> None:
        """Its state, its classes or what it plays may differ. Also comes with each status."""

    def heard(self, source: Source) -> None:
        """It has a new presence and level."""

    def started(self, source: Source, label: str) -> None:
        """Comes before `changed`."""

    def ended(self, passage: Passage) -> None:
        """Comes before `changed`."""

    async def run(self) -> None:
        """Whatever takes time. Is cancelled when the hub stops."""

    async def close(self) -> None:
        """Comes last, when every source has gone away."""

    def report(self, problem: str) -> None:
        """Say what is wrong, or with "" that nothing is. Only a change is logged."""
        if problem != self.problem:
            self.problem = problem
            if problem:
                log.warning("%s", problem)
            else:
                log.info("%s works again", self.name)
