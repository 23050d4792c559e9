"""One XPUB socket with one secret key, and the check of each client's key."""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

import zmq
from zmq.utils import z85

from dlsm_live.stream.endpoints import bind
from dlsm_live.stream.keys import KeyPair

QUEUED_PER_SUBSCRIBER = 10_000
LINGER_MS = 300
# Subscribers send nothing but handshakes and topics.
MAX_INCOMING_BYTES = 4096
# However many knock at once, the audio gets its turn.
MAX_REQUESTS_PER_TURN = 256


class Outlet:
    def __init__(self, keys: KeyPair | None, wake_descriptor: int) -> None:
        self.bound: dict[str, str] = {}  # Each endpoint as it was given, and as it turned out.
        self.admitted: set[bytes] = set()  # Every client that may still be connected.
        # A context of its own, since only the end of one waits for its ports to be free.
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._context.setsockopt(zmq.LINGER, LINGER_MS)
        self.socket = self._context.socket(zmq.XPUB)
        self.socket.setsockopt(zmq.XPUB_VERBOSE, 1)
        self.socket.setsockopt(zmq.SNDHWM, QUEUED_PER_SUBSCRIBER)
        self.socket.setsockopt(zmq.MAXMSGSIZE, MAX_INCOMING_BYTES)
        self.socket.setsockopt(zmq.TCP_KEEPALIVE, 1)
        self._gatekeeper = self._encrypt(keys) if keys else None
        self._poller = zmq.Poller()
        for watched in (self.socket, self._gatekeeper, wake_descriptor):
            if watched is not None:
                self._poller.register(watched, zmq.POLLIN)

    def bind(self, endpoints: Iterable[str]) -> None:
        """All of them, or none."""
        bound = {}
        with ExitStack() as undo:
            for endpoint in endpoints:
                if endpoint not in self.bound:
                    bound[endpoint] = bind(self.socket, endpoint)
                    undo.callback(self.socket.unbind, bound[endpoint])
            undo.pop_all()
        self.bound |= bound

    def serve(self, seconds: float, clients: frozenset[bytes]) -> tuple[bool, list[bytes]]:
        """Wait for up to that long. Returns (woken, the prefixes newly subscribed to)."""
        woken, prefixes = False, []
        for ready, _ in self._poller.poll(math.ceil(seconds * 1000)):
            if ready is self.socket:
                prefixes = [first[1:] for first, *_ in _waiting(ready) if first[:1] == b"\1"]
            elif self._gatekeeper and ready is self._gatekeeper:
                self._answer_key_checks(self._gatekeeper, clients)
            else:
                woken = True
        return woken, prefixes

    def close(self) -> None:
        self._context.destroy()

    def _encrypt(self, keys: KeyPair) -> zmq.Socket[bytes]:
        """CURVE alone admits any client. ZeroMQ asks the socket returned here about each one."""
        gatekeeper = self._context.socket(zmq.REP)
        gatekeeper.bind("inproc://zeromq.zap.01")
        self.socket.setsockopt(zmq.CURVE_SECRETKEY, keys.secret)
        self.socket.setsockopt(zmq.CURVE_SERVER, 1)
        self.socket.setsockopt(zmq.ZAP_DOMAIN, b"dlsm-live")
        return gatekeeper

    def _answer_key_checks(self, gatekeeper: zmq.Socket[bytes], clients: frozenset[bytes]) -> None:
        for version, request, *_, mechanism, key in _waiting(gatekeeper):
            verdict = b"400"
            if mechanism == b"CURVE" and (client := z85.encode(key)) in clients:
                self.admitted.add(client)
                verdict = b"200"
            gatekeeper.send_multipart([version, request, verdict, b"", b"", b""])


def _waiting(socket: zmq.Socket[bytes]) -> Iterator[list[bytes]]:
    for _ in range(MAX_REQUESTS_PER_TURN):
        try:
            yield socket.recv_multipart(zmq.DONTWAIT)
        except zmq.Again:
            return
