"""PipeWire without its PulseAudio service. ALSA's plug-in then takes whatever it is linked to."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
lazy import json
lazy import subprocess

_MICROPHONES = ("Audio/Source", "Audio/Duplex")


@contextmanager
def watching(source: str | None) -> Iterator[Callable[[], bool]]:
    """Gives `lacks` in a form that costs nothing until PipeWire's graph changes."""
    try:
        monitor = subprocess.Popen(
            ["pw-dump", "--monitor"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
    except OSError:
        yield lambda: False
        return
    with monitor:
        news = monitor.stdout
        assert news
        os.set_blocking(news.fileno(), False)
        try:
            yield lambda: bool(news.read()) and lacks(source)
        finally:
            monitor.kill()


def lacks(source: str | None) -> bool:
    """Whether another node would stand in for that one, or the speakers for the default source.

    False if PipeWire cannot be asked. This can hang.
    """
    try:
        dump = subprocess.check_output(["pw-dump"], stderr=subprocess.DEVNULL)
        objects: list[dict[str, Any]] = json.loads(dump.decode(errors="replace"), strict=False)
    except OSError, subprocess.CalledProcessError, ValueError:
        return False
    nodes = [
        each["info"]["props"]
        for each in objects
        if each.get("type") == "PipeWire:Interface:Node" and each.get("info")
    ]
    if source:
        keys = ("node.name", "object.id", "object.serial", "object.path")
        return not any(str(node.get(key)) == source for node in nodes for key in keys)
    defaults = [
        entry["value"]
        for each in objects
        for entry in each.get("metadata") or ()
        if entry["key"] == "default.audio.source"
    ]
    return not any(
        node.get("media.class", "").startswith(_MICROPHONES)
        and (not defaults or {"name": node.get("node.name")} in defaults)
        for node in nodes
    )
