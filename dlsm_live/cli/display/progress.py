"""Progress on standard error: a bar on a terminal, and elsewhere a line per stage."""

import shutil
import sys

from dlsm_live.cli.display.terminal import warn


class ProgressBar:
    def __init__(self, *, announce: bool) -> None:
        self.warnings = 0
        self._on_terminal, self._announce, self._drawn = sys.stderr.isatty(), announce, ""

    def __enter__(self) -> ProgressBar:
        return self

    def __exit__(self, *exception: object) -> None:
        self._draw("")

    def __call__(self, stage: str, done: int, total: int) -> None:
        if self._announce and total and not done and not self._on_terminal:
            print(f"{stage}...", file=sys.stderr, flush=True)
        width = max(0, min(40, shutil.get_terminal_size().columns - 20))
        share = done / max(total, 1)
        bar = f"{stage:10} [{'#' * round(width * share):-<{width}}] {share:4.0%}"
        self._draw(bar if done < total else "")

    def warn(self, text: str) -> None:
        self.warnings += 1
        self._draw("")
        warn(text)

    def _draw(self, line: str) -> None:
        if self._on_terminal and line != self._drawn:
            self._drawn = line
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
