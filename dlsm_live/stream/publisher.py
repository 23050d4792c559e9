"""The daemon's end of the stream."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Self

from dlsm_live.errors import DlsmError, UsageError
from dlsm_live.stream.endpoints import EndpointInUse, is_local, overlap
from dlsm_live.stream.keys import KeyPair, read_allowed_clients, read_secret_key
from dlsm_live.stream.messages import Message, encode
from dlsm_live.stream.outlet import Outlet

log = logging.getLogger("dlsm_live")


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
        for index, endpoint in enumerate(endpoints):
            if not (is_local(endpoint) or key or unencrypted):
                raise UsageError(
                    f"{endpoint} would show the stream to the network; encrypt it with --key and "
                    "--allow (see `dlsm-live keys`), or accept that with --unencrypted"
                )
            for earlier in endpoints[:index]:
                if overlap(earlier, endpoint):
                    raise UsageError(f"{earlier} and {endpoint} overlap; bind only one of them")
        if key is None:
            return cls(endpoints)
        return cls(endpoints, read_secret_key(key), read_allowed_clients(allow))


class Publisher:
    """Never blocks. Only one thread may use it."""

    def __init__(self, access: Access, wake_descriptor: int) -> None:
        self.has_had_subscriber = False
        self._wake_descriptor = wake_descriptor
        self._access, self._outlet = access, self._open(access)

    @property
    def endpoints(self) -> list[str]:
        return list(self._outlet.bound.values())

    def send(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._outlet.socket.send(encode(message))

    def wait(self, seconds: float) -> tuple[bool, bool]:
        """Serve subscribers for up to that long. Returns (woken, a new one wants `status`)."""
        woken, prefixes = self._outlet.serve(seconds, self._access.clients)
        self.has_had_subscriber |= bool(prefixes)
        return woken, any(b"status ".startswith(prefix[:7]) for prefix in prefixes)

    def change(self, access: Access, before_closing: Callable[[], None]) -> None:
        """Apply new access, or raise and keep the old. Adding to it disturbs no subscriber."""
        old = self._outlet
        keeps_all = old.admitted <= access.clients and old.bound.keys() <= {*access.endpoints}
        if keeps_all and access.keys == self._access.keys:
            old.bind(access.endpoints)
        else:  # Only closing the socket cuts off a key that was withdrawn. The others reconnect.
            new = self._open(access, leaving=[*old.bound, *old.bound.values()])
            before_closing()
            old.close()
            try:
                new.bind(access.endpoints)
            except DlsmError:  # Our own port hid that another program has a share in it.
                new.close()
                self._restore()
                raise
            self._outlet = new
        self._access = access

    def withdraw_all_but(self, clients: frozenset[bytes]) -> int:
        """Admits nobody new. Returns how many keys were withdrawn."""
        withdrawn = self._access.clients - clients
        self._access = replace(self._access, clients=self._access.clients - withdrawn)
        if self._outlet.admitted & withdrawn:
            self._outlet.close()
            self._restore()
        return len(withdrawn)

    def close(self) -> None:
        self._outlet.close()

    def _restore(self) -> None:
        """Bind again whatever we still can of what the closed outlet had."""
        closed, self._outlet = self._outlet, Outlet(self._access.keys, self._wake_descriptor)
        for given, actual in closed.bound.items():
            try:
                self._outlet.bind([actual])
                self._outlet.bound[given] = self._outlet.bound.pop(actual)
            except DlsmError as error:
                log.error("%s", error)

    def _open(self, access: Access, leaving: Iterable[str] = ()) -> Outlet:
        """Binds every endpoint but those that must wait for one of ours that is `leaving`."""
        outlet = Outlet(access.keys, self._wake_descriptor)
        for endpoint in access.endpoints:
            try:
                outlet.bind([endpoint])
            except DlsmError as error:
                is_ours = any(overlap(endpoint, ours) for ours in leaving)
                if not (isinstance(error, EndpointInUse) and is_ours):
                    outlet.close()
                    raise
        return outlet
