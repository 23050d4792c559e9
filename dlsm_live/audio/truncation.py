"""Signs that a file was cut off. FFmpeg reads such a file to its end without a word."""

import os
import struct

import av

# By signature: where the header gives the size of what follows it.
_SIZE_FIELDS = {b"RIFF": "<4xI", b"FORM": ">4xI", b"RF64": "<20xQ", b".snd": ">8xI"}
# Programs that write to a pipe cannot know the size, and put a number from here instead.
_UNKNOWN_SIZES = (range(0x7F00_0000, 0x8000_1000), range(0xFFFF_0000, 0x1_0000_0000))
_LONGEST_OGG_PAGE = 65_307


def ends_early(descriptor: int) -> bool:
    """Whether a file is shorter than its header says, or stops inside an Ogg page."""
    size = os.fstat(descriptor).st_size
    header = os.pread(descriptor, 28, 0).ljust(28, b"\0")
    if field := _SIZE_FIELDS.get(header[:4]):
        (promised,) = struct.unpack_from(field, header)
        return size < promised and not any(promised in sizes for sizes in _UNKNOWN_SIZES)
    if header.startswith(b"OggS"):
        tail = os.pread(descriptor, _LONGEST_OGG_PAGE, max(0, size - _LONGEST_OGG_PAGE))
        page = tail[tail.rfind(b"OggS\0") :]
        return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
    return False


def promised_seconds(stream: av.AudioStream) -> float:
    """The length that the header states, or 0 where FFmpeg has only guessed it."""
    demuxer = stream.container.format.name.split(",")[0]
    # Only an MP3 with a length header has an encoder delay, which shows as its start time.
    stated = demuxer in ("flac", "mov", "wv") or (demuxer == "mp3" and stream.start_time)
    if stated and stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return 0.0
