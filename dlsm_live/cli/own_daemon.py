"""Starting a real daemon, and perhaps a hub, and watching the daemon until it ends."""

import ctypes
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

from dlsm_live.cli.display.live import follow
from dlsm_live.cli.display.terminal import warn
from dlsm_live.errors import DlsmError, UsageError
from dlsm_live.stream.messages import Event, Message
from dlsm_live.stream.subscriber import Subscriber
lazy from dlsm_live.hub.settings import SERVING, Settings

_EXIT_SECONDS, _DYING_SECONDS = 5, 2
_PR_SET_PDEATHSIG = 1


def watch_own_daemon(
    title: str,
    options: Sequence[str],
    *,
    as_json: bool = False,
    events: list[Event] | None = None,
    hub: Sequence[str] | None = None,
    play: Callable[[IO[bytes]], None] | None = None,
) -> None:
    """Run `dlsm-live run OPTIONS` on a private endpoint, and collect its events if asked to.

    `hub` are the options of a hub to run beside it. `play` writes its standard input, on a thread.
    """
    as_view = not as_json and follow.has_screen()
    with follow.until_stopped(), ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="dlsm-"))
        endpoint, log = f"ipc://{folder}/stream", Path(folder, "log")
        if hub is not None:
            page = _start_hub(stack, [endpoint, *hub], Path(folder, "hub-log"))
            warn(f"{SERVING}{page}")
            title = f"{title}  {page}"
        arguments = ["run", "--wait-for-subscriber", "--bind", endpoint, *options]
        daemon = _start(stack, arguments, log, stdin=subprocess.PIPE if play else None)
        if play:
            threading.Thread(target=play, args=[daemon.stdin], daemon=True).start()
        topics = None if as_view or as_json else follow.PLAIN_TOPICS
        stream = stack.enter_context(Subscriber(endpoint, topics))
        messages = _until_exit(daemon, stream, events)
        if sys.stderr.isatty():
            warn("starting the daemon (the first time, it compiles its kernels)")
        if first := next(filter(None, messages), None):
            if as_view:
                follow.show_view(stream, chain([first], messages), title)
            else:
                follow.print_lines(stream, chain([first], messages), as_json)
        if daemon.returncode:
            raise _complaint("daemon", daemon.returncode, log)


def _start(
    stack: ExitStack, arguments: Sequence[str], log: Path, stdin: int | None = None
) -> subprocess.Popen[bytes]:
    program = [sys.executable, "-P", "-m", "dlsm_live"]
    with log.open("wb") as file:
        process = subprocess.Popen(
            [*program, *arguments], bufsize=0, stdin=stdin, stderr=file, preexec_fn=_tether()
        )
    stack.callback(_stop, process)
    return process


def _tether() -> Callable[[], object] | None:
    """Has Linux stop a child when we are killed. A daemon would otherwise listen on, unseen."""
    if sys.platform != "linux":
        return None
    return partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGTERM))


def _start_hub(stack: ExitStack, options: Sequence[str], log: Path) -> str:
    """Returns its page's address. Unless the options choose a port, it takes any that is free."""
    usual, port = Settings().http_address, 0
    with suppress(OSError), socket.create_server(usual):
        port = usual.port
    hub = _start(stack, ["hub", "--http", f"{usual.host}:{port}", *options], log)
    while hub.poll() is None:
        for line in _lines(log):
            if SERVING in line:
                return line.partition(SERVING)[2]
        time.sleep(0.05)
    raise _complaint("hub", hub.returncode, log)


def _complaint(name: str, code: int, log: Path) -> DlsmError:
    *_, last = f"the {name} ended with code {code}", *_lines(log)
    error = UsageError if code == UsageError.exit_code else DlsmError
    return error(last.removeprefix("dlsm-live: "))


def _until_exit(
    daemon: subprocess.Popen[bytes], stream: Subscriber, events: list[Event] | None
) -> Iterator[Message | None]:
    ended = False
    for message in follow.feed(stream):
        if message is None:
            if ended:  # One more wait has brought nothing, so nothing is left on its way.
                return
            # A daemon that gives up during the handshake also looks like a refusal.
            is_refused = "refused" in stream.connections.values()
            if is_refused and not _ends_within(daemon, _DYING_SECONDS):
                raise UsageError("the daemon is encrypted: use `run`, and `watch` with your keys")
            ended = daemon.poll() is not None
        elif isinstance(message, Event) and events is not None:
            events.append(message)
        yield message


def _lines(log: Path) -> list[str]:
    return log.read_text(errors="replace").splitlines()


def _ends_within(process: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    if not _ends_within(process, _EXIT_SECONDS):
        process.kill()
        process.wait()
