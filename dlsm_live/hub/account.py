"""The one account of what is playing: from events, and mended by statuses."""

from collections.abc import Callable, Iterable, Mapping

from dlsm_live.hub.source import MADE_UP, Opening, Output, Passage, Source, log
from dlsm_live.model.labels import MOST_CLASSES, OTHER
from dlsm_live.stream.messages import Event, Message, Snapshot, Status, open_events, presence_in

QUIET_SECONDS = 3.0  # A working daemon sends a status every second.
MOST_SOURCES = 2000
_LONGEST_NAME = 4200
_LATEST_TIME = 1e10
_LONGEST_SECONDS = 366 * 86_400


class Account:
    """Has no clock and no socket. `now` is in monotonic seconds."""

    def __init__(self, outputs: Iterable[Output] = ()) -> None:
        self.outputs = list(outputs)
        self.sources: dict[str, Source] = {}
        self._displaced: dict[str, str] = {}  # By name, the run that another endpoint's replaced.
        self._shared_names: set[str] = set()

    def add(self, endpoint: str, message: Message, now: float) -> None:
        if not _is_possible(message) or not (source := self._source(endpoint, message)):
            return
        if source.run != message.run:
            self._cut(source, list(source.playing))
            source.status, source.presence = None, {}
        arrived = source.state == "away" or source.run != message.run
        if arrived:
            source.state, source.reason = "listening", ""
        source.endpoint, source.run, source.heard_at = endpoint, message.run, now
        source.time, source.offset = message.time, message.offset
        if isinstance(message, Snapshot):
            self._hear(source, message, arrived)
            return
        if isinstance(message, Event):
            self._follow(source, message)
        elif isinstance(message, Status):
            self._mend(source, message)
        self._changed(source)

    def expire(self, now: float) -> None:
        for source in self.sources.values():
            if source.state != "away" and now - source.heard_at >= QUIET_SECONDS:
                log.warning("%r has gone quiet", source.name)
                self._leave(source, "its daemon has gone quiet")

    def recall(self, known: Mapping[str, list[str]]) -> None:
        """Show as away the sources of an earlier hub, which may have left them switched on."""
        for name, labels in known.items():
            if name not in self.sources:
                self.sources[name] = Source(name, labels)
                self._leave(self.sources[name], "not heard since the hub started")

    def close(self) -> None:
        for source in self.sources.values():
            self._leave(source, "the hub has stopped")

    def _source(self, endpoint: str, message: Message) -> Source | None:
        name = message.source
        if name in self._shared_names:
            name = f"{name}@{endpoint.partition('://')[2]}"
        source = self.sources.get(name)
        if source is None:
            return self._admit(name)
        if source.state == "away" or source.endpoint == endpoint:
            return source
        if source.run == message.run:  # One daemon, reached at two endpoints.
            return None
        if self._displaced.get(name) != message.run:  # It may have moved.
            self._displaced[name] = source.run
            return source
        # Both are renamed, so that the names do not depend on which daemon came first.
        log.warning("two daemons are called %r; give each its own --name", name)
        self._shared_names.add(name)
        self._leave(source, "two daemons have this name; give each its own --name")
        return self._source(endpoint, message)

    def _admit(self, name: str) -> Source | None:
        if len(self.sources) >= MOST_SOURCES:
            return None
        source = self.sources[name] = Source(name)
        if len(self.sources) == MOST_SOURCES:
            log.warning("there are %d sources; any more will be passed over", MOST_SOURCES)
        return source

    def _hear(self, source: Source, snapshot: Snapshot, arrived: bool) -> None:
        source.presence, source.level_db = presence_in(snapshot), snapshot.level_db
        if arrived:
            source.labels = _classes([*snapshot.scores, *snapshot.presence])
            self._changed(source)
        self._tell(lambda output: output.heard(source))

    def _follow(self, source: Source, event: Event) -> None:
        label = event.label
        opening = source.playing.get(label)
        if event.state == "start" and opening and event.id and opening.id == event.id:
            return
        if opening and (event.state == "start" or opening.id not in ("", event.id)):
            self._cut(source, [label])  # Its end was lost.
        if event.state == "start":
            self._open(source, label, Opening(event.id, event.time, event.offset, seen=True))
            return
        opening = source.playing.pop(label, None)
        passage = Passage(
            source=source.name,
            label=label,
            start=opening.time if opening and opening.seen else event.time - event.duration,
            duration=event.duration,
            run=event.run,
            id=event.id or f"{MADE_UP}{event.run}-{label}-{event.time}",
            clip=event.clip,
        )
        self._tell(lambda output: output.ended(passage))

    def _mend(self, source: Source, status: Status) -> None:
        source.status = status
        if status.state == "stopping":
            self._leave(source, f"its daemon has stopped: {status.reason}".removesuffix(": "))
            return
        source.state, source.reason = status.state, status.reason
        playing = open_events(status)
        self._cut(source, [label for label in source.playing if label not in playing])
        source.labels = _classes([*status.labels, *playing])
        for label in playing:
            if label not in source.playing:
                self._open(source, label, Opening("", status.time, status.offset, seen=False))
        if status.state == "no_device":
            source.presence, source.level_db = {}, None

    def _open(self, source: Source, label: str, opening: Opening) -> None:
        source.labels = _classes([*source.labels, label])
        if label in source.labels:
            source.playing[label] = opening
            self._tell(lambda output: output.started(source, label))

    def _cut(self, source: Source, labels: Iterable[str]) -> None:
        for label in labels:
            opening = source.playing.pop(label)
            passage = Passage(
                source=source.name,
                label=label,
                start=opening.time,
                duration=round(min(max(source.offset - opening.offset, 0.0), _LONGEST_SECONDS), 6),
                run=source.run,
                id=opening.id or f"{MADE_UP}{source.run}-{label}-{opening.time}",
                cut=True,
            )
            self._tell(lambda output: output.ended(passage))  # noqa: B023 (called at once)

    def _leave(self, source: Source, reason: str) -> None:
        self._cut(source, list(source.playing))
        source.state, source.reason, source.presence, source.level_db = "away", reason, {}, None
        self._changed(source)

    def _changed(self, source: Source) -> None:
        self._tell(lambda output: output.changed(source))

    def _tell(self, news: Callable[[Output], None]) -> None:
        for output in self.outputs:
            try:
                news(output)
            except Exception as error:  # The others must still be told.
                output.report(f"{output.name} has failed: {error!r}")


def _classes(labels: Iterable[str]) -> list[str]:
    usable = (label for label in labels if label != OTHER and len(label) <= _LONGEST_NAME // 10)
    return list(dict.fromkeys(usable))[:MOST_CLASSES]


def _is_possible(message: Message) -> bool:
    """Whether it fits in a calendar and a topic, as every real daemon's does."""
    duration = message.duration if isinstance(message, Event) else 0.0
    fits = 0 <= message.time < _LATEST_TIME and 0 <= duration <= _LONGEST_SECONDS
    return fits and len(message.source) <= _LONGEST_NAME
