"""The level meter of `record`, and its warnings."""

import shutil
import sys

import numpy as np
from numpy.typing import NDArray

from dlsm_live.audio.levels import to_db
from dlsm_live.cli.display.terminal import warn

CLIPPING_PEAK = 0.999
QUIET_DB = -60.0
QUIET_SECONDS = 2.0
_METER_RANGE_DB = 70
_CLIPPING = "the input is clipping; turn the gain down, or move away from the microphone"
_SILENCE = f"the input is silent (under {QUIET_DB:.0f} dBFS); check the device, mute and gain"


class Meter:
    """Redraws one line on a terminal. Each warning gets a lasting line, once."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._warned: set[str] = set()
        self._loud_at = 0.0
        self._clipped_at = -np.inf

    def show(self, channels: NDArray[np.float32], mix: NDArray[np.float32], seconds: float) -> None:
        level = to_db(float(np.mean(np.square(mix))))
        if level > QUIET_DB:
            self._loud_at = seconds
        if np.abs(channels).max() >= CLIPPING_PEAK:
            self._clipped_at = seconds
        flag = ""
        if seconds - self._clipped_at < 1:
            flag = "CLIPPING"
            self.warn(_CLIPPING)
        elif seconds - self._loud_at > QUIET_SECONDS:
            flag = "silent"
            self.warn(_SILENCE)
        width = max(0, min(40, shutil.get_terminal_size().columns - 36))
        filled = round(width * min(1, max(0, 1 + level / _METER_RANGE_DB)))
        self._draw(f"{seconds:7.1f} s [{'#' * filled:-<{width}}] {level:6.1f} dBFS {flag}")

    def warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._draw("")
            warn(text)

    def finish(self, *, recorded: bool) -> None:
        self._draw("")
        if recorded and not self._loud_at:
            self.warn(_SILENCE)

    def _draw(self, line: str) -> None:
        if self._on_terminal:
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
