"""The account as it changes, sent to each open page as server-sent events."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import msgspec
from aiohttp import web

from dlsm_live.hub.account import Account
from dlsm_live.hub.source import Output, Source
from dlsm_live.stream.connection import ConnectionState, troubles

_KEPT_SNAPSHOTS = 310  # A minute of them.
_FRAME_SECONDS = 0.025
_HEARTBEAT_SECONDS = 1.0
_MOST_SOURCES_AT_ONCE = 40  # A new page is sent each one's whole minute.

Sample = tuple[float, bytes]  # When, and each class's presence from 0 to 255.


@dataclass(eq=False)
class _Viewer:
    """A slow one is sent the present less often, and nothing piles up for it."""

    behind: dict[Source, None]
    news: asyncio.Event = field(default_factory=asyncio.Event)
    sent_until: dict[Source, float] = field(default_factory=dict)
    facts: dict[Source, dict[str, Any]] = field(default_factory=dict)


class Live(Output):
    name = "page"

    def __init__(
        self, account: Account, connections: Callable[[], Mapping[str, ConnectionState]]
    ) -> None:
        self._account, self._connections = account, connections
        self._viewers: set[_Viewer] = set()
        self._facts: dict[Source, dict[str, Any]] = {}
        self._samples = defaultdict[Source, deque[Sample]](lambda: deque(maxlen=_KEPT_SNAPSHOTS))
        self._closed = False

    def changed(self, source: Source) -> None:
        facts, old = _facts(source), self._facts.get(source)
        if facts != old:
            if old and old["labels"] != source.labels:
                self._samples[source].clear()
            self._facts[source] = facts
            self._wake(source)

    def heard(self, source: Source) -> None:
        presence = source.presence
        values = bytes([round(255 * min(max(presence.get(x, 0), 0), 1)) for x in source.labels])
        self._samples[source].append((source.heard_at, values))
        self._wake(source)

    async def close(self) -> None:
        self._closed = True
        for viewer in self._viewers:
            viewer.news.set()

    async def stream(self, request: web.Request) -> web.StreamResponse:
        headers = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        response, viewer = web.StreamResponse(headers=headers), _Viewer(dict.fromkeys(self._facts))
        self._viewers.add(viewer)
        troubles_due = 0.0
        try:
            await response.prepare(request)
            while not self._closed:
                viewer.news.clear()
                frame: dict[str, Any] = {"now": time.monotonic(), "sources": self._updates(viewer)}
                if frame["now"] >= troubles_due:
                    troubles_due = frame["now"] + _HEARTBEAT_SECONDS
                    frame["troubles"] = self._troubles()
                await response.write(b"data: %b\n\n" % msgspec.json.encode(frame))
                await asyncio.sleep(_FRAME_SECONDS)
                if not (viewer.behind or self._closed):
                    with suppress(TimeoutError):
                        await asyncio.wait_for(viewer.news.wait(), _HEARTBEAT_SECONDS)
        except ConnectionError:
            pass
        finally:
            self._viewers.remove(viewer)
        return response

    def _wake(self, source: Source) -> None:
        for viewer in self._viewers:
            viewer.behind[source] = None
            viewer.news.set()

    def _updates(self, viewer: _Viewer) -> list[dict[str, Any]]:
        updates, whole = [], 0
        for source in list(viewer.behind):
            whole += source not in viewer.facts
            if whole > _MOST_SOURCES_AT_ONCE:
                break
            del viewer.behind[source]
            samples = _since(self._samples[source], viewer.sent_until.get(source, 0.0))
            viewer.sent_until[source] = source.heard_at
            update = dict[str, Any](name=source.name, level=source.level_db, samples=samples)
            if viewer.facts.get(source) is not self._facts[source]:
                update["facts"] = viewer.facts[source] = self._facts[source]
            updates.append(update)
        return updates

    def _troubles(self) -> dict[str, Any]:
        return {
            "endpoints": troubles(self._connections()),
            "outputs": [output.problem for output in self._account.outputs if output.problem],
        }


def _since(samples: deque[Sample], moment: float) -> list[Sample]:
    return list(takewhile(lambda sample: sample[0] > moment, reversed(samples)))[::-1]


def _facts(source: Source) -> dict[str, Any]:
    status = source.status
    return {
        "state": source.state,
        "reason": source.reason,
        "labels": source.labels,
        "playing": list(source.playing),
        "device": status and status.device,
        "model": status and status.model,
        "gate": status and status.gate_db,
    }
