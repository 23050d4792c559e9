"""Waiting on many ZeroMQ sockets. `zmq.Poller` would ask every one of them at every message."""

import selectors
import socket
from contextlib import suppress
lazy import asyncio

import zmq


class Readiness[Owner]:
    """A socket signals only a change, so read it dry or call `look_again`."""

    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._due: dict[Owner, None] = {}
        self._bell, self._button = socket.socketpair()
        self._button.setblocking(False)
        self._selector.register(self._bell, selectors.EVENT_READ)

    def watch(self, owner: Owner, *sockets: zmq.Socket[bytes]) -> None:
        for watched in sockets:
            self._selector.register(watched.fileno(), selectors.EVENT_READ, owner)
        self.look_again(owner)

    def look_again(self, owner: Owner) -> None:
        self._due[owner] = None

    def wake(self) -> None:
        """End the wait, from any thread."""
        with suppress(OSError):
            self._button.send(b"\0")

    def take(self, seconds: float) -> tuple[list[Owner], bool]:
        """Wait for up to that long. Returns (those to look at, whether `wake` was called)."""
        woken = False
        for key, _ in self._selector.select(0 if self._due else seconds):
            if key.fileobj is self._bell:
                woken = bool(self._bell.recv(4096))
            else:
                self.look_again(key.data)
        ready, self._due = list(self._due), {}
        return ready, woken

    async def wait_async(self, seconds: float) -> None:
        """Wait until `take` has something, for up to that long."""
        if self._due or not seconds:
            await asyncio.sleep(0)
        elif hasattr(self._selector, "fileno"):
            loop, ready = asyncio.get_running_loop(), asyncio.Event()
            loop.add_reader(descriptor := self._selector.fileno(), ready.set)
            timer = loop.call_later(seconds, ready.set)
            try:
                await ready.wait()
            finally:
                timer.cancel()
                loop.remove_reader(descriptor)
        else:  # Windows has no descriptor for a set of sockets.
            await asyncio.to_thread(self._selector.select, seconds)

    def close(self) -> None:
        self._selector.close()
        self._bell.close()
        self._button.close()
