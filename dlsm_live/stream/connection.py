"""A SUB socket to one daemon, and how that connection is doing."""

import sys
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Literal

import zmq

from dlsm_live.errors import UsageError
from dlsm_live.stream.keys import KeyPair
from dlsm_live.stream.lookup import Lookup
from dlsm_live.stream.messages import DEFAULT_ENDPOINT, Message, decode

ConnectionState = Literal["waiting", "connected", "refused", "foreign"]

BACKLOG = 20_000
RETRY_SECONDS = 1.0
_READABLE = int(zmq.POLLIN)  # Arithmetic on the flag itself is slow.
_STATE_AFTER: dict[int, ConnectionState] = {
    zmq.EVENT_CLOSED: "waiting",
    zmq.EVENT_DISCONNECTED: "waiting",
    zmq.EVENT_HANDSHAKE_SUCCEEDED: "connected",
    zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL: "refused",
    zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL: "refused",
    zmq.EVENT_HANDSHAKE_FAILED_AUTH: "refused",
}
# A refusal is followed by a disconnection. A failed dial of the address that we have left can be
# reported after the new one has answered.
_NO_NEWS = {
    ("refused", zmq.EVENT_DISCONNECTED),
    ("connected", zmq.EVENT_CLOSED),
    ("foreign", zmq.EVENT_CLOSED),
}
_TROUBLES: dict[ConnectionState, str] = {
    "waiting": "Nothing is publishing at {}. Start a daemon with `dlsm-live run`.",
    "refused": "{} refused us. If it is encrypted, check both keys and that it allows yours.",
    "foreign": "{} sends something other than dlsm-live messages of version 1.",
}


def troubles(states: Mapping[str, ConnectionState]) -> list[str]:
    """In words, what is wrong with each endpoint that is not connected."""
    return [_TROUBLES[state].format(name) for name, state in states.items() if state in _TROUBLES]


class Connection:
    _tried: float
    _address: str | None  # As it was dialled.

    def __init__(
        self,
        context: zmq.Context[zmq.Socket[bytes]],
        endpoint: str,
        topics: Iterable[str],
        keys: tuple[bytes, KeyPair] | None,
        wake: Callable[[], None],
    ) -> None:
        """`keys` are the daemon's public key and our own pair. No topics means all.

        `wake` is called on another thread when `mend` has something to do.
        """
        self.endpoint = endpoint
        self.state: ConnectionState = "waiting"
        self.socket = context.socket(zmq.SUB)
        self.socket.linger = 0  # Or an address that we have left is dialled for ever.
        self.socket.rcvhwm = BACKLOG
        self.socket.ipv6 = "[" in endpoint
        # A subscriber never sends, so only keep-alives reveal that the other machine lost power.
        self.socket.tcp_keepalive = 1
        self.socket.tcp_keepalive_idle = self.socket.tcp_keepalive_intvl = 5
        if keys:
            self.socket.curve_serverkey = keys[0]
            self.socket.curve_publickey, self.socket.curve_secretkey = keys[1]
        for prefix in [f"{topic} " for topic in topics] or [""]:
            self.socket.subscribe(prefix)
        address = f"inproc://monitor-{id(self)}"
        self.socket.monitor(address, sum(_STATE_AFTER))
        self.monitor = context.socket(zmq.PAIR)
        self.monitor.rcvhwm = 0  # A full monitor would block ZeroMQ's own thread.
        self.monitor.connect(address)
        self.lookup = Lookup(endpoint, wake)
        self.lookup.refresh()
        self._dial()

    @property
    def has_more(self) -> bool:
        return _is_readable(self.socket)

    def read(self, limit: int) -> list[Message]:
        """The messages that have arrived, without waiting."""
        messages = []
        with suppress(zmq.Again):
            for _ in range(limit):
                try:
                    messages.append(decode(self.socket.recv(zmq.DONTWAIT)))
                except ValueError:
                    if self.state == "connected":  # Its sender may have gone since.
                        self.state = "foreign"
        if messages and self.state == "foreign":
            self.state = "connected"
        return messages

    def update_state(self) -> None:
        while _is_readable(self.monitor):
            # pyzmq's parser for these would import asyncio, and slow every start.
            event = int.from_bytes(self.monitor.recv_multipart()[0][:2], sys.byteorder)
            if (self.state, event) not in _NO_NEWS:
                self.state = _STATE_AFTER[event]

    def mend(self) -> bool:
        """Dial again if that may help, and say whether it did so."""
        is_overdue = time.monotonic() > self._tried + RETRY_SECONDS
        if is_overdue and self.state == "waiting":  # The daemon may have a new address.
            self._tried = time.monotonic()
            self.lookup.refresh()
        has_moved = self.lookup.address != self._address and self.state in ("waiting", "refused")
        # ZeroMQ gives up after a refusal, but the daemon may be given our key later.
        if has_moved or (is_overdue and self.state == "refused"):
            self.reconnect()
            return True
        return False

    def reconnect(self) -> None:
        """Start again, dropping whatever is on its way."""
        if self.state != "refused":  # Leaving makes no event.
            self.state = "waiting"
        if self._address is not None:
            with suppress(zmq.ZMQError):
                self.socket.disconnect(self._address)
        self._dial()

    def close(self) -> None:
        self.socket.monitor(None, 0)
        self.socket.close()
        self.monitor.close(linger=0)

    def _dial(self) -> None:
        self._tried, self._address = time.monotonic(), self.lookup.address
        try:
            if self._address is not None:
                self.socket.connect(self._address)
        except zmq.ZMQError, UnicodeError:
            self.close()
            raise UsageError(
                f"cannot connect to {self.endpoint}: an endpoint looks like "
                f"{DEFAULT_ENDPOINT} or ipc:///path/to/socket"
            ) from None


def _is_readable(socket: zmq.Socket[bytes]) -> bool:
    return bool(int(socket.get(zmq.EVENTS)) & _READABLE)
