"""Decoding local audio files and pipes, a block at a time."""

import io
import itertools
import re
import sys
import warnings
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Self
lazy import shutil
lazy import tempfile

import av
import numpy as np

from dlsm_live.audio.feeding import Feed, FileFeed
from dlsm_live.audio.folders import RAW_SUFFIXES
from dlsm_live.audio.raw import Raw
from dlsm_live.audio.samples import HIGHEST_RATE, LOWEST_RATE, Floats, to_float
from dlsm_live.audio.track import Track, choose_stream
from dlsm_live.errors import DlsmError
lazy from dlsm_live.audio.mixing import Mixer

STANDARD_INPUT = "-"
# Formats that hold their own audio. Playlists would make FFmpeg open other files and URLs.
_DEMUXERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dv,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,mxf,"
    "nistsphere,nut,ogg,tta,w64,wav,wv"
)
_OPTIONS = {"format_whitelist": _DEMUXERS, "protocol_whitelist": "none"}
# max_size is the bytes in a WAV packet. Few packets are fast, but FFmpeg searches all of the first
# for other formats, and a pipe must wait for each to fill.
_FILE_OPTIONS = {"max_size": "16384"}
_PIPE_OPTIONS = {"max_size": "1024"}
_HASTE = {"max_probe_packets": "1", "analyzeduration": "1", "probesize": "32"}
# MPEG's transport and program streams, and FLV: FFmpeg must read on to find their tracks.
_TRACKS_COME_LATER = re.compile(rb"G|....G|\0\0\x01\xba|FLV", re.DOTALL)
_SIGNATURE_BYTES = 12
_FIRST_MP4_BOXES = (b"ftyp", b"mdat", b"wide", b"free")
_BLOCK_SAMPLES = 1 << 17

Samples = Floats

warnings.filterwarnings("ignore", ".*did not use these options", module=__name__)  # WAV's alone


class CutOffError(DlsmError):
    """A file holds less than it should. Raised after its last good block."""


class AudioFile:
    """An audio file, a named pipe, or standard input for the path `-`.

    `raw` describes headerless samples. Unless it is `live`, a pipe whose index may come last is
    first read to its end.
    """

    def __init__(self, path: str | Path, raw: Raw | None = None, *, live: bool = False) -> None:
        from_stdin = str(path) == STANDARD_INPUT
        self.name = "standard input" if from_stdin else str(path)
        self._unreadable = "is not an audio file, or is cut off"
        if from_stdin or Path(path).suffix.lower() in RAW_SUFFIXES:
            self._unreadable += "; for headerless samples, give --raw and --sample-rate"
        with self._named_errors(), ExitStack() as stack:
            source = sys.stdin.fileno() if from_stdin else path
            file = stack.enter_context(open(source, "rb", closefd=not from_stdin))
            signature = file.read(_SIGNATURE_BYTES)
            if not raw:
                self._check_signature(signature)
            feed = self._feed(file, signature, stack, live=live or bool(raw))
            self.is_pipe = not isinstance(feed, FileFeed)
            self._is_damaged = False
            frames = stack.enter_context(closing(self._decode(feed, signature, raw)))
            # Headers can be wrong about the rate and the channels; the first frame cannot.
            scout, self._frames = itertools.tee(frames)
            first = next((frame for frame in scout if isinstance(frame, av.AudioFrame)), None)
            if first is None:
                cause = self._unreadable if self._is_damaged else "is empty"
                raise DlsmError(f"{self.name}: {cause}")
            self.rate: int = first.sample_rate
            self.channels: int = first.layout.nb_channels
            self._check_rate(self.rate)
            self._cleanup = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    def blocks(self) -> Iterator[Samples]:
        """Samples as (frames, channels), once: large blocks, or from a pipe as they arrive.

        A part with another rate or other channels is converted to those of the first.
        """
        sound_frames = 0
        with self._named_errors():
            for shape, part in itertools.groupby(self._frames, _shape):
                if shape is None:
                    yield from self._silence(sum(gap for gap in part if isinstance(gap, float)))
                    continue
                frames = (frame for frame in part if isinstance(frame, av.AudioFrame))
                for block in self._convert(frames, shape):
                    sound_frames += len(block)
                    yield block
        if self._is_damaged:
            seconds = sound_frames / self.rate
            raise CutOffError(f"{self.name}: is cut off or damaged; {seconds:.1f} s could be read")

    def _decode(
        self, feed: Feed, signature: bytes, raw: Raw | None
    ) -> Generator[av.AudioFrame | float]:
        """Goes on through files that were joined end to end."""
        demuxer, options = raw.format if raw else None, self._options(signature, raw)
        while True:
            with av.open(feed, "r", demuxer, container_options=options) as container:
                if (stream := choose_stream(container)) is None:
                    raise DlsmError(f"{self.name}: holds no audio that can be decoded")
                track = Track(stream, container, feed)
                yield from track.frames()
                self._is_damaged |= track.is_damaged
                if not (position := track.next_file()):
                    return
            feed = feed.after(position)

    def _feed(
        self, file: io.BufferedReader, signature: bytes, stack: ExitStack, *, live: bool
    ) -> Feed:
        if file.seekable():
            return FileFeed(file)
        if signature[4:8] in _FIRST_MP4_BOXES or signature.startswith(b"caff"):
            if not live:
                copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                copy.write(signature)
                shutil.copyfileobj(file, copy)
                return FileFeed(copy)
            self._unreadable = (
                "is cut off, or keeps its index at its end, which a live pipe cannot wait for; "
                "give the file's name, or pipe WAV"
            )
        return Feed(file, signature)

    def _options(self, signature: bytes, raw: Raw | None) -> dict[str, str]:
        options = _OPTIONS | (_PIPE_OPTIONS if self.is_pipe else _FILE_OPTIONS)
        if raw:
            layout = {"sample_rate": str(raw.rate), "ch_layout": f"{raw.channels}C"}
            return options | _HASTE | layout | {"format_whitelist": raw.format}
        is_wav = signature[8:] == b"WAVE"
        if self.is_pipe and is_wav and signature.startswith(b"RIFF"):
            options["ignore_length"] = "1"
        is_hasty = is_wav or (self.is_pipe and not _TRACKS_COME_LATER.match(signature))
        return options | _HASTE if is_hasty else options

    def _convert(self, frames: Iterator[av.AudioFrame], shape: Shape) -> Iterator[Samples]:
        sample_format, layout, channels, rate = shape
        if sample_format.startswith("s64"):
            raise DlsmError(f"{self.name}: 64-bit integer samples are not read; use 32 bits")
        if rate != self.rate:
            self._check_rate(rate)
            resampler = av.AudioResampler("flt", layout, self.rate)
            flushed = itertools.chain(frames, [None])
            frames = itertools.chain.from_iterable(map(resampler.resample, flushed))
        # Classifier.process takes a first block with fewer frames than channels for a mistake.
        blocks = _gather(
            frames, channels if self.is_pipe else max(channels, _BLOCK_SAMPLES // channels)
        )
        if channels == self.channels:
            return blocks
        monos = map(Mixer(channels, self.rate).mix, blocks)
        return (np.repeat(mono[:, None], self.channels, axis=1) for mono in monos)

    def _silence(self, seconds: float) -> Iterator[Samples]:
        frames = round(seconds * self.rate)
        for start in range(0, frames, self.rate):
            yield np.zeros((min(self.rate, frames - start), self.channels), np.float32)

    def _check_signature(self, signature: bytes) -> None:
        if not signature:
            raise DlsmError(f"{self.name}: is empty")
        if signature.startswith(b"RIFX"):  # FFmpeg reads some of these as noise.
            raise DlsmError(f"{self.name}: big-endian WAV (RIFX) is not read; save it as plain WAV")

    def _check_rate(self, rate: int) -> None:
        if not LOWEST_RATE <= rate <= HIGHEST_RATE:
            raise DlsmError(f"{self.name}: its rate of {rate} Hz is not 1 to 768 kHz")

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError:
            raise DlsmError(f"{self.name}: {self._unreadable}") from None
        except OSError as error:
            raise DlsmError(f"{self.name}: {error.strerror}") from None


type Shape = tuple[str, str, int, int]


def _shape(frame: av.AudioFrame | float) -> Shape | None:
    if isinstance(frame, float):
        return None
    layout = frame.layout
    return frame.format.name, layout.name, layout.nb_channels, frame.sample_rate


def _gather(frames: Iterator[av.AudioFrame], block_frames: int) -> Iterator[Samples]:
    waiting = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        waiting.write(frame)
        if waiting.samples >= block_frames:
            yield from _drain(waiting)
    yield from _drain(waiting)


def _drain(waiting: av.AudioFifo) -> Iterator[Samples]:
    if (frame := waiting.read()) is not None:
        samples = frame.to_ndarray()
        if frame.format.is_planar:
            samples = np.stack(list(samples), axis=1)  # Several times faster than a transpose.
        yield to_float(samples.reshape(-1, frame.layout.nb_channels))
