"""`dlsm-live record`: a recording to train on, made through the daemon's own capture path."""

import math
import select
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from dlsm_live.audio.capture import POLL_SECONDS, Block, Capture
from dlsm_live.audio.folders import is_litter
from dlsm_live.audio.microphone import Microphone
from dlsm_live.audio.take import MAX_FRAMES, Take
from dlsm_live.cli import capturing
from dlsm_live.cli.display.meter import Meter
from dlsm_live.cli.display.terminal import printable, warn
from dlsm_live.errors import DlsmError, UsageError
from dlsm_live.model.labels import RESERVED
from dlsm_live.model.parts import RATE
from dlsm_live.service.settings import load_settings
from dlsm_live.service.waker import STOP_SIGNALS, Waker
lazy from dlsm_live.audio.conversion import Converter

REDRAWS_PER_SECOND = 15


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("label")
@click.option("--seconds", type=float, help="Stop after this long.  [default: at Ctrl-C]")
@capturing.device_option
@click.option("--channel", metavar="N|mix", help="One input (from 1), or all.  [default: mix]")
@capturing.channels_option
@capturing.sample_rate_option
@capturing.verbose_option
def command(folder: Path, label: str, seconds: float | None, verbose: bool, **options: Any) -> None:
    """Record the microphone into a new file in FOLDER/LABEL/, and print its path."""
    settings = load_settings(None, capturing.given(options))
    if settings.channel == "each":
        raise UsageError("a recording has one channel: give --channel a number, or mix")
    if seconds is not None and not 0 < seconds < math.inf:
        raise UsageError("--seconds must be a number above 0")
    _check_label(label)
    if not verbose:
        capturing.silence_libraries()
    device, channel, channels, rate = settings.microphone
    Converter(RATE, RATE)  # Compile now, not while the ring fills.
    with capturing.exit_at_end():
        microphone = Microphone(device, channel=channel, channels=channels, rate=rate)
        try:
            _record(_blocks(microphone), folder / label, channel, seconds or math.inf)
        except OSError as error:
            raise DlsmError(f"cannot write in {folder / label}: {error.strerror}") from None


def _check_label(label: str) -> None:
    if label.strip().casefold() in RESERVED:
        raise UsageError(f"{label!r} is reserved; record sounds to ignore under the label `other`")
    if not label.strip() or is_litter(label) or "/" in label or not label.isprintable():
        raise UsageError(
            f"{label!r} cannot name a class; use a plain name without a / or leading ."
        )


def _blocks(microphone: Microphone) -> Iterator[Block]:
    """Until a signal comes. Unlike the daemon, a recording does not wait for a missing device."""
    waker, stops = Waker(), list[None]()
    waker.on_signals((*STOP_SIGNALS, signal.SIGHUP), lambda: stops.append(None))
    capture, frames = Capture(microphone, waker.wake), 0
    while True:
        stopping = bool(stops)  # One more read keeps the audio up to the signal.
        if block := capture.read():
            if not frames:
                warn(f"recording from {capture.device!r}; Ctrl-C stops and keeps it")
            frames = block.rate // REDRAWS_PER_SECOND
            yield block
        if stopping:
            return
        if capture.problem:
            raise DlsmError(capture.problem)
        if capture.wake_after(frames or 1) and select.select([waker], [], [], POLL_SECONDS)[0]:
            waker.clear()


def _record(blocks: Iterator[Block], folder: Path, channel: int | None, seconds: float) -> None:
    meter, take, converter = Meter(), None, None
    try:
        for block in blocks:
            take = take or Take(folder, block.rate)
            if block.gap:
                meter.warn("some audio was lost, so the recording has a jump in it")
            wanted = max(1, round(min(seconds * take.rate, MAX_FRAMES))) - take.frames
            channels = block.samples[
                :wanted, slice(channel - 1, channel) if channel else slice(None)
            ]
            converter = converter or Converter(take.rate, take.rate)
            mix = converter.convert(channels)
            take.add(mix)
            meter.show(channels, mix, take.seconds)
            if len(mix) == wanted:
                break
    finally:
        meter.finish(recorded=take is not None)
        if take:
            take.close()
            warn(f"recorded {take.seconds:.1f} s")
            print(printable(take.path))
