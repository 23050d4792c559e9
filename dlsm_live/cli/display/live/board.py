"""What the live view knows: the latest from each source, in a fixed amount of memory."""

from collections import deque
from dataclasses import dataclass, field

from dlsm_live.stream.connection import ConnectionState
from dlsm_live.stream.messages import Decision, Event, Message, Snapshot, Status, Window

STALE_SECONDS = 3.0  # A working daemon sends a status every second.
_HISTORY = 400


@dataclass
class Station:
    endpoint: str
    name: str
    run: str
    heard_at: float = 0.0
    status: Status | None = None
    snapshot: Snapshot | None = None
    windows: deque[Window] = field(default_factory=lambda: deque(maxlen=_HISTORY))
    label_since: float = 0.0

    @property
    def decision(self) -> Decision | None:
        """The newest window, or the newest snapshot until there is one."""
        return self.windows[-1] if self.windows else self.snapshot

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
        if isinstance(message, Status):
            source.status = message
        elif isinstance(message, Event):
            self.events.append(message)
        elif isinstance(message, Snapshot):
            source.snapshot = message
        else:
            if not source.windows or source.windows[-1].label != message.label:
                source.label_since = message.offset
            source.windows.append(message)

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
