"""The stated format of headerless samples."""

from typing import NamedTuple

# FFmpeg's names.
_WIDE = ("s16", "s24", "s32", "u16", "u24", "u32", "f32", "f64")
FORMATS = (*(kind + order for kind in _WIDE for order in ("le", "be")), "s8", "u8", "alaw", "mulaw")


class Raw(NamedTuple):
    format: str  # one of FORMATS
    rate: int
    channels: int = 1
