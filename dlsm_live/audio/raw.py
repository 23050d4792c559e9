"""The stated format of headerless samples."""

from typing import NamedTuple

# FFmpeg's names.
_WIDE = ("s16", "s24", "s32", "u16", "u24", "u32", "f32", "f64")
FORMATS = (*(kind + order for kind in _WIDE for order in ("le", "be")), "s8", "u8", "alaw", "mulaw")
_SPELLINGS = {"ulaw": "mulaw"} | {
    written + order: kind + order
    for written, kind in {"float": "f32", "float32": "f32", "float64": "f64", "s243": "s24"}.items()
    for order in ("le", "be")
}


def format_name(text: str) -> str:
    """Takes arecord's and parec's spellings too, such as S16_LE and float32le."""
    name = text.lower()
    if not name.startswith(("s24_le", "s24_be", "u24_")):  # ALSA pads these to four bytes.
        name = name.replace("_", "")
    return _SPELLINGS.get(name, name)


class Raw(NamedTuple):
    format: str  # one of FORMATS
    rate: int
    channels: int = 1
