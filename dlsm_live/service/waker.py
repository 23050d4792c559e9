"""A descriptor that another thread or a signal can make readable."""

import os
import signal
from collections.abc import Callable

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


class Waker:
    """Ends a loop's wait in `poll` or `select`. It lasts as long as the process."""

    def __init__(self) -> None:
        self._reader, self._writer = os.pipe()
        os.set_blocking(self._reader, False)
        os.set_blocking(self._writer, False)

    def fileno(self) -> int:
        return self._reader

    def wake(self) -> None:
        try:  # noqa: SIM105 (this runs in the audio callback, where `suppress` costs too much)
            os.write(self._writer, b"\0")
        except BlockingIOError:
            pass

    def clear(self) -> None:
        """Call only when the descriptor is readable."""
        os.read(self._reader, 4096)

    def on_signals(self, numbers: tuple[signal.Signals, ...], handler: Callable[[], None]) -> None:
        signal.set_wakeup_fd(self._writer, warn_on_full_buffer=False)
        for number in numbers:
            signal.signal(number, lambda *_: handler())
        signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)
