"""What a microphone, a replayed file and a pipe have in common."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable

from dlsm_live.audio.ring import Ring

# Audio that is older than this describes the past, so it is dropped.
MAX_LAG_SECONDS = 0.75


class Source(ABC):
    """Fills rings from a thread of its own, so that nothing it waits for can block the reader."""

    # Live audio cannot wait for a slow reader, and is dropped when it is stale.
    live = True

    def __init__(self, name: str) -> None:
        self.name = name
        self.ring: Ring | None = None  # Replaced after every break in the audio.
        self.problem = ""  # Why no audio is coming.
        self.channels = 0  # The most that it can give, once that is known.
        self.overflows = 0
        self.finished = False
        self.failure: Exception | None = None
        self._closed = False
        self._nudged = threading.Event()

    def start(self, wake: Callable[[], None]) -> None:
        """Begin. `wake` is called, on any thread, when the reader has something to look at."""
        self._wake = wake
        threading.Thread(target=self._run, name="source", daemon=True).start()

    def close(self) -> None:
        """Ask the thread to end. It may be hung, so this does not wait for it."""
        self._closed = True
        self._nudged.set()

    def nudge(self) -> None:
        """Tell a live source that its audio has stalled, and any other that its ring has room."""
        self._nudged.set()

    def supervise(self, seconds: float) -> None:  # noqa: B027
        """Called by the reader as time passes; raises if the thread is beyond recovery."""

    def _wait_for_room(self, ring: Ring, frames: int) -> None:
        while ring.unread + frames > ring.capacity and not self._closed:
            self._nudged.wait()
            self._nudged.clear()

    def _run(self) -> None:
        try:
            self._produce()
        except Exception as error:
            self.failure = error
        self.finished = True
        self._wake()

    @abstractmethod
    def _produce(self) -> None:
        """Fill rings until the audio ends or the source is closed."""
