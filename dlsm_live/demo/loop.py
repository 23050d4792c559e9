"""The bundled clip over and over, in real time, for a daemon's standard input."""

import time
from contextlib import suppress
from itertools import cycle
from typing import IO

from dlsm_live.audio.files import AudioFile
from dlsm_live.demo import CLIP

_RATE = 22_050  # The clip's.
_STEP = 512
RUN_OPTIONS = ("--input", "-", "--raw", "f32le", "--sample-rate", str(_RATE), "--channels", "1")


def play_for_ever(pipe: IO[bytes]) -> None:
    """Returns when the daemon has gone."""
    with AudioFile(CLIP) as audio:
        steps = [
            block[start : start + _STEP].astype("<f4")
            for block in audio.blocks()
            for start in range(0, len(block), _STEP)
        ]
    due = 0.0
    with suppress(BrokenPipeError), pipe:
        for step in cycle(steps):
            pipe.write(step.tobytes())
            now = time.monotonic()
            due = max(due + len(step) / _RATE, now)
            time.sleep(due - now)
