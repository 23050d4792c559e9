"""Tells our pictures, which may be replaced, from every other file."""

import re
import zlib
from contextlib import suppress
from pathlib import Path

lazy from PIL import Image

MARK = "A picture by dlsm-live"

_MATPLOTLIB_PDF = b"%PDF-1.4\n%\xac\xdc \xab\xba"
_MARK_WITHIN_BYTES = 2048
_LARGEST_BYTES = 16 << 20
# Release 0.1 left no mark. These are its resolution, and the axis titles of its two pictures.
_UNMARKED_DPI = 130
_UNMARKED_WORDS = ((b"spikes in liquid 1", b"decisions"), (b"answer", b"truth"))


def is_our_picture(path: Path) -> bool:
    """A document that holds one of our pictures may hold its mark too, but deeper inside."""
    with path.open("rb") as file:
        content = file.read(_LARGEST_BYTES)
    searched = content if content.startswith(_MATPLOTLIB_PDF) else content[:_MARK_WITHIN_BYTES]
    return MARK.encode() in searched or _is_unmarked_drawing(content) or _is_unmarked_image(path)


def _is_unmarked_drawing(content: bytes) -> bool:
    """A PDF or SVG straight from matplotlib, with one page of our size that bears our words."""
    if content.startswith(_MATPLOTLIB_PDF):
        pages, text = re.findall(rb"/MediaBox \[ 0 0 ([\d.]+) ([\d.]+) ]", content), _text(content)
    elif b"<dc:title>Matplotlib v" in (head := content[:_MARK_WITHIN_BYTES]):
        pages, text = re.findall(rb' width="([\d.]+)pt" height="([\d.]+)pt"', head), content
    else:
        return False
    return (
        len(pages) == 1
        and _has_unmarked_size(*(float(points) / 72 for points in pages[0]))
        and any(all(word in text for word in words) for words in _UNMARKED_WORDS)
    )


def _text(pdf: bytes) -> bytes:
    """The strings on the first page, which kerning cuts into pieces."""
    with suppress(zlib.error):
        page = zlib.decompressobj().decompress(pdf.partition(b"stream\n")[2], _LARGEST_BYTES)
        return b"".join(re.findall(rb"\(([^()]*)\)", page))
    return b""


def _is_unmarked_image(path: Path) -> bool:
    """Our size and odd resolution, and no trace of a camera or an editor."""
    with (
        suppress(OSError, ValueError, Image.DecompressionBombError),
        Image.open(path, formats=["PNG", "JPEG"]) as image,
    ):
        others = {key for key in image.info if key != "dpi" and not str(key).startswith("jfif")}
        by_matplotlib = image.info.get("Software", "").startswith("Matplotlib")
        return (
            (others == {"Software"} and by_matplotlib if image.format == "PNG" else not others)
            and [round(dots) for dots in image.info.get("dpi", ())] == [_UNMARKED_DPI] * 2
            and _has_unmarked_size(image.width / _UNMARKED_DPI, image.height / _UNMARKED_DPI)
        )
    return False


def _has_unmarked_size(width: float, height: float) -> bool:
    """In inches: that of a file's picture, or of a confusion matrix with whole cells."""
    cells = (width - 3) / 0.85, (height - 2.2) / 0.7
    whole = all(round(count) > 0 and abs(count - round(count)) < 0.012 for count in cells)
    return whole or (width, height) == (12, 8.5)
