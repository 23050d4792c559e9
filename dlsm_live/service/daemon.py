"""The one loop that reads audio, classifies it and publishes the result."""

import gc
import logging
import signal
import sys
import time
from collections.abc import Callable

from dlsm_live.audio.capture import POLL_SECONDS, Capture
from dlsm_live.audio.microphone import Microphone
from dlsm_live.audio.source import Source
from dlsm_live.errors import DlsmError, UsageError
from dlsm_live.model.file import load_model
from dlsm_live.model.parts import Model
from dlsm_live.service.health import Health, summary
from dlsm_live.service.listener import Listener, check_channel
from dlsm_live.service.notify import Notifier
from dlsm_live.service.settings import Settings
from dlsm_live.service.waker import STOP_SIGNALS, Waker
from dlsm_live.stream.publisher import Publisher

STATUS_SECONDS = 1.0
# A subscriber sends its topics one by one, and a pipe may be over before the last has come.
SUBSCRIBING_SECONDS = 0.05

log = logging.getLogger("dlsm_live")


def open_source(settings: Settings, *, strict: bool = True) -> Source:
    if settings.input:
        from dlsm_live.audio.replay import Replay  # A microphone is spared the decoder's import.

        return Replay(settings.input)
    device, channel, channels, rate = settings.microphone
    return Microphone(device, channel=channel, channels=channels, rate=rate, strict=strict)


class Daemon:
    """Runs on the main thread. `reread` gives the settings anew, for a reload."""

    def __init__(
        self,
        settings: Settings,
        model: Model,
        publisher: Publisher,
        waker: Waker,
        reread: Callable[[], Settings],
    ) -> None:
        self._publisher, self._waker, self._reread = publisher, waker, reread
        self._listener = Listener(settings, model, publisher.send)
        self._health = Health(self._listener)
        self._notifier = Notifier()
        self._reload_asked = False
        self._had_terminal = sys.stderr.isatty()
        self._problem = ""
        self._outline: object = None
        self._status_due = 0.0
        self._logged: set[str] = set()

    def run(self, source: Source) -> None:
        """Listen until a signal comes or the input ends."""
        self._waker.on_signals(STOP_SIGNALS, lambda: self._stop("asked to stop"))
        self._waker.on_signals((signal.SIGHUP,), self._ask_reload)
        gc.freeze()  # Going through numba's objects would hold up the audio for 50 ms.
        self._notifier.ready()
        if self._listener.settings.wait_for_subscriber:
            self._wait_for_subscriber()
        self._capture = Capture(source, self._waker.wake)
        try:
            while not self._health.stop_reason:
                self._turn()
        except Exception as error:
            self._stop(str(error))
            raise
        finally:
            self._notifier.stopping()
            self._capture.source.close()
            self._listener.flush()
            self._publisher.send(self._health.statuses(self._capture, self._problem))
            self._publisher.close()

    def _stop(self, reason: str) -> None:
        self._health.stop_reason = self._health.stop_reason or reason or "failed"

    def _ask_reload(self) -> None:
        # SIGHUP also says that the terminal has closed, and nobody would know we still listen.
        if self._had_terminal and not sys.stderr.isatty():
            self._stop("its terminal has closed")
        self._reload_asked = True

    def _wait(self, seconds: float) -> None:
        woken, wants_status = self._publisher.wait(seconds)
        if woken:
            self._waker.clear()
        if wants_status:
            self._status_due = 0.0

    def _wait_for_subscriber(self) -> None:
        waiting = f"waiting for a subscriber on {', '.join(self._publisher.endpoints)}"
        log.info(waiting)
        while not (self._publisher.has_had_subscriber or self._health.stop_reason):
            self._notifier.alive(waiting)
            self._wait(STATUS_SECONDS)
        time.sleep(SUBSCRIBING_SECONDS)
        self._wait(0.0)

    def _turn(self) -> None:
        capture, listener = self._capture, self._listener
        if block := capture.read():
            listener.hear(block)
        if capture.finished:
            return self._stop("the input has ended")
        self._report(capture.problem)
        if self._reload_asked:
            self._reload()
        may_sleep = self._capture.wake_after(listener.frames_needed)
        until_status = self._status_due - time.monotonic()
        self._wait(min(POLL_SECONDS, max(until_status, 0.002)) if may_sleep else 0.0)

    def _report(self, problem: str) -> None:
        if problem != self._problem:
            if problem:
                self._listener.flush()
            if not (problem and self._problem):
                self._logged.clear()
            self._problem, self._status_due = problem, 0.0
        now = time.monotonic()
        if not (problem or self._capture.has_delivered):  # Still opening: no state would be true.
            self._status_due = now + POLL_SECONDS
            return
        outline = self._health.outline(problem)
        if now < self._status_due and outline == self._outline:
            return
        self._outline, self._status_due = outline, now + STATUS_SECONDS
        statuses = self._health.statuses(self._capture, problem)
        self._publisher.send(statuses)
        line = f"{summary(statuses)}; publishing on {', '.join(self._publisher.endpoints)}"
        active = sorted({status.active for status in statuses if status.active})
        self._notifier.alive(f"{line}; hearing {', '.join(active)}" if active else line)
        # A fault that lasts, or a noise gate that mutes every pause, is worth one line.
        if line not in self._logged:
            self._logged.add(line)
            log.log(logging.INFO if line.startswith("listening") else logging.WARNING, line)

    def _reload(self) -> None:
        self._reload_asked = False
        self._notifier.reloading()
        try:
            self._apply(self._reread())
        except (DlsmError, OSError) as error:
            log.error("not reloaded, so the old settings stay: %s", error)
        else:
            log.info("reloaded; the model is %r", self._listener.model.name)
        self._status_due = 0.0
        self._notifier.ready()

    def _apply(self, settings: Settings) -> None:
        """Everything that can fail comes before anything that changes."""
        old = self._listener.settings
        if settings.input != old.input:
            raise UsageError("the input can change only with a restart")
        if settings.device == old.device:
            check_channel(settings, self._capture.source.channels)
        model = load_model(settings.model)
        self._publisher.change(settings.access(), before_closing=self._listener.flush)
        self._listener.configure(settings, model)
        if not settings.input and settings.microphone != old.microphone:
            self._capture.switch(open_source(settings, strict=False))
