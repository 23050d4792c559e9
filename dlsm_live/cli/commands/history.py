"""`dlsm-live history`."""

import heapq
import json
import math
import re
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

import click

from dlsm_live.cli.display.history import daily_table, events_table
from dlsm_live.cli.display.terminal import warn
from dlsm_live.errors import UsageError
from dlsm_live.hub.history import days, export
from dlsm_live.hub.history.reading import Day, History, PastEvent, read_history
from dlsm_live.hub.settings import default_history

_UNIT_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_DAYS_AGO = {"today": 0, "yesterday": 1}
_TABLE_ROWS, _TABLE_ROWS_SINCE = 50, 2000


@click.command("history")
@click.option(
    "--history", "path", metavar="FILE", type=Path, help="The hub's history.  [default: as its]"
)
@click.option(
    "--since", metavar="WHEN", help="As today, yesterday, 90m, 12h, 7d, 2w or '2027-01-31 18:00'."
)
@click.option("--source", metavar="NAME", help="Only this source.")
@click.option("--daily", is_flag=True, help="Totals for each local day, in place of events.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each row.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def command(
    path: Path | None,
    since: str | None,
    source: str | None,
    daily: bool,
    as_json: bool,
    as_csv: bool,
) -> None:
    """List what the hub has heard, oldest first."""
    if as_json and as_csv:
        raise UsageError("give either --json or --csv, not both")
    start = _moment(since) if since else 0.0
    most = _TABLE_ROWS_SINCE if since else _TABLE_ROWS
    with read_history((path or default_history()).resolve()) as history:
        names = [each.name for each in history.sources()]
        if source is not None and source not in names:
            raise UsageError(f"there is no source {source!r}; the history has {names or 'none'}")
        if daily:
            totals = _days(history, names if source is None else [source], start)
            if as_csv:
                sys.stdout.writelines(export.daily_csv(totals))
            elif as_json:
                _print_json(export.daily_rows(totals))
            else:
                _print_newest(daily_table, deque(export.daily_rows(totals), most + 1), most)
        elif as_csv:
            sys.stdout.writelines(export.events_csv(history.events((start, math.inf), source)))
        elif as_json:
            _print_json(history.events((start, math.inf), source))
        else:
            _print_newest(events_table, history.events((start, math.inf), source, most + 1), most)


def _moment(text: str) -> float:
    text = text.strip().lower()
    if text in _DAYS_AGO:
        return days.bounds(date.today() - _DAYS_AGO[text] * days.ONE_DAY)[0]
    if (ago := re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]+)", text)) and ago[2] in _UNIT_SECONDS:
        return max(0.0, time.time() - float(ago[1]) * _UNIT_SECONDS[ago[2]])
    with suppress(ValueError, OverflowError):
        return max(0.0, datetime.fromisoformat(text.upper()).timestamp())
    raise UsageError(
        f"--since cannot be {text!r}; write today, yesterday, 90m, 12h, 7d, 2w or 2027-01-31"
    )


def _days(history: History, sources: list[str], start: float) -> Iterable[Day]:
    first = date.fromtimestamp(start)
    extents = {name: extent for name in sources if (extent := history.extent(name))}
    each = (history.daily(name, max(first, since), last) for name, (since, last) in extents.items())
    return heapq.merge(*each, key=lambda day: day.day)


def _print_json(rows: Iterable[PastEvent | export.DailyRow]) -> None:
    sys.stdout.writelines(f"{json.dumps(row._asdict())}\n" for row in rows)


def _print_newest[Row](table: Callable[[list[Row]], str], rows: Iterable[Row], most: int) -> None:
    if not (rows := list(rows)):
        warn("the history holds nothing for that time")
        return
    print(table(rows[-most:]))
    if len(rows) > most:
        warn(f"these are the newest {most} rows; --csv and --json print them all")
