"""What goes wrong under a running daemon. Each fault lasts as long as its `with` block."""

import signal
import time
from contextlib import contextmanager

from tests.helpers import sound


@contextmanager
def killed_server(mic):
    mic.signal(signal.SIGKILL)
    yield
    mic.restart()


@contextmanager
def frozen_server(mic):
    mic.signal(signal.SIGSTOP)
    yield
    mic.signal(signal.SIGCONT)


@contextmanager
def suspended_source(mic):
    mic.pactl("suspend-sink", "vmic", "1")  # The microphone hears this sink.
    yield
    mic.pactl("suspend-sink", "vmic", "0")


def survive(fault, mic, live, lasting=0.0):
    """A flute plays, the fault comes and goes, and a bass plays.

    Returns the seconds to `no_device`, and from the fault's end to the first right window.
    """
    with mic.playing(sound("flute", 60)):
        live.until("status", active="flute")
        began = time.monotonic()
        with fault(mic):
            noticed = live.until("status", state="no_device")
            assert noticed["active"] is None
            assert live.seen("event")[-1]["state"] == "end"
            time.sleep(lasting)
    ended = time.monotonic()
    with mic.playing(sound("bass", 60)):
        recovered = live.until("window", label="bass")
    return noticed["received"] - began, recovered["received"] - ended
