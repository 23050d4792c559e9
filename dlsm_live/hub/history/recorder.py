"""The output that keeps the history. The database is written on a thread of its own."""

import asyncio
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from dlsm_live.errors import DlsmError
from dlsm_live.hub.account import QUIET_SECONDS
from dlsm_live.hub.history.database import open_to_write
from dlsm_live.hub.history.spool import Spool
from dlsm_live.hub.history.writing import Description, Listening, write
from dlsm_live.hub.source import Output, Passage, Source

_SAVE_SECONDS = 10.0  # How much of the time spent listening a kill can lose.
_PAUSE_SECONDS = 0.1  # Between writes, so that a busy hub writes in batches.
_RETRY_SECONDS = 1.0
_MOST_WAITING = 100_000
_BATCH = 2000


class Recorder(Output):
    name = "history"

    def __init__(self, path: Path) -> None:
        self._path = path
        self._thread = ThreadPoolExecutor(1)
        self._connection: sqlite3.Connection | None = None
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            if path.is_dir():
                raise DlsmError(f"{path} is a folder; give --history a file's name")
            if not path.exists():
                path.touch(0o600)
            path.open("r+b").close()
            with suppress(sqlite3.Error):  # A full disk must not keep the lights off.
                self._thread.submit(self._connect).result()
            self._spool = Spool(path)
        except OSError as error:
            raise DlsmError(
                f"cannot keep the history in {path}: {error.strerror}; give another --history"
            ) from None
        self._passages = self._spool.left_over
        self._spans: dict[str, Listening] = {}  # Those that still grow.
        self._unsaved_spans: dict[tuple[str, float], Listening] = {}
        self._unsaved_sources: dict[str, Description] = {}
        self._labels: dict[str, list[str]] = {}
        self._due = asyncio.Event()

    def changed(self, source: Source) -> None:
        name, now = source.name, source.time
        span = self._spans.pop(name, None)
        if span and abs(now - span.end) <= QUIET_SECONDS + 1:  # Else its clock has jumped.
            span = span._replace(end=max(now, span.end))
        elif source.state == "listening":
            span = Listening(name, now, now)
            self._due.set()
        if span:
            self._unsaved_spans[name, span.start] = span
            if source.state == "listening":
                self._spans[name] = span
            else:
                self._due.set()
        if source.run:
            model = source.status.model if source.status else ""
            if source.state != "away" or name in self._unsaved_sources:
                self._unsaved_sources[name] = Description(name, source.labels, model, time.time())
            if self._labels.get(name) != source.labels:  # The next hub must know what to turn off.
                self._labels[name] = source.labels
                self._due.set()

    def ended(self, passage: Passage) -> None:
        if len(self._passages) < _MOST_WAITING:
            self._spool.add(passage)
            self._passages.append(passage)
            self._due.set()

    async def run(self) -> None:
        while True:
            self._due.clear()
            await self._save()
            await asyncio.sleep(_RETRY_SECONDS if self.problem else _PAUSE_SECONDS)
            if not (self.problem or self._passages):
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._due.wait(), _SAVE_SECONDS)

    async def close(self) -> None:
        await self._save()
        while self._passages and not self.problem:
            await self._save()
        self._thread.submit(self._disconnect)
        self._thread.shutdown()
        self._spool.close()

    async def _save(self) -> None:
        passages = self._passages[:_BATCH]
        spans, sources = self._unsaved_spans.copy(), self._unsaved_sources.copy()
        job = self._thread.submit(
            lambda: write(self._connect(), passages, spans.values(), sources.values())
        )
        try:
            await asyncio.wrap_future(job)
        except (sqlite3.Error, DlsmError) as error:
            fate = "wait until it can" if len(self._passages) < _MOST_WAITING else "are being lost"
            self.report(f"cannot write the history {self._path} ({error}); events {fate}")
            return
        self.report("")
        del self._passages[: len(passages)]
        if not self._passages:
            self._spool.clear()
        self._unsaved_spans = _without(self._unsaved_spans, spans)
        self._unsaved_sources = _without(self._unsaved_sources, sources)

    def _connect(self) -> sqlite3.Connection:
        self._connection = self._connection or open_to_write(self._path)
        return self._connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()


def _without[Key, Value](unsaved: dict[Key, Value], saved: dict[Key, Value]) -> dict[Key, Value]:
    return {key: value for key, value in unsaved.items() if saved.get(key) is not value}
