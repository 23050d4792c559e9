"""Tables as plain text, the same on a terminal and in a pipe."""

import io
import sys
from collections.abc import Iterable, Sequence

lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

from dlsm_live.cli.display.terminal import printable


def table(header: Sequence[object], rows: Iterable[Sequence[object]], *, left: int = 1) -> str:
    """The first `left` columns align left and the rest right. No cell is ever cut or wrapped."""
    grid = Table(box=None, pad_edge=False)
    for index, heading in enumerate(header):
        grid.add_column(_cell(heading), justify="left" if index < left else "right")
    for row in rows:
        grid.add_row(*map(_cell, row))
    output = io.StringIO()
    Console(file=output, width=sys.maxsize, height=1, color_system=None).print(grid)
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines())


def _cell(value: object) -> Text:
    return Text(printable(value))  # rich would read a str as markup and emoji codes
