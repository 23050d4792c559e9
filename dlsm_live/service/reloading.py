"""A reload with an answer. A signal has none, so `systemctl reload` would always succeed."""

import os
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

from dlsm_live.errors import DlsmError, UsageError

_POLL_SECONDS = 0.5


def ask_for_reload(pid: int) -> bool:
    """Send SIGHUP to the unit's daemon, and wait to hear whether it took the new settings."""
    if not (address := _address()):
        raise UsageError("this is for the unit's ExecReload; use `systemctl reload dlsm-live`")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
        address.unlink(missing_ok=True)
        link.bind(str(address))
        address.chmod(0o600)
        link.settimeout(_POLL_SECONDS)
        asked = time.monotonic_ns()
        try:
            os.kill(pid, signal.SIGHUP)
            while True:
                try:
                    began, accepted = map(int, link.recv(64).split())
                except TimeoutError:
                    os.kill(pid, 0)
                    continue
                if began >= asked:  # An earlier reload may have read the earlier settings.
                    return bool(accepted)
        except ProcessLookupError:
            raise DlsmError("the daemon ended before it had reloaded") from None
        finally:
            address.unlink(missing_ok=True)


def answer_reload(began_ns: int, *, accepted: bool) -> None:
    if address := _address():
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.sendto(b"%d %d" % (began_ns, accepted), socket.MSG_DONTWAIT, str(address))


def _address() -> Path | None:
    folder = os.environ.get("RUNTIME_DIRECTORY", "").partition(":")[0]
    return Path(folder, ".reload") if folder else None
