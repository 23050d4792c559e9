"""A subscriber for hundreds of daemons, on asyncio's loop."""

import asyncio
from collections.abc import Callable

import zmq

from dlsm_live.stream.connection import RETRY_SECONDS, Connection
from dlsm_live.stream.messages import Message
from dlsm_live.stream.subscriber import Subscriber

_BATCH = 32  # Read from one daemon before anything else has its turn.


class Pump(Subscriber):
    """Calls back with each message. Unlike `receive`, it pays nothing for the idle endpoints."""

    async def run(self, deliver: Callable[[str, Message], None]) -> None:
        """Until cancelled. `deliver` takes the endpoint and the message."""
        self._loop, self._callback = asyncio.get_running_loop(), deliver
        for connection in self._connections:
            self._loop.add_reader(connection.socket.fileno(), self._drain, connection)
            self._loop.add_reader(connection.monitor.fileno(), connection.update_state)
        try:
            while True:
                for connection in self._connections:
                    if connection.state != "connected":
                        connection.update_state()
                        connection.retry_if_refused()
                        self._drain(connection)  # Any use of a socket can swallow its signal.
                await asyncio.sleep(RETRY_SECONDS)
        finally:
            for connection in self._connections:
                self._loop.remove_reader(connection.socket.fileno())
                self._loop.remove_reader(connection.monitor.fileno())

    def _drain(self, connection: Connection) -> None:
        if connection.socket.closed:
            return
        for message in connection.read(_BATCH):
            self._callback(connection.endpoint, message)
        # ZeroMQ signals only when a queue that we have seen empty fills again.
        if connection.socket.get(zmq.EVENTS):
            self._loop.call_soon(self._drain, connection)
