"""What the commands that open a microphone share."""

import faulthandler
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from dlsm_live.cli.display.terminal import warn
from dlsm_live.errors import DlsmError

device_option = click.option(
    "--device",
    metavar="NAME",
    help="The input, as `dlsm-live devices` names it, or a part of that.",
)
channels_option = click.option(
    "--channels", metavar="N", help="How many of the device's inputs to open.  [default: all]"
)
sample_rate_option = click.option(
    "--sample-rate", metavar="HZ", help="The rate to ask the device for.  [default: its own]"
)
verbose_option = click.option(
    "--verbose", is_flag=True, help="Show what ALSA and PortAudio print, too."
)


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value not in (None, False, ())}


def silence_libraries() -> None:
    """ALSA and PortAudio write straight to descriptor 2, at every attempt to open a device."""
    _keep_stderr()
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)


def _keep_stderr() -> None:
    """sounddevice points descriptor 2 at nothing while PortAudio starts, which may be for ever."""
    if sys.stderr.fileno() == 2:
        sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
        faulthandler.enable(sys.stderr)  # A crash inside a library still leaves a trace.


@contextmanager
def exit_at_end(report: Callable[[object], None] = warn) -> Iterator[None]:
    """End the process with the block. A normal exit closes PortAudio, which can hang for good."""
    _keep_stderr()
    code = 1
    try:
        yield
        code = 0
    except DlsmError as error:
        code = error.exit_code
        silence_libraries()  # The cause is the last line, where `listen` looks for it.
        report(error)
    except KeyboardInterrupt:
        code = 130
    except Exception:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(code)
