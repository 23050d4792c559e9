"""Messages and connection troubles in words."""

import json
import time

from dlsm_live.cli.display.terminal import printable
from dlsm_live.stream.connection import ConnectionState
from dlsm_live.stream.messages import Event, Message, Status, to_json

_TROUBLES = {
    "waiting": "Nothing is publishing at {}. Start a daemon with `dlsm-live run`.",
    "refused": "{} refused us. If it is encrypted, check both keys and that it allows yours.",
    "foreign": "{} sends something other than dlsm-live messages of version 1.",
}


def trouble(endpoint: str, state: ConnectionState) -> str | None:
    return _TROUBLES[state].format(printable(endpoint)) if state in _TROUBLES else None


def clock(unix_time: float) -> str:
    try:
        return time.strftime("%H:%M:%S", time.localtime(unix_time))
    except OverflowError, OSError:
        return "--:--:--"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def what_happened(event: Event) -> str:
    return "started" if event.state == "start" else f"ended after {duration(event.duration)}"


def state_and_reason(status: Status) -> str:
    state = status.state.replace("_", " ")
    return f"{state}: {status.reason}" if status.reason else state


def json_line(message: Message) -> str:
    line = to_json(message).decode()
    # Escaped to ASCII, as some terminals obey the C1 controls that JSON lets through.
    return line if line.isascii() else json.dumps(json.loads(line), separators=(",", ":"))


def plain_line(message: Message) -> str:
    if isinstance(message, Status):
        detail = state_and_reason(message)
    elif isinstance(message, Event):
        detail = f"{message.label} {what_happened(message)}"
    else:
        scores = "  ".join(f"{name} {score:4.0%}" for name, score in message.scores.items())
        detail = f"{message.label:9} {message.level_db:4.0f} dBFS  {scores}"
    return printable(f"{clock(message.time)}  {message.source}  {message.topic:8} {detail}")
