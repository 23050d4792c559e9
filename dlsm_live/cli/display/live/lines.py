"""Messages in words."""

import json
import time

from dlsm_live.cli.display.terminal import printable
from dlsm_live.stream.messages import (
    Decision,
    Event,
    Message,
    Status,
    open_events,
    presence_in,
    to_json,
)

_MOST_CLASSES = 5  # On a line. Of more, only the likeliest are named.
_WORTH_NAMING = 0.1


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
        playing = ", ".join(open_events(message))
        detail = state_and_reason(message) + (f"  (playing {playing})" if playing else "")
    elif isinstance(message, Event):
        detail = f"{message.label} {what_happened(message)}"
    else:
        detail = f"{message.label:9} {message.level_db:4.0f} dBFS{_likeliest(message)}"
    return printable(f"{clock(message.time)}  {message.source}  {message.topic:8} {detail}")


def _likeliest(decision: Decision) -> str:
    presence = presence_in(decision)
    names = list(presence)
    if len(names) > _MOST_CLASSES:
        likely = (name for name in names if presence[name] >= _WORTH_NAMING)
        names = sorted(likely, key=presence.__getitem__, reverse=True)[:_MOST_CLASSES]
    return "".join(f"  {name} {presence[name]:4.0%}" for name in names)
