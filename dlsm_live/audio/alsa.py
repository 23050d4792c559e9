"""What ALSA knows and PortAudio does not pass on."""

import ctypes
import ctypes.util
import functools
import os
from ctypes import byref, c_char_p, c_void_p
from typing import NamedTuple

_DEEPEST = 8  # A definition can name itself.
# Types that pass sound on unchanged, and the key that says from where.
_WRAPPERS = {"plug": "slave.pcm", "empty": "slave.pcm", "asym": "capture.pcm"}


class Route(NamedTuple):
    """Where a device that is a sound server's plug-in leads."""

    is_pipewire: bool
    server: str | None
    source: str | None  # None for the server's default


def keep_plug_ins_loaded() -> None:
    """ALSA unloads them whenever PortAudio ends, and their libraries leak each time they load."""
    for path in ctypes.util.dllist():
        if "/libasound_module_" in path:
            _library(path)


def route_of(name: str) -> Route | None:
    try:
        alsa, top = _library("libasound.so.2"), c_void_p()
    except OSError:
        return None
    if alsa.snd_config_update_ref(byref(top)) < 0:
        return None
    try:
        return _follow_name(alsa, top, name, _DEEPEST)
    finally:
        alsa.snd_config_unref(top)


@functools.cache
def _library(path: str) -> ctypes.CDLL:
    return ctypes.CDLL(path)


def _follow_name(alsa: ctypes.CDLL, top: c_void_p, name: str, depth: int) -> Route | None:
    definition = c_void_p()
    if alsa.snd_config_search_definition(top, b"pcm", name.encode(), byref(definition)) < 0:
        return None
    try:
        return _follow(alsa, top, definition, depth)
    finally:
        alsa.snd_config_delete(definition)


def _follow(alsa: ctypes.CDLL, top: c_void_p, node: c_void_p, depth: int) -> Route | None:
    def child(key: str) -> c_void_p | None:
        found = c_void_p()
        return found if alsa.snd_config_search(node, key.encode(), byref(found)) >= 0 else None

    def text(found: c_void_p | None) -> str | None:
        value = c_char_p()
        if found is None or alsa.snd_config_get_string(found, byref(value)) < 0:
            return None
        return (value.value or b"").decode(errors="replace") or None

    if not depth:
        return None
    if name := text(node):
        return _follow_name(alsa, top, name, depth - 1)
    kind = text(child("type"))
    if kind == "pulse":
        source = text(child("device")) or os.environ.get("PULSE_SOURCE") or None
        return Route(False, text(child("server")), source)
    if kind == "pipewire" and text(child("server")) in (None, "pipewire-0"):
        source = os.environ.get("PIPEWIRE_NODE") or text(child("capture_node"))
        return Route(True, None, None if source == "-1" else source)
    if kind in _WRAPPERS and not child("ttable") and (inner := child(_WRAPPERS[kind])):
        return _follow(alsa, top, inner, depth - 1)
    return None
