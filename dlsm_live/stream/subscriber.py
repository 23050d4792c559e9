"""Typed messages from one or many daemons, blocking or with asyncio."""

import math
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Self

import zmq

from dlsm_live.errors import UsageError
from dlsm_live.stream.connection import BACKLOG, Connection, ConnectionState
from dlsm_live.stream.keys import read_public_key, read_secret_key
from dlsm_live.stream.messages import DEFAULT_ENDPOINT, TOPICS, Message
from dlsm_live.stream.readiness import Readiness

_BATCH = 256  # Read from one daemon before the next has its turn.
_MEND_SECONDS = 0.5
# A name that is found this quickly is dialled before the first receive.
_QUICK_LOOKUP_SECONDS = 0.05


class Subscriber:
    """Follows daemons, also across their restarts. Use it from one thread or task at a time.

    endpoints:   one or many; a daemon need not be running yet
    topics:      any of snapshot, window, event and status; by default all
    timeout:     seconds without a message before TimeoutError; by default it waits for ever
    newest_only: for a slow reader: skip to the newest message of each source and topic
    server_key:  for CURVE, the daemon's public key file, or one per endpoint in a mapping
    secret_key:  for CURVE, this client's secret key file

    `missed` counts the messages that were published but not delivered, going by their `seq`.
    `last_endpoint` is where the last message came from.
    """

    def __init__(
        self,
        endpoints: str | Iterable[str] = DEFAULT_ENDPOINT,
        topics: str | Iterable[str] | None = None,
        *,
        timeout: float | None = None,
        newest_only: bool = False,
        server_key: str | Path | Mapping[str, str | Path] | None = None,
        secret_key: str | Path | None = None,
    ) -> None:
        endpoints, topics = _unique(endpoints), _unique(topics or ())
        if not endpoints:
            raise UsageError("give at least one endpoint")
        if unknown := [topic for topic in topics if topic not in TOPICS]:
            raise UsageError(f"there is no topic {unknown[0]!r}: choose from {', '.join(TOPICS)}")
        if (server_key is None) != (secret_key is None):
            raise UsageError("encryption needs both the daemon's public key and your secret key")
        keys = {}
        if server_key is not None and secret_key is not None:
            if not isinstance(server_key, Mapping):
                server_key = dict.fromkeys(endpoints, server_key)
            if strays := server_key.keys() - endpoints:
                raise UsageError(f"there is a server key for {min(strays)}, but no such endpoint")
            ours = read_secret_key(secret_key)
            keys = {name: (read_public_key(path), ours) for name, path in server_key.items()}

        self.timeout = timeout
        self.missed = 0
        self.last_endpoint = endpoints[0]
        self._newest_only = newest_only
        self._pending: deque[tuple[str, Message]] = deque()
        self._last_seen: dict[tuple[str, str, type], Message] = {}
        self._context = zmq.Context()
        self._readiness = Readiness[Connection]()
        self._connections: list[Connection] = []
        try:
            for endpoint in endpoints:
                connection = Connection(
                    self._context, endpoint, topics, keys.get(endpoint), self._readiness.wake
                )
                self._connections.append(connection)
                self._readiness.watch(connection, connection.socket, connection.monitor)
            deadline = time.monotonic() + _QUICK_LOOKUP_SECONDS
            for connection in self._connections:
                connection.lookup.wait(deadline - time.monotonic())
            self._mend()
        except BaseException:
            self.close()
            raise

    @property
    def connections(self) -> dict[str, ConnectionState]:
        """How each endpoint was doing at the last receive."""
        return {connection.endpoint: connection.state for connection in self._connections}

    def receive(self, timeout: float | None = None) -> Message:
        """The next message. A timeout given here replaces the subscriber's own."""
        if self._newest_only or not self._pending:
            for seconds in self._waits(timeout):
                self._collect(seconds)
        return self._deliver()

    async def receive_async(self, timeout: float | None = None) -> Message:
        """Like `receive`, for asyncio. Cancelling it loses no message."""
        if self._newest_only or not self._pending:
            for seconds in self._waits(timeout):
                await self._readiness.wait_async(seconds)
                self._collect(0)
        return self._deliver()

    def close(self) -> None:
        while self._connections:
            self._connections.pop().close()
        self._pending.clear()
        self._readiness.close()
        self._context.term()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Message:
        if self._context.closed:
            raise StopIteration
        return self.receive()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Message:
        if self._context.closed:
            raise StopAsyncIteration
        return await self.receive_async()

    def _waits(self, timeout: float | None) -> Iterator[float]:
        """Seconds to wait for, again and again until a message is pending."""
        timeout = self.timeout if timeout is None else timeout
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while not self._context.closed:
            left = 0 if self._pending else max(0, deadline - time.monotonic())
            yield min(left, _MEND_SECONDS)
            if self._pending:
                return
            if time.monotonic() >= deadline:
                raise TimeoutError(f"no message from {', '.join(self.connections)} in {timeout} s")
        raise ValueError("the subscriber is closed")

    def _mend(self) -> None:
        self._mend_at = time.monotonic() + _MEND_SECONDS
        for connection in self._connections:
            if connection.mend():
                self._readiness.look_again(connection)

    def _collect(self, seconds: float) -> None:
        ready, woken = self._readiness.take(seconds)
        limit = BACKLOG if self._newest_only else _BATCH
        for connection in ready:
            connection.update_state()
            messages = connection.read(limit)
            if self._newest_only and len(messages) >= BACKLOG // 2:
                connection.reconnect()  # The queue may have been full: even its last one is old.
            else:
                self._pending.extend((connection.endpoint, message) for message in messages)
            if connection.has_more:
                self._readiness.look_again(connection)
        if woken or time.monotonic() >= self._mend_at:
            self._mend()
        if self._newest_only:
            self._pending = deque({_series(*item): item for item in self._pending}.values())

    def _deliver(self) -> Message:
        self.last_endpoint, message = self._pending.popleft()
        series = _series(self.last_endpoint, message)
        last = self._last_seen.get(series)
        if last is not None and last.run == message.run and message.seq > last.seq:
            self.missed += message.seq - last.seq - 1
        self._last_seen[series] = message
        return message


def _series(endpoint: str, message: Message) -> tuple[str, str, type]:
    """What shares one count of `seq`. Two daemons can have the same name, but not one endpoint."""
    return endpoint, message.source, type(message)


def _unique(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))
