"""A connection to PulseAudio or PipeWire. With a frozen server, any call but `read` can hang."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from ctypes import byref
from typing import Any, NamedTuple, Self

from dlsm_live.audio import libpulse
from dlsm_live.audio.devices import ServerSource
from dlsm_live.audio.libpulse import NONE
from dlsm_live.errors import DlsmError

_CLIENT = b"dlsm-live"
_WAIT_MICROSECONDS = 100_000


class ServerError(DlsmError):
    """The server cannot be reached, or has ended the stream."""


class Summary(NamedTuple):
    is_pipewire: bool
    default_source: str


class Server:
    """For one thread. `address` is as in PULSE_SERVER; without it, the user's own server."""

    def __init__(self, address: str | None = None) -> None:
        try:
            pa = self._pa = libpulse.load()
        except OSError as error:
            raise ServerError(str(error)) from None
        self._address = address
        self.has_changed = False  # Its default source may be another one now.
        with ExitStack() as stack:
            self._loop = pa.mainloop_new()
            stack.callback(pa.mainloop_free, self._loop)
            context = self._context = pa.context_new(pa.mainloop_get_api(self._loop), _CLIENT)
            _require(context)
            stack.callback(pa.context_unref, context)
            stack.callback(pa.context_disconnect, context)
            where = address.encode() if address else None
            _require(pa.context_connect(context, where, libpulse.CONTEXT_NO_AUTOSPAWN, None) == 0)
            self._await_state(lambda: pa.context_get_state(context), libpulse.CONTEXT_READY)
            self._cleanup = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def summary(self) -> Summary:
        found: list[Summary] = []

        def take(_context: int, info: Any, _data: int) -> None:
            if info:
                found.append(
                    Summary("PipeWire" in _text(info[0].name), _text(info[0].default_source))
                )

        self.has_changed, callback = False, libpulse.OnServer(take)
        self._finish(self._pa.context_get_server_info(self._context, callback, None))
        _require(found)
        return found[0]

    def sources(self) -> list[ServerSource]:
        found: list[ServerSource] = []

        def take(_context: int, pointer: Any, _is_end: int, _data: int) -> None:
            if pointer:
                info = pointer[0]
                source = ServerSource(
                    server=self._address,
                    index=info.index,
                    name=_text(info.name),
                    description=_text(info.description),
                    positions=tuple(info.channel_map.positions[: info.channel_map.channels]),
                    is_monitor=info.monitor_of_sink != NONE,
                )
                found.append(source)

        callback = libpulse.OnSource(take)
        self._finish(self._pa.context_get_source_info_list(self._context, callback, None))
        return found

    def record(self, source: ServerSource, rate: int, block_frames: int) -> None:
        """Opens all of its channels under their own positions, so that the server mixes none."""
        pa, channels = self._pa, len(source.positions)
        spec = libpulse.SampleSpec(libpulse.FLOAT32LE, rate, channels)
        positions = libpulse.ChannelMap(channels, source.positions)
        stream = self._stream = pa.stream_new(self._context, _CLIENT, byref(spec), byref(positions))
        _require(stream)
        self._cleanup.callback(pa.stream_unref, stream)
        self._cleanup.callback(pa.stream_disconnect, stream)
        sizes = libpulse.BufferSizes((NONE,) * 4, 4 * channels * block_frames)
        flags = libpulse.DONT_MOVE | libpulse.ADJUST_LATENCY | libpulse.TIMED
        name = source.name.encode()
        _require(pa.stream_connect_record(stream, name, byref(sizes), flags) == 0)
        self._await_state(lambda: pa.stream_get_state(stream), libpulse.STREAM_READY)
        self._source_index = source.index

        def note(*_: object) -> None:
            self.has_changed = True

        self._on_event = libpulse.OnEvent(note)
        self._cleanup.callback(delattr, self, "_on_event")  # It would keep this object in a cycle.
        pa.context_set_subscribe_callback(self._context, self._on_event, None)
        self._finish(pa.context_subscribe(self._context, libpulse.SERVER_EVENTS, None, None))
        self.has_changed = True  # It may have, before the subscription.

    def read(self) -> Iterator[tuple[bytes, float]]:
        """Waits a moment. Gives each piece that came, empty if it was lost, and its start's age."""
        pa, stream = self._pa, self._stream
        data, size = ctypes.c_void_p(), ctypes.c_size_t()
        age, is_negative = ctypes.c_uint64(), ctypes.c_int()
        self._turn()
        # This fails too once the stream has ended.
        _require(pa.stream_get_device_index(stream) == self._source_index)
        while pa.stream_peek(stream, byref(data), byref(size)) == 0 and size.value:
            is_timed = pa.stream_get_latency(stream, byref(age), byref(is_negative)) == 0
            piece = ctypes.string_at(data, size.value) if data else b""
            pa.stream_drop(stream)
            yield piece, age.value / 1e6 if is_timed and not is_negative else 0.0

    def _turn(self) -> None:
        pa, loop = self._pa, self._loop
        _require(pa.mainloop_prepare(loop, _WAIT_MICROSECONDS) >= 0)
        _require(pa.mainloop_poll(loop) >= 0 and pa.mainloop_dispatch(loop) >= 0)

    def _await_state(self, state: Callable[[], int], ready: int) -> None:
        while state() < ready:  # States count up to `ready`, and on to failure.
            self._turn()
        _require(state() == ready)

    def _finish(self, operation: int | None) -> None:
        _require(operation)
        try:
            while self._pa.operation_get_state(operation) == libpulse.OPERATION_RUNNING:
                self._turn()
        finally:
            self._pa.operation_unref(operation)


def _require(success: object) -> None:
    if not success:
        raise ServerError("the sound server is down, or has ended the recording")


def _text(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")
