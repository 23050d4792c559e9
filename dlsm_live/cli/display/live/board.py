"""What the live view knows: the latest from each source, in a fixed amount of memory."""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from dlsm_live.stream.connection import ConnectionState
from dlsm_live.stream.messages import (
    Decision,
    Event,
    Message,
    Snapshot,
    Status,
    Window,
    open_events,
    presence_in,
)

STALE_SECONDS = 3.0  # A working daemon sends a status every second.
_HISTORY = 400


class Moment(NamedTuple):
    """One step of a source's past."""

    offset: float
    label: str
    presence: dict[str, float]
    playing: Collection[str]


@dataclass
class Station:
    endpoint: str
    name: str
    run: str
    heard_at: float = 0.0
    offset: float = 0.0
    status: Status | None = None
    snapshot: Snapshot | None = None
    window: Window | None = None
    moments: deque[Moment] = field(default_factory=lambda: deque(maxlen=_HISTORY))
    label_since: float = 0.0
    # The open events, each with the offset of its start, unless that was missed.
    playing: dict[str, float | None] = field(default_factory=dict)

    def add(self, message: Message) -> None:
        self.offset = message.offset
        if isinstance(message, Status):
            self.status = message
            self._set_playing({label: self.playing.get(label) for label in open_events(message)})
        elif isinstance(message, Event):
            others = {label: at for label, at in self.playing.items() if label != message.label}
            started = {message.label: message.offset} if message.state == "start" else {}
            self._set_playing(others | started)
        elif isinstance(message, Snapshot):
            self.snapshot = message
        else:
            if self.window is None or self.window.label != message.label:
                self.label_since = message.offset
            self.window = message
            self.moments.append(Moment(message.offset, message.label, self.presence, self.playing))

    def _set_playing(self, playing: dict[str, float | None]) -> None:
        """Events come after the window that caused them."""
        self.playing = playing
        if self.moments:
            self.moments[-1] = self.moments[-1]._replace(playing=playing)

    @property
    def decision(self) -> Decision | None:
        """The newest window, or the newest snapshot until there is one."""
        return self.window or self.snapshot

    @property
    def presence(self) -> dict[str, float]:
        """What events follow: a snapshot's presence or, if that only repeats scores, a window's."""
        newest: Decision | None = self.snapshot
        if newest is None or newest.presence.items() <= newest.scores.items():
            newest = self.decision
        return presence_in(newest) if newest else {}

    @property
    def labels(self) -> list[str]:
        if self.decision:
            return list(self.decision.scores)
        return self.status.labels if self.status else []


@dataclass
class Board:
    title: str
    connections: dict[str, ConnectionState] = field(default_factory=dict)
    sources: dict[tuple[str, str], Station] = field(default_factory=dict)
    events: deque[Event] = field(default_factory=lambda: deque(maxlen=_HISTORY))
    missed: int = 0
    now: float = 0.0

    def add(self, endpoint: str, message: Message) -> None:
        source = self.sources.get((endpoint, message.source))
        if source is None or source.run != message.run:
            self._forget_earlier_runs(endpoint, message.run)
            source = Station(endpoint, message.source, message.run)
            self.sources[endpoint, message.source] = source
        source.heard_at = self.now
        source.add(message)
        if isinstance(message, Event):
            self.events.append(message)

    def is_stale(self, source: Station) -> bool:
        gone = self.connections.get(source.endpoint) != "connected"
        return gone or self.now - source.heard_at > STALE_SECONDS

    def is_listening(self, source: Station) -> bool:
        healthy = source.status is None or source.status.state == "listening"
        return healthy and not self.is_stale(source)

    def _forget_earlier_runs(self, endpoint: str, run: str) -> None:
        """A daemon may come back under another name, or with fewer channels."""
        self.sources = {
            key: source
            for key, source in self.sources.items()
            if source.endpoint != endpoint or source.run == run
        }
