"""The one loop that reads audio, classifies it and publishes the result."""

import errno
import gc
import logging
import signal
import sys
import termios
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dlsm_live.audio.capture import POLL_SECONDS, Capture
from dlsm_live.audio.source import Source
from dlsm_live.errors import DlsmError, UsageError
from dlsm_live.model.parts import Model
from dlsm_live.service.chosen_model import chosen_model
from dlsm_live.service.clips import clip_folder
from dlsm_live.service.health import Health, summary
from dlsm_live.service.listener import Listener, check_channel
from dlsm_live.service.notify import Notifier
from dlsm_live.service.reloading import answer_reload
from dlsm_live.service.settings import Settings, load_settings, still_allowed
from dlsm_live.service.waker import STOP_SIGNALS, Waker
from dlsm_live.stream.keys import read_remaining_clients
from dlsm_live.stream.publisher import Publisher
lazy from dlsm_live.audio.microphone import Microphone
lazy from dlsm_live.audio.replay import Replay

STATUS_SECONDS = 1.0
# A subscriber sends its topics one by one, and a pipe may be over before the last has come.
SUBSCRIBING_SECONDS = 0.05

log = logging.getLogger("dlsm_live")


def open_source(settings: Settings, *, strict: bool = True) -> Source:
    name, raw = settings.replay
    if name:
        return Replay(name, raw)
    device, channel, channels, rate = settings.microphone
    return Microphone(device, channel=channel, channels=channels, rate=rate, strict=strict)


class Daemon:
    """Runs on the main thread. A reload reads `config` anew, under the same `flags`."""

    def __init__(
        self,
        settings: Settings,
        model: Model,
        publisher: Publisher,
        waker: Waker,
        config: Path | None,
        flags: Mapping[str, Any],
    ) -> None:
        self._publisher, self._waker = publisher, waker
        self._config, self._flags = config, flags
        self._listener = Listener(settings, model, publisher.send, clip_folder(settings))
        self._source = open_source(settings)
        self._capture: Capture | None = None  # Until the source has been started.
        self._health = Health(self._listener)
        self._notifier = Notifier()
        self._reload_asked = False
        self._refusal = ""  # Of the last reload.
        self._problem = ""
        self._outline: object = None
        self._status_due = 0.0
        self._logged: set[str] = set()

    def run(self) -> None:
        """Listen until a signal comes or the input ends."""
        self._waker.on_signals(STOP_SIGNALS, lambda: self._stop("asked to stop"))
        self._waker.on_signals((signal.SIGHUP,), self._ask_reload)
        gc.freeze()  # Going through numba's objects would hold up the audio for 50 ms.
        self._notifier.ready()
        if self._listener.settings.wait_for_subscriber:
            self._wait_for_subscriber()
        capture = self._capture = Capture(self._source, self._waker.wake)
        try:
            while not self._health.stop_reason:
                self._turn(capture)
        except Exception as error:
            self._stop(str(error))
            raise
        finally:
            self._notifier.stopping()
            self._source.close()
            self._listener.flush()
            self._publisher.send(self._health.statuses(capture, self._problem))
            self._listener.clips.close()
            self._publisher.close()

    def _stop(self, reason: str) -> None:
        self._health.stop_reason = self._health.stop_reason or reason or "failed"

    def _ask_reload(self) -> None:
        # SIGHUP also says that the terminal has closed, and nobody would know we still listen.
        if _terminal_has_closed():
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
            if self._reload_asked:
                self._reload()
            self._notifier.alive(waiting)
            self._wait(STATUS_SECONDS)
        time.sleep(SUBSCRIBING_SECONDS)
        self._wait(0.0)

    def _turn(self, capture: Capture) -> None:
        listener = self._listener
        if block := capture.read():
            listener.hear(block)
        if capture.finished:
            return self._stop("the input has ended")
        self._report(capture)
        if self._reload_asked:
            self._reload()
        may_sleep = capture.wake_after(listener.frames_needed)
        until_status = self._status_due - time.monotonic()
        self._wait(min(POLL_SECONDS, max(until_status, 0.002)) if may_sleep else 0.0)

    def _report(self, capture: Capture) -> None:
        problem = capture.problem
        if problem != self._problem:
            if problem:
                self._listener.flush()
            if not (problem and self._problem):
                self._logged.clear()
            self._problem, self._status_due = problem, 0.0
        now = time.monotonic()
        if not (problem or capture.has_delivered):  # Still opening: no state would be true.
            self._status_due = now + POLL_SECONDS
            return
        outline = self._health.outline(problem)
        if now < self._status_due and outline == self._outline:
            return
        self._outline, self._status_due = outline, now + STATUS_SECONDS
        statuses = self._health.statuses(capture, problem)
        self._publisher.send(statuses)
        line = f"{summary(statuses)}; publishing on {', '.join(self._publisher.endpoints)}"
        playing = ", ".join(sorted({label for status in statuses for label in status.playing}))
        notes = (playing and f"hearing {playing}", self._listener.clips.problem, self._refusal)
        self._notifier.alive("; ".join(filter(None, (line, *notes))))
        # A fault that lasts, or a noise gate that mutes every pause, is worth one line.
        if line not in self._logged:
            self._logged.add(line)
            log.log(logging.INFO if line.startswith("listening") else logging.WARNING, line)

    def _reload(self) -> None:
        began, self._reload_asked = time.monotonic_ns(), False
        self._notifier.reloading()
        try:
            self._apply(load_settings(self._config, self._flags))
        except (DlsmError, OSError) as error:
            self._refusal = f"not reloaded, so the old settings stay: {error}"
            self._withdraw_keys()
            log.error("%s", self._refusal)
        else:
            self._refusal = ""
            log.info("reloaded; the model is %r", self._listener.model.name)
        self._status_due = 0.0
        self._notifier.ready()
        answer_reload(began, accepted=not self._refusal)

    def _apply(self, settings: Settings) -> None:
        """Everything that can fail comes before anything that changes."""
        old = self._listener.settings
        if settings.replay != old.replay:
            raise UsageError("the input and its format can change only with a restart")
        if settings.device == old.device:
            check_channel(settings, self._source.channels)
        access, model = settings.access(), chosen_model(settings)
        source = self._source
        if not settings.input and settings.microphone != old.microphone:
            source = open_source(settings, strict=False)
        folder = clip_folder(settings)
        self._publisher.change(access, before_closing=self._listener.flush)
        self._listener.configure(settings, model, folder)
        if self._capture and source is not self._source:
            self._capture.switch(source)
        self._source = source

    def _withdraw_keys(self) -> None:
        """The one part of a refused reload that must not wait until the rest is mended."""
        allowed = still_allowed(self._config, self._flags, self._listener.settings)
        if count := self._publisher.withdraw_all_but(read_remaining_clients(allowed)):
            log.warning("withdrew the keys that are gone, unreadable or unlisted: %d", count)
        if not self._publisher.endpoints:
            raise DlsmError("no endpoint is left to publish on")


def _terminal_has_closed() -> bool:
    try:
        termios.tcgetattr(sys.stderr)
    except termios.error as error:
        return error.args[0] in (errno.EIO, errno.ENXIO)  # What never was one gives ENOTTY.
    return False
