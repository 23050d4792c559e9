"""Capture from a sound server or through PortAudio, reopened by name whenever it is lost."""

import gc
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
lazy import sounddevice

from dlsm_live.audio import pipewire
from dlsm_live.audio.devices import BUSY_ADVICE, MODEL_RATE, Device, ServerSource, choose
from dlsm_live.audio.inputs import list_inputs
from dlsm_live.audio.portaudio import HUNG_ADVICE, PortAudioMissingError
from dlsm_live.audio.ring import Ring
from dlsm_live.audio.server import Server, ServerError
from dlsm_live.audio.source import MAX_LAG_SECONDS, Source
from dlsm_live.errors import DlsmError, UsageError

CALLBACK_SECONDS = 128 / MODEL_RATE  # One tick.
RETRY_SECONDS = 0.5
HUNG_SECONDS = 15.0
_WATCH_SECONDS = 0.02  # Far less than a snapshot, which another source could otherwise fill.
# Some back ends report a latency that they cannot have.
MAX_INPUT_LATENCY_SECONDS = 0.25

# Takes interleaved samples, their frames, the first one's age, and whether some were lost.
type Deliver = Callable[[bytes | memoryview, int, float, bool], None]

# A reload may start a microphone while the last one is still closing.
_portaudio_turn = threading.Lock()


class Microphone(Source):
    """Makes every call to the sound system on its own thread, since any of them can hang."""

    def __init__(
        self,
        device: str | None = None,
        *,
        channel: int | None = None,
        channels: int | None = None,
        rate: int | None = None,
        strict: bool = True,
    ) -> None:
        """Open `channels` inputs, or by default all, and in any case enough to hear `channel`.

        If `strict`, an ambiguous name or a missing channel is a failure until the first opening.
        """
        super().__init__(device or "default")
        self._wanted, self._channel, self._channels, self._rate = device, channel, channels, rate
        self._strict, self._found = strict, False
        self._had_source = False
        self._call_seconds: float | None = None

    def supervise(self, seconds: float) -> None:
        if (waited := self._call_seconds) is None:
            return
        self._call_seconds = waited + seconds
        if waited > HUNG_SECONDS:
            raise DlsmError(HUNG_ADVICE)

    def _produce(self) -> None:
        self._call_seconds = 0.0
        with _portaudio_turn:
            self._keep_listening()

    def _keep_listening(self) -> None:
        while not self._closed:
            try:
                self._listen()
            except DlsmError as error:
                never_right = isinstance(error, UsageError) and self._strict and not self._found
                if never_right or isinstance(error, PortAudioMissingError):
                    raise
                self._report(str(error))
                time.sleep(RETRY_SECONDS)

    def _report(self, problem: str) -> None:
        self.problem = problem
        self._wake()

    @contextmanager
    def _supervised(self) -> Iterator[None]:
        self._call_seconds = 0.0
        try:
            yield
        finally:
            self._call_seconds = None

    def _listen(self) -> None:
        """Capture until the audio ends, stalls or goes stale."""
        with self._supervised():
            device = choose(list_inputs(), self._wanted, exactly=self._found)
        if device.problem:
            raise DlsmError(device.problem)
        if self._had_source and self._wanted and not device.source:
            # Through ALSA alone, the server could put any other microphone in its place.
            raise DlsmError(_lost(device))
        self._nudged.clear()
        ring = self._ring_for(device)
        if device.source:
            self._hear_server(device, device.source, ring)
        else:
            self._hear_portaudio(device, ring)
        if not ring.head[0]:
            time.sleep(RETRY_SECONDS)

    def _ring_for(self, device: Device) -> Ring:
        channels = self._channels or device.usual_channels
        if device.source:  # Its count is true, and it has no made-up channels to offer.
            channels = min(channels, device.channels)
        channels = max(channels, self._channel or 1)
        if channels > device.channels:
            raise UsageError(
                f"{device.name!r} has no channel {channels}; it has {device.channels}, "
                "counted from 1"
            )
        self.channels = device.channels
        return Ring(device.name, self._rate or device.usual_rate, channels, self._wake)

    def _hold_on_to(self, device: Device) -> None:
        """From now on only this very device will do, though a part of its name may match others."""
        self._wanted, self._found = self._wanted and device.name, True
        self._had_source = device.source is not None

    def _hear_server(self, device: Device, source: ServerSource, ring: Ring) -> None:
        deliver = self._callback_for(ring)
        try:
            with ExitStack() as stack:
                with self._supervised():
                    server = stack.enter_context(Server(source.server))
                    server.record(source, ring.rate, _block_frames(ring))
                self._hold_on_to(device)
                while not (self._closed or self._nudged.is_set()):
                    if device.follows_default and server.has_changed:
                        with self._supervised():
                            if server.summary().default_source != source.name:
                                return
                    for piece, age in server.read():
                        frames = len(piece) // (4 * device.channels)
                        if ring.channels < device.channels:
                            samples = np.frombuffer(piece, np.float32).reshape(-1, device.channels)
                            piece = samples[:, : ring.channels].tobytes()
                        deliver(piece, frames, age, not frames)
        except ServerError:
            raise DlsmError(_lost(device)) from None

    def _hear_portaudio(self, device: Device, ring: Ring) -> None:
        with self._supervised():
            if device.bare_route and pipewire.lacks(device.bare_route.source):
                raise DlsmError(f"PipeWire has no microphone for {device.name!r}; {BUSY_ADVICE}")
            stream = self._open(device, ring)
        self._hold_on_to(device)
        if device.bare_route:
            with pipewire.watching(device.bare_route.source) as is_gone:
                gone = self._wait_until(is_gone, _WATCH_SECONDS)
        else:
            interval = RETRY_SECONDS if device.is_one_source_of_a_server else None
            gone = self._wait_until(lambda: not _can_open(device), interval)
        with self._supervised():
            lost = gone or not stream.active
            if lost:
                self._report(_lost(device))
            stream.close()  # This aborts: stop() would wait for audio that may never come.
        del stream
        gc.collect()  # A stream and its callback form a cycle, which holds on to the ring.
        if lost:
            raise DlsmError(_lost(device))

    def _wait_until(self, is_gone: Callable[[], bool], interval: float | None) -> bool:
        """False if something else ends the wait."""
        while not (self._closed or self._nudged.wait(interval)):
            with self._supervised():
                if is_gone():
                    return True
        return False

    def _open(self, device: Device, ring: Ring) -> Any:
        deliver, stream = self._callback_for(ring), None

        def callback(data: memoryview, frames: int, times: Any, flags: Any) -> None:
            age = times.currentTime - times.inputBufferAdcTime
            deliver(data, frames, age, flags.input_overflow)

        try:
            stream = sounddevice.RawInputStream(
                device=device.index,
                samplerate=ring.rate,
                channels=ring.channels,
                dtype="float32",
                blocksize=_block_frames(ring),
                latency="low",
                callback=callback,
                finished_callback=self._nudged.set,
            )
            stream.start()
        except sounddevice.PortAudioError as error:
            if stream is not None:
                stream.close()
            refused = self._rate and self._rate != device.rate
            advice = f"try its own sample rate, {device.rate}" if refused else BUSY_ADVICE
            raise DlsmError(f"cannot open {device.name!r} ({error.args[0]}); {advice}") from None
        return stream

    def _callback_for(self, ring: Ring) -> Deliver:
        previous = 0.0

        def deliver(data: bytes | memoryview, frames: int, age: float, overflowed: bool) -> None:
            nonlocal previous
            now = time.monotonic()
            if now - previous > MAX_LAG_SECONDS:
                if previous:
                    # After a pause one server replays its backlog and another drops it, and
                    # neither says so. Only a new stream is sure to deliver the present.
                    ring.stale = True
                    self._nudged.set()
                    return
                self.ring, self.problem = ring, ""
            previous = now
            if overflowed:
                self.overflows += 1
            if frames > ring.capacity:  # A server can begin with seconds of backlog.
                data = data[-4 * ring.channels * ring.capacity :]
            latency = age - frames / ring.rate
            ring.write(data, now - latency if 0 < latency < MAX_INPUT_LATENCY_SECONDS else now)

        return deliver


def _block_frames(ring: Ring) -> int:
    """No fewer than the channels, or a first block would pass for (channels, frames)."""
    return max(round(CALLBACK_SECONDS * ring.rate), ring.channels)


def _lost(device: Device) -> str:
    return f"lost the input device {device.name!r}; {BUSY_ADVICE}"


def _can_open(device: Device) -> bool:
    """When a source goes, PulseAudio quietly moves its streams to another. New ones fail."""
    try:
        sounddevice.check_input_settings(device.index, channels=1)
    except sounddevice.PortAudioError:
        return False
    return True
