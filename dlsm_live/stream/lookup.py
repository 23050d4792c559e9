"""Looking up a daemon's name aside. ZeroMQ would do it on the thread that serves every endpoint."""

import re
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

_NAMED = re.compile(r"(tcp://(?:[^;]+;)?)(?![\d.]+:)([a-zA-Z0-9][\w.-]*)(:\d+)", re.ASCII)


class Lookup:
    """`address` is the endpoint with its host in numbers, once that is known."""

    def __init__(self, endpoint: str, on_change: Callable[[], None]) -> None:
        endpoint = endpoint.replace("tcp://localhost:", "tcp://127.0.0.1:")
        self._named = _NAMED.fullmatch(endpoint)
        self.address = None if self._named else endpoint
        self._on_change = on_change
        self._thread: threading.Thread | None = None

    def refresh(self) -> None:
        """Ask anew, unless the last question is still open. Does not wait."""
        if self._named and not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(
                target=self._ask, args=self._named.groups(), name="lookup", daemon=True
            )
            self._thread.start()

    def wait(self, seconds: float) -> None:
        if self._thread:
            self._thread.join(seconds)

    def _ask(self, scheme: str, host: str, port: str) -> None:
        with suppress(OSError):  # The last answer stays.
            answers = socket.getaddrinfo(host.encode(), None, socket.AF_INET, socket.SOCK_STREAM)
            addresses = list(dict.fromkeys(f"{scheme}{where[0]}{port}" for *_, where in answers))
            # Asked again only when the last one did not work, so a name's addresses take turns.
            turn = addresses.index(self.address) + 1 if self.address in addresses else 0
            if (address := addresses[turn % len(addresses)]) != self.address:
                self.address = address
                self._on_change()
