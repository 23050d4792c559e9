"""Questions to the history. Reading never holds up the hub that writes it."""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import NamedTuple

from dlsm_live.errors import DlsmError
from dlsm_live.hub.history import days
from dlsm_live.hub.history.database import has_our_days, open_to_read, sum_by_day
from dlsm_live.hub.history.days import ONE_DAY, Span
from dlsm_live.hub.history.writing import Description

ALWAYS: Span = (-math.inf, math.inf)
_LEAST_SECONDS = 1e-3  # Less is what rounding leaves of an event that was replaced.


class PastEvent(NamedTuple):
    source: str
    label: str
    start: float
    duration: float


class Total(NamedTuple):
    seconds: float
    events: int


class Day(NamedTuple):
    """One source's day. With nothing `listened`, no totals does not mean silence."""

    day: date
    source: str
    listened: float
    totals: dict[str, Total]


@contextmanager
def read_history(path: Path) -> Iterator[History]:
    try:
        path.stat()  # To open and close it would drop the locks of the hub's own connection.
        connection = open_to_read(path)
    except FileNotFoundError:
        raise DlsmError(
            f"there is no history at {path}; `dlsm-live hub` keeps one, or give --history"
        ) from None
    except sqlite3.Error as error:
        raise DlsmError(f"cannot read the history {path}: {error}") from None
    try:
        yield History(connection)
    except sqlite3.Error as error:
        raise DlsmError(f"cannot read the history {path}: {error}") from None
    finally:
        connection.close()


class History:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def sources(self) -> list[Description]:
        rows = self._connection.execute("SELECT name, labels, model, heard FROM sources ORDER BY 1")
        return [Description(name, json.loads(labels), *rest) for name, labels, *rest in rows]

    def events(
        self, within: Span = ALWAYS, source: str | None = None, newest: int | None = None
    ) -> Iterator[PastEvent]:
        """Those that start then, oldest first."""
        query = "SELECT source, label, start, duration FROM events WHERE start >= ?1 AND start < ?2"
        query += " AND ?3 IS NULL" if source is None else " AND source = ?3"
        if newest is not None:
            query = f"SELECT * FROM ({query} ORDER BY start DESC LIMIT {newest:d})"
        rows = self._connection.execute(f"{query} ORDER BY start", [*within, source])
        return map(PastEvent._make, rows)

    def with_clips(self, clips: Iterable[str], before: float, limit: int) -> dict[str, PastEvent]:
        """The newest events that have one of these clips, by the clip's name."""
        rows = self._connection.execute(
            "SELECT clip, source, label, start, duration FROM events WHERE rowid IN ("
            "SELECT events.rowid FROM json_each(?) CROSS JOIN events ON clip = value "
            "WHERE start < ? ORDER BY start DESC LIMIT ?) ORDER BY start DESC",
            [json.dumps(list(clips)), before, limit],
        )
        return {clip: PastEvent(*event) for clip, *event in rows}

    def listening(self, source: str, within: Span) -> list[Span]:
        rows = self._connection.execute(
            "SELECT start, end FROM listening INDEXED BY listening_by_end "
            "WHERE source = ? AND end >= ? AND start < ? ORDER BY start",
            [source, *within],
        )
        return days.merged(rows, within)

    def timeline(self, source: str, within: Span, gap: float) -> dict[str, list[Span]]:
        """When each class played, without the pauses of at most `gap` seconds."""
        spans = defaultdict[str, list[Span]](list)
        for _, label, start, duration in self._reaching_into(source, within):
            spans[label].append((start, start + duration))
        joined = {label: days.merged(each, within, gap) for label, each in spans.items()}
        return {label: each for label, each in joined.items() if each}

    def daily(self, source: str, first: date, last: date) -> Iterator[Day]:
        """Every day from the first to the last."""
        within = days.bounds(first)[0], days.bounds(last)[1]
        listened = defaultdict[date, float](float)
        for span in self.listening(source, within):
            for day, seconds in days.split(*span):
                listened[day] += seconds
        totals = defaultdict[date, dict[str, Total]](dict)
        for day, label, seconds, events in self._totals(source, first, last, within):
            if events or seconds > _LEAST_SECONDS:
                totals[day][label] = Total(round(seconds, 3), events)
        for number in range((last - first).days + 1):
            day = first + number * ONE_DAY
            yield Day(day, source, round(listened[day], 3), totals[day])

    def extent(self, source: str) -> tuple[date, date] | None:
        """The first and the last day of which anything is known."""
        times = self._connection.execute(
            "SELECT (SELECT min(start) FROM events WHERE source = ?1), "
            "(SELECT max(start + duration) FROM events WHERE source = ?1 AND start >= "
            "  (SELECT max(start) FROM events WHERE source = ?1) - ?2), "
            "(SELECT min(start) FROM listening WHERE source = ?1), "
            "(SELECT max(end) FROM listening WHERE source = ?1)",
            [source, self._longest(source)],
        ).fetchone()
        known = [date.fromtimestamp(each) for each in times if each is not None]
        return (min(known), max(known)) if known else None

    def _totals(
        self, source: str, first: date, last: date, within: Span
    ) -> list[tuple[date, str, float, int]]:
        if not has_our_days(self._connection):  # The hub lives in another time zone.
            sums = sum_by_day(self._reaching_into(source, within))
            return sorted((day, label, *total) for (_, day, label), total in sums.items())
        rows = self._connection.execute(
            "SELECT day, label, seconds, events FROM totals "
            "WHERE source = ? AND day BETWEEN ? AND ?",
            [source, first.isoformat(), last.isoformat()],
        )
        return [
            (date.fromisoformat(day), label, seconds, count) for day, label, seconds, count in rows
        ]

    def _reaching_into(self, source: str, within: Span) -> Iterator[PastEvent]:
        return self.events((within[0] - self._longest(source), within[1]), source)

    def _longest(self, source: str) -> float:
        query = "SELECT total(longest) FROM sources WHERE name = ?"
        return float(self._connection.execute(query, [source]).fetchone()[0])
