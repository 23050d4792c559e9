"""The loops that carry a subscriber's messages to the screen."""

import os
import signal
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

lazy from rich.console import Console

from dlsm_live.cli.display.live.lines import json_line, plain_line
from dlsm_live.cli.display.terminal import warn
from dlsm_live.stream.connection import troubles
from dlsm_live.stream.messages import Message
from dlsm_live.stream.subscriber import Subscriber
lazy from dlsm_live.cli.display.live.board import Board
lazy from dlsm_live.cli.display.live.screen import draw

PLAIN_TOPICS = ("window", "event", "status")
_IDLE_SECONDS = 0.25
_BURST_SECONDS = 0.01
_FRAME_SECONDS = 0.1
_PATIENCE_SECONDS = 2.0

# Messages, and None whenever there has been none for a moment.
Feed = Iterable[Message | None]


def feed(stream: Subscriber, count: int | None = None) -> Iterator[Message | None]:
    """A first None at once, then `count` messages. A None follows each burst of them closely."""
    message: Message | None = None
    yield None
    while count != 0:
        try:
            message = stream.receive(_BURST_SECONDS if message else _IDLE_SECONDS)
        except TimeoutError:
            message = None
        if message and count:
            count -= 1
        yield message


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C, SIGTERM or a closed terminal leave the block quietly, tidying up on the way."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield


def has_screen() -> bool:
    if not sys.stdout.isatty():
        return False
    console = Console()
    return console.encoding.startswith("utf") and not console.is_dumb_terminal


def print_lines(stream: Subscriber, messages: Feed, as_json: bool) -> None:
    """A line for each message, and on standard error a word when a daemon is out of reach."""
    line = json_line if as_json else plain_line
    next_check = time.monotonic() + _PATIENCE_SECONDS
    reported: list[str] = []
    missed = 0
    for message in messages:
        if message:
            print(line(message), flush=True)
        if time.monotonic() < next_check:
            continue
        next_check = time.monotonic() + _PATIENCE_SECONDS
        present = troubles(stream.connections)
        for words in present:
            if words not in reported:
                warn(words)
        if stream.missed > missed:
            warn(f"missed {stream.missed - missed} messages")
        reported, missed = present, stream.missed


def show_view(stream: Subscriber, messages: Feed, title: str) -> None:
    """The live view, on the terminal's second screen."""
    console, board = Console(highlight=False), Board(title)
    drawn_at = -_FRAME_SECONDS
    with console.screen() as screen:
        for message in messages:
            board.now = time.monotonic()
            if message:
                board.add(stream.last_endpoint, message)
            # Draw after a burst, or during one that has no end.
            if board.now - drawn_at >= (_IDLE_SECONDS if message else _FRAME_SECONDS):
                board.connections, board.missed = stream.connections, stream.missed
                # rich would believe an exported COLUMNS, which a resize does not change.
                width, height = os.get_terminal_size()
                console.size = width or 80, height or 24
                screen.update(draw(board, *console.size))
                drawn_at = board.now
