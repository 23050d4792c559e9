"""Photograph the live view of a real `dlsm-live demo`, for the README. Needs tmux.

Run: python scripts/picture_of_view.py
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

PICTURE = Path(__file__).parents[1] / "docs" / "live-view.png"
FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
COLUMNS, ROWS = 80, 24
CELL_WIDTH, CELL_HEIGHT, BORDER = 15, 30, 20
PAPER, INK = "#15181e", "#e4e4e4"
PALETTE = {1: "#ff6b6b", 2: "#5fd787", 3: "#ffd75f"}


def capture() -> str:
    """The screen, with its colours, three seconds into the duet."""
    with tempfile.TemporaryDirectory() as folder:
        tmux = ["tmux", "-u", "-f", "/dev/null", "-S", f"{folder}/tmux"]
        demo = ["env", "COLORTERM=truecolor", sys.executable, "-m", "dlsm_live", "demo"]
        subprocess.run([*tmux, "new", "-d", f"-x{COLUMNS}", f"-y{ROWS}", *demo], check=True)
        try:
            while not re.search("playing .*(bass.*flute|flute.*bass)", read(tmux)):
                time.sleep(0.2)
            time.sleep(3)
            return read(tmux)
        finally:
            subprocess.run([*tmux, "kill-server"])


def read(tmux: list[str]) -> str:
    return subprocess.check_output([*tmux, "capture-pane", "-peN"], encoding="utf-8")


def paint(screen: str, path: Path, columns: int = COLUMNS, rows: int = ROWS) -> None:
    size = (columns * CELL_WIDTH + 2 * BORDER, rows * CELL_HEIGHT + 2 * BORDER)
    image = Image.new("RGB", size, PAPER)
    pen, console = ImageDraw.Draw(image), Console()
    fonts = [ImageFont.truetype(FONTS / f"DejaVuSansMono{cut}.ttf", 25) for cut in ("", "-Bold")]
    for row, line in enumerate(Text.from_ansi(screen).split()):
        x, y = BORDER, BORDER + row * CELL_HEIGHT
        for offset, letter in enumerate(line.plain):
            style, ink = line.get_style_at_offset(console, offset), INK
            if style.color and not style.color.is_default:
                ink = PALETTE.get(style.color.number or 0) or style.color.get_truecolor().hex
            if style.reverse:
                pen.rectangle((x, y, x + CELL_WIDTH, y + CELL_HEIGHT), ink)
            pen.text((x, y), letter, PAPER if style.reverse else ink, fonts[bool(style.bold)])
            x += CELL_WIDTH * cell_len(letter)
    image.save(path, optimize=True)


if __name__ == "__main__":
    paint(capture(), PICTURE)
