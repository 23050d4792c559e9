"""Sound beyond the length that a header states.

A recorder that dies leaves its header behind, and one that writes to a pipe can only make a length
up. FFmpeg either stops at that length or takes all that follows for sound, tags included.
"""

import re
from collections.abc import Iterable, Iterator

# A chunk's name and a size under 16 MB in either byte order, W64's GUIDs, or a tag that was added.
_NOT_SOUND = re.compile(
    rb"\0{0,7}(?:(?:[A-Za-z_][\w ]{3}|\(c\) )(?:...\0|\0...|\xf3\xac\xd3\x11|\x2f\x91\xcf\x11)"
    rb"|\x56\x62\xf7\xab\x2d\x39|ID3[\2-\4]\0|TAG[\0 -~]{4}|APETAGEX|RIFF....WAVE)",
    re.DOTALL,
)
_LONGEST_MATCH = 16
# Programs that write to a pipe cannot know the size, and put a number from here instead.
_MADE_UP_SIZES = (range(1), range(0x7E00_0000, 0x8000_1000), range(0xFFFF_0000, 1 << 32))


def is_made_up(size: int) -> bool:
    return any(size in sizes for sizes in _MADE_UP_SIZES)


def stated_size(wav_header: bytes) -> int:
    """The bytes of sound that a WAV file claims, given all that comes before them."""
    return int.from_bytes(wav_header[-4:], "little")


def sound_in(pieces: Iterable[bytes], align: int, wav_header: bytes = b"") -> Iterator[bytes]:
    """The sound among the bytes, in whole frames of `align` bytes.

    They start just after the header if one is given, and otherwise at the stated end.
    """
    waiting, until_end, is_open_ended = b"", stated_size(wav_header), False
    for piece in pieces:
        waiting += piece
        while not is_open_ended and len(waiting) >= until_end + max(
            len(wav_header), _LONGEST_MATCH
        ):
            sound, waiting = waiting[:until_end], waiting[until_end:]
            if wav_header and waiting[8:].startswith(wav_header[8:-4]):
                # At 2 GiB, arecord sends its header again and goes on.
                until_end = stated_size(waiting[: len(wav_header)])
                waiting = waiting[len(wav_header) :]
            elif _NOT_SOUND.match(waiting):
                yield from _whole_frames(sound, align)
                return
            else:
                sound, waiting, is_open_ended = b"", sound + waiting, True
            yield from _whole_frames(sound, align)
        ready = len(waiting) if is_open_ended else min(len(waiting), until_end)
        for sound in _whole_frames(waiting[:ready], align):
            waiting, until_end = waiting[len(sound) :], until_end - len(sound)
            yield sound


def _whole_frames(data: bytes, align: int) -> Iterator[bytes]:
    if len(data) >= align:
        yield data[: len(data) // align * align]
