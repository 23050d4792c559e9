"""Starting a real daemon in a process of its own, and watching it until it ends."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from dlsm_live.cli.display.live import follow
from dlsm_live.cli.display.terminal import warn
from dlsm_live.errors import DlsmError, UsageError
from dlsm_live.stream.messages import Event, Message
from dlsm_live.stream.subscriber import Subscriber

_EXIT_SECONDS = 5


def watch_own_daemon(
    title: str, options: Sequence[str], *, as_json: bool = False, events: list[Event] | None = None
) -> None:
    """Run `dlsm-live run OPTIONS` on a private endpoint, and collect its events if asked to."""
    as_view = not as_json and follow.has_screen()
    with follow.until_stopped(), ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="dlsm-"))
        endpoint, log = f"ipc://{folder}/stream", Path(folder, "log")
        program = [sys.executable, "-P", "-m", "dlsm_live"]
        daemon = subprocess.Popen(
            [*program, "run", "--wait-for-subscriber", "--bind", endpoint, *options],
            stderr=stack.enter_context(log.open("wb")),
        )
        stack.callback(_stop, daemon)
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
            *_, last = f"the daemon ended with code {daemon.returncode}", *_lines(log)
            error = UsageError if daemon.returncode == UsageError.exit_code else DlsmError
            raise error(last.removeprefix("dlsm-live: "))


def _until_exit(
    daemon: subprocess.Popen[bytes], stream: Subscriber, events: list[Event] | None
) -> Iterator[Message | None]:
    ended = False
    for message in follow.feed(stream):
        if message is None:
            if ended:  # One more wait has brought nothing, so nothing is left on its way.
                return
            if "refused" in stream.connections.values():
                raise UsageError("the daemon is encrypted: use `run`, and `watch` with your keys")
            ended = daemon.poll() is not None
        elif isinstance(message, Event) and events is not None:
            events.append(message)
        yield message


def _lines(log: Path) -> list[str]:
    return log.read_text(errors="replace").splitlines()


def _stop(daemon: subprocess.Popen[bytes]) -> None:
    daemon.terminate()
    try:
        daemon.wait(_EXIT_SECONDS)
    except subprocess.TimeoutExpired:
        daemon.kill()
        daemon.wait()
