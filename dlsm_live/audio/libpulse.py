"""The part of PulseAudio's client library that recording needs. PipeWire serves it too.

PortAudio reaches a server only through ALSA, which cannot name a source, keep its channels apart,
or forbid the server to move the stream to another microphone.
"""

import functools
from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    PyDLL,
    Structure,
    c_char_p,
    c_int,
    c_uint8,
    c_uint32,
    c_void_p,
)
from types import SimpleNamespace
from typing import Any

NONE = 0xFFFF_FFFF  # no index, or the server's own choice of a size
FLOAT32LE = 5
CONTEXT_NO_AUTOSPAWN, CONTEXT_READY = 1, 4
STREAM_READY = 2
OPERATION_RUNNING = 0
SERVER_EVENTS = 0x80
TIMED, DONT_MOVE, ADJUST_LATENCY = 0x2 | 0x8, 0x200, 0x2000


class SampleSpec(Structure):
    _fields_ = (("format", c_int), ("rate", c_uint32), ("channels", c_uint8))


class ChannelMap(Structure):
    _fields_ = (("channels", c_uint8), ("positions", c_int * 32))


class BufferSizes(Structure):
    _fields_ = (("others", c_uint32 * 4), ("fragment", c_uint32))


# Of these two, only the fields up to the last one that is read.
class SourceInfo(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("index", c_uint32),
        ("description", c_char_p),
        ("spec", SampleSpec),
        ("channel_map", ChannelMap),
        ("module", c_uint32),
        ("volume", c_uint32 * 33),
        ("mute", c_int),
        ("monitor_of_sink", c_uint32),
    )


class ServerInfo(Structure):
    _fields_ = (
        ("user_host_and_version", c_char_p * 3),
        ("name", c_char_p),
        ("spec", SampleSpec),
        ("default_sink", c_char_p),
        ("default_source", c_char_p),
    )


OnSource = CFUNCTYPE(None, c_void_p, POINTER(SourceInfo), c_int, c_void_p)
OnServer = CFUNCTYPE(None, c_void_p, POINTER(ServerInfo), c_void_p)
OnEvent = CFUNCTYPE(None, c_void_p, c_int, c_uint32, c_void_p)

_P, _TEXT = c_void_p, c_char_p
# The result, then the arguments.
_WAITING: dict[str, tuple[Any, ...]] = {
    "mainloop_poll": (c_int, _P),
    "context_connect": (c_int, _P, _TEXT, c_int, _P),
}
_QUICK: dict[str, tuple[Any, ...]] = {
    "mainloop_new": (_P,),
    "mainloop_get_api": (_P, _P),
    "mainloop_prepare": (c_int, _P, c_int),
    "mainloop_dispatch": (c_int, _P),
    "mainloop_free": (None, _P),
    "context_new": (_P, _P, _TEXT),
    "context_get_state": (c_int, _P),
    "context_get_server_info": (_P, _P, OnServer, _P),
    "context_get_source_info_list": (_P, _P, OnSource, _P),
    "context_set_subscribe_callback": (None, _P, OnEvent, _P),
    "context_subscribe": (_P, _P, c_int, _P, _P),
    "context_disconnect": (None, _P),
    "context_unref": (None, _P),
    "operation_get_state": (c_int, _P),
    "operation_unref": (None, _P),
    "stream_new": (_P, _P, _TEXT, _P, _P),
    "stream_connect_record": (c_int, _P, _TEXT, _P, c_int),
    "stream_get_state": (c_int, _P),
    "stream_get_device_index": (c_uint32, _P),
    "stream_get_latency": (c_int, _P, _P, _P),
    "stream_peek": (c_int, _P, _P, _P),
    "stream_drop": (c_int, _P),
    "stream_disconnect": (c_int, _P),
    "stream_unref": (None, _P),
}


@functools.cache
def load() -> SimpleNamespace:
    """The functions, without their `pa_`. Raises OSError if the library is not installed."""
    functions = SimpleNamespace()
    # Quick calls keep the GIL: getting it back can take longer than a tick.
    for kind, signatures in ((CDLL, _WAITING), (PyDLL, _QUICK)):
        library = kind("libpulse.so.0")
        for name, (result, *arguments) in signatures.items():
            function = library[f"pa_{name}"]
            function.restype, function.argtypes = result, arguments
            setattr(functions, name, function)
    return functions
