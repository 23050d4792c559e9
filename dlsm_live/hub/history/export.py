"""The history as CSV, for the page and the command alike."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain
from typing import NamedTuple

from dlsm_live.hub.history import days
from dlsm_live.hub.history.reading import Day, PastEvent, Total

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


class DailyRow(NamedTuple):
    day: str
    source: str
    label: str | None  # None on a day without events.
    seconds: float
    events: int
    listened: float


def daily_rows(history: Iterable[Day]) -> Iterator[DailyRow]:
    for day, source, listened, totals in history:
        for label, total in totals.items() or [(None, Total(0.0, 0))]:
            yield DailyRow(day.isoformat(), source, label, *total, listened)


def events_csv(events: Iterable[PastEvent]) -> Iterator[str]:
    rows = (
        (source, label, days.local(start).isoformat(timespec="milliseconds"), duration)
        for source, label, start, duration in events
    )
    return _csv(PastEvent._fields, rows)


def daily_csv(history: Iterable[Day]) -> Iterator[str]:
    return _csv(DailyRow._fields, daily_rows(history))


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    for some in batched(chain([header], rows), 1000, strict=False):
        text = io.StringIO()
        csv.writer(text).writerows(map(_inert, row) for row in some)
        yield text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run a name such as =1+1."""
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
