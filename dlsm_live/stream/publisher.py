"""The daemon's end of the stream."""

import math
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Self

import zmq
from zmq.utils import z85

from dlsm_live.errors import DlsmError, UsageError
from dlsm_live.stream.endpoints import bind, is_local
from dlsm_live.stream.keys import KeyPair, read_allowed_clients, read_secret_key
from dlsm_live.stream.messages import Message, encode

QUEUED_PER_SUBSCRIBER = 10_000
LINGER_MS = 300
# Subscribers send nothing but handshakes and topics.
MAX_INCOMING_BYTES = 4096
# However many knock at once, the audio gets its turn.
MAX_REQUESTS_PER_TURN = 256


@dataclass(frozen=True)
class Access:
    """Where the stream is, and who may read it."""

    endpoints: tuple[str, ...]
    keys: KeyPair | None = None
    clients: frozenset[bytes] = frozenset()

    @classmethod
    def checked(
        cls, endpoints: Iterable[str], key: str | None, allow: Iterable[str], *, unencrypted: bool
    ) -> Self:
        endpoints = tuple(dict.fromkeys(endpoints))
        for endpoint in endpoints:
            if not (is_local(endpoint) or key or unencrypted):
                raise UsageError(
                    f"{endpoint} would show the stream to the network; encrypt it with --key and "
                    "--allow (see `dlsm-live keys`), or accept that with --unencrypted"
                )
        if key is None:
            return cls(endpoints)
        return cls(endpoints, read_secret_key(key), read_allowed_clients(allow))


class Publisher:
    """An XPUB socket that never blocks. Only one thread may use it."""

    _access: Access

    def __init__(self, access: Access, wake_descriptor: int) -> None:
        self.has_had_subscriber = False
        self._wake_descriptor = wake_descriptor
        self._open(access)

    def send(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._socket.send(encode(message))

    def wait(self, seconds: float) -> tuple[bool, bool]:
        """Serve subscribers for up to that long. Returns (woken, a new one wants `status`)."""
        woken = wants_status = False
        for ready, _ in self._poller.poll(math.ceil(seconds * 1000)):
            if ready is self._socket:
                wants_status = self._read_subscriptions()
            elif ready is self._gatekeeper:
                self._answer_key_checks()
            else:
                woken = True
        return woken, wants_status

    def change(self, access: Access, before_closing: Callable[[], None]) -> None:
        """Apply new access, or raise and keep the old. Adding to it disturbs no subscriber."""
        old = self._access
        keeps_all = old.clients <= access.clients and {*old.endpoints} <= {*access.endpoints}
        if keeps_all and old.keys == access.keys:
            self._bind([endpoint for endpoint in access.endpoints if endpoint not in old.endpoints])
            self._access = access
            return
        # Only closing the socket cuts off a key that was withdrawn. The others reconnect.
        before_closing()
        self.close()
        try:
            self._open(access)
        except DlsmError:
            self._open(old)
            raise

    def close(self) -> None:
        self._context.destroy()

    def _open(self, access: Access) -> None:
        self._access = access
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._context.setsockopt(zmq.LINGER, LINGER_MS)
        self._socket = self._context.socket(zmq.XPUB)
        self._socket.setsockopt(zmq.XPUB_VERBOSE, 1)
        self._socket.setsockopt(zmq.SNDHWM, QUEUED_PER_SUBSCRIBER)
        self._socket.setsockopt(zmq.MAXMSGSIZE, MAX_INCOMING_BYTES)
        self._socket.setsockopt(zmq.TCP_KEEPALIVE, 1)
        self._gatekeeper = self._encrypt(access.keys) if access.keys else None
        self._poller = zmq.Poller()
        for watched in (self._socket, self._gatekeeper, self._wake_descriptor):
            if watched is not None:
                self._poller.register(watched, zmq.POLLIN)
        self.endpoints: list[str] = []
        try:
            self._bind(access.endpoints)
        except DlsmError:
            self.close()
            raise

    def _bind(self, endpoints: Iterable[str]) -> None:
        """All of them, or none."""
        bound = []
        with ExitStack() as undo:
            for endpoint in endpoints:
                bound.append(bind(self._socket, endpoint))
                undo.callback(self._socket.unbind, bound[-1])
            undo.pop_all()
        self.endpoints += bound

    def _encrypt(self, keys: KeyPair) -> zmq.Socket[bytes]:
        """CURVE alone admits any client. ZeroMQ asks the socket returned here about each one."""
        gatekeeper = self._context.socket(zmq.REP)
        gatekeeper.bind("inproc://zeromq.zap.01")
        self._socket.setsockopt(zmq.CURVE_SECRETKEY, keys.secret)
        self._socket.setsockopt(zmq.CURVE_SERVER, 1)
        self._socket.setsockopt(zmq.ZAP_DOMAIN, b"dlsm-live")
        return gatekeeper

    def _answer_key_checks(self) -> None:
        assert self._gatekeeper is not None
        for version, request, *_, mechanism, key in _waiting(self._gatekeeper):
            allowed = mechanism == b"CURVE" and z85.encode(key) in self._access.clients
            verdict = b"200" if allowed else b"400"
            self._gatekeeper.send_multipart([version, request, verdict, b"", b"", b""])

    def _read_subscriptions(self) -> bool:
        prefixes = [frames[0][1:] for frames in _waiting(self._socket) if frames[0][:1] == b"\1"]
        self.has_had_subscriber |= bool(prefixes)
        return any(b"status ".startswith(prefix[:7]) for prefix in prefixes)


def _waiting(socket: zmq.Socket[bytes]) -> Iterable[list[bytes]]:
    for _ in range(MAX_REQUESTS_PER_TURN):
        try:
            yield socket.recv_multipart(zmq.DONTWAIT)
        except zmq.Again:
            return
