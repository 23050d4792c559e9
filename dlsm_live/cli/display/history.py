"""The history as tables."""

from collections.abc import Iterable

from dlsm_live.cli.display.live.lines import duration
from dlsm_live.cli.display.tables import table
from dlsm_live.hub.history import days
from dlsm_live.hub.history.export import DailyRow
from dlsm_live.hub.history.reading import PastEvent


def events_table(events: Iterable[PastEvent]) -> str:
    rows = [
        [f"{days.local(start):%Y-%m-%d %H:%M:%S}", source, label, duration(seconds)]
        for source, label, start, seconds in events
    ]
    return table(["start", "source", "class", "length"], rows, left=3)


def daily_table(rows: Iterable[DailyRow]) -> str:
    header = ["day", "source", "class", "played", "events", "listened"]
    return table(header, map(_daily_cells, rows), left=3)


def _daily_cells(row: DailyRow) -> list[object]:
    listened = duration(row.listened) if row.listened else "-"
    if row.label is None:
        why = "(nothing heard)" if row.listened else "(not listening)"
        return [row.day, row.source, why, "-", "-", listened]
    return [row.day, row.source, row.label, duration(row.seconds), row.events, listened]
