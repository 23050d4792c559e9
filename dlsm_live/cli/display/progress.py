"""Progress on standard error: a bar on a terminal, and elsewhere a line per stage."""

import sys
from typing import Self

lazy from rich.console import Console
lazy from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)

from dlsm_live.cli.display.terminal import printable, warn


class ProgressBar:
    """Call it with a stage, how much of that is done, and its total. It leaves nothing behind."""

    def __init__(self, *, announce: bool) -> None:
        self.warnings = 0
        self._announce, self._stage = announce, ""
        self._bar = _rich_bar() if sys.stderr.isatty() else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None and self._bar.live.is_started:
            self._bar.stop()

    def __call__(self, stage: str, done: int, total: int) -> None:
        if self._bar is None:
            if self._announce and total and not done:
                print(f"{printable(stage)}...", file=sys.stderr, flush=True)
            return
        (task,) = self._bar.task_ids
        if stage != self._stage or not done:
            self._stage = stage
            self._bar.reset(task, total=total, description=printable(stage))
        self._bar.update(task, completed=done, total=total, visible=done < total)
        self._bar.start()

    def warn(self, text: str) -> None:
        self.warnings += 1
        warn(text)  # While the bar shows, rich takes standard error and prints above it.


def _rich_bar() -> Progress:
    bar = Progress(
        TextColumn("{task.description:10}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True),
        refresh_per_second=4,
        transient=True,
        redirect_stdout=False,  # It would send results to standard error.
    )
    bar.add_task("", visible=False)
    return bar
