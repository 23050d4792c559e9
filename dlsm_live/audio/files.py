"""Decoding local audio files and pipes, a block at a time."""

import io
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

import av
import numpy as np
from numpy.typing import NDArray

from dlsm_live.audio.raw import Raw
from dlsm_live.audio.samples import to_float
from dlsm_live.audio.truncation import ends_early, promised_seconds
from dlsm_live.errors import DlsmError

STANDARD_INPUT = "-"
_SUFFIX_TEXT = (
    ".3gp .aac .aif .aifc .aiff .amr .ape .au .bwf .caf .flac .m4a .m4b .mka .mkv .mov .mp2 .mp3 "
    ".mp4 .oga .ogg .opus .rf64 .snd .w64 .wav .wave .webm .wma .wv"
)
SUFFIXES = frozenset(_SUFFIX_TEXT.split())
# Formats that hold their own audio. Playlists would make FFmpeg open other files and URLs.
_DEMUXERS = "aac,aiff,amr,ape,asf,au,caf,flac,matroska,mov,mp3,mpegts,nut,ogg,w64,wav,wv"
_OPTIONS = {"format_whitelist": _DEMUXERS, "protocol_whitelist": "none", "max_probe_packets": "1"}
# max_size is the bytes in a WAV packet. Few packets are fast, but FFmpeg searches all of the first
# for other formats, and a pipe must wait for each to fill.
_FILE_OPTIONS = _OPTIONS | {"max_size": "16384", "analyzeduration": "1"}
_PIPE_OPTIONS = _OPTIONS | {"max_size": "1024", "probesize": "32"}
_BLOCK_SAMPLES = 1 << 17
_RATES = range(1_000, 768_001)
# Encoders pad or trim up to this much, so a smaller shortfall is no sign of damage.
_SLACK_SECONDS = 0.2

Samples = NDArray[np.float32]

warnings.filterwarnings("ignore", ".*did not use these options", module=__name__)  # WAV's alone


class CutOffError(DlsmError):
    """A file holds less than it should. Raised after its last good block."""


class _Pipe:
    """Hands FFmpeg whatever has arrived, where a buffered read would wait for more."""

    def __init__(self, reader: io.BufferedReader) -> None:
        self.read = reader.read1


class AudioFile:
    """An audio file, a named pipe, or standard input for the path `-`."""

    def __init__(self, path: str | Path, raw: Raw | None = None) -> None:
        from_stdin = str(path) == STANDARD_INPUT
        self.name = "standard input" if from_stdin else str(path)
        with self._named_errors(), ExitStack() as stack:
            source = sys.stdin.fileno() if from_stdin else path
            file = stack.enter_context(open(source, "rb", closefd=not from_stdin))
            self.is_pipe = not file.seekable()
            options = _PIPE_OPTIONS if self.is_pipe else _FILE_OPTIONS
            if raw:
                layout = {"sample_rate": str(raw.rate), "ch_layout": f"{raw.channels}C"}
                options = options | layout | {"format_whitelist": raw.format}
            else:
                self._check_signature(file.peek(4)[:4])
            self._ends_early = not (self.is_pipe or raw) and ends_early(file.fileno())
            self._container = stack.enter_context(
                av.open(
                    _Pipe(file) if self.is_pipe else file,
                    "r",
                    format=raw.format if raw else None,
                    container_options=options,
                )
            )
            streams = self._container.streams.audio
            if not streams or streams[0].codec_context is None:
                raise DlsmError(f"{self.name}: holds no audio that can be decoded")
            self._stream = streams[0]
            self._frames = self._decode()
            # Headers can be wrong about the rate and the channels; the first frame cannot.
            first = next(self._frames, None)
            if first is None:
                cause = "is cut off before its first sample" if self._ends_early else "is empty"
                raise DlsmError(f"{self.name}: {cause}")
            self._first = first
            self.rate: int = first.sample_rate
            self.channels: int = first.layout.nb_channels
            if self.rate not in _RATES:
                raise DlsmError(f"{self.name}: its rate of {self.rate} Hz is not 1 to 768 kHz")
            self._cleanup = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    def blocks(self) -> Iterator[Samples]:
        """Samples as (frames, channels), once: large blocks, or from a pipe as they arrive."""
        block_frames = 1 if self.is_pipe else _BLOCK_SAMPLES // self.channels
        waiting = av.AudioFifo()
        frame: av.AudioFrame | None = self._first
        with self._named_errors():
            while frame is not None:
                frame.pts = None
                try:
                    waiting.write(frame)
                except ValueError:
                    raise DlsmError(
                        f"{self.name}: its rate or channels change part way; convert it to one"
                    ) from None
                if waiting.samples >= block_frames:
                    yield from self._drain(waiting)
                frame = next(self._frames, None)
            yield from self._drain(waiting)
        seconds = waiting.samples_written / self.rate
        promised = 0.0 if self.is_pipe else promised_seconds(self._stream)
        if self._ends_early or seconds < promised - _SLACK_SECONDS:
            raise CutOffError(f"{self.name}: is cut off or damaged; {seconds:.1f} s could be read")

    def _decode(self) -> Iterator[av.AudioFrame]:
        decoder = self._stream.codec_context
        decoder.thread_count = 1
        try:
            for packet in self._container.demux(self._stream):
                try:
                    yield from decoder.decode(packet)
                except av.InvalidDataError:
                    continue  # As players do: a stray tag between MP3 frames is common.
        except av.InvalidDataError, av.EOFError:
            self._ends_early = True

    def _drain(self, waiting: av.AudioFifo) -> Iterator[Samples]:
        if (frame := waiting.read()) is not None:
            if frame.format.name.startswith("s64"):
                raise DlsmError(f"{self.name}: 64-bit integer samples are not read; use 32 bits")
            samples = frame.to_ndarray()
            if frame.format.is_planar:
                samples = np.stack(list(samples), axis=1)  # Several times faster than a transpose.
            yield to_float(samples.reshape(-1, self.channels))

    def _check_signature(self, signature: bytes) -> None:
        if not signature:
            raise DlsmError(f"{self.name}: is empty")
        if signature == b"RIFX":  # FFmpeg reads some of these as noise.
            raise DlsmError(f"{self.name}: big-endian WAV (RIFX) is not read; save it as plain WAV")

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError:
            raise DlsmError(f"{self.name}: is not an audio file, or is cut off") from None
        except OSError as error:
            raise DlsmError(f"{self.name}: {error.strerror}") from None


def find_audio(folder: str | Path) -> list[Path]:
    """The audio files under a folder, sorted. Hidden files and folders are left out."""

    def refuse(error: OSError) -> None:
        raise DlsmError(f"{error.filename}: {error.strerror}")

    found: list[Path] = []
    visited: set[str] = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:  # A link back into the tree.
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        found += (path for path in paths if path.suffix.lower() in SUFFIXES and not path.is_fifo())
    return sorted(found)
