"""Telling systemd how the daemon is doing. Without systemd it does nothing."""

import os
import socket
import time
from contextlib import suppress


class Notifier:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address

    def ready(self) -> None:
        self._send("READY=1")

    def reloading(self) -> None:
        self._send(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def alive(self, summary: str) -> None:
        """Feed the watchdog, and set the line that `systemctl status` shows."""
        if self._address:
            line = "".join(char if char.isprintable() else " " for char in summary)
            self._send(f"WATCHDOG=1\nSTATUS={line}")

    def _send(self, text: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                link.settimeout(0.2)
                link.sendto(text.encode(), self._address)
