"""What the History view asks for. Times are worded here, in the hub's time zone."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from datetime import date
from itertools import batched
from pathlib import Path
from typing import Any

from aiohttp import web

from dlsm_live.errors import UsageError
from dlsm_live.hub.history import days, export
from dlsm_live.hub.history.days import ONE_DAY
from dlsm_live.hub.history.reading import Day, read_history

_WEEKS = 6
_LISTED_EVENTS = 50
_UNSEEN_SECONDS = 3.0  # Even on one hour's timeline, a shorter pause is less than a pixel.
_YEARS = range(1970, 2300)


class Past:
    def __init__(self, path: Path) -> None:
        self._path = path

    async def day(self, request: web.Request) -> web.Response:
        query = request.query
        answer = await asyncio.to_thread(self._day, query.get("source"), _date(query.get("day")))
        return web.json_response(answer)

    async def csv(self, request: web.Request) -> web.StreamResponse:
        """All that is known of one source, however much."""
        kind, source = request.match_info["kind"], request.query.get("source", "")
        response = web.StreamResponse(
            headers={
                "Content-Type": "text/csv; charset=utf-8",
                "Content-Disposition": f'attachment; filename="dlsm-live-{kind}.csv"',
            }
        )
        with closing(self._csv(kind, source)) as parts, suppress(ConnectionError):
            part = "\N{BYTE ORDER MARK}" + await asyncio.to_thread(next, parts, "")  # For Excel.
            await response.prepare(request)
            while part:
                await response.write(part.encode())
                part = await asyncio.to_thread(next, parts, "")
        return response

    def _csv(self, kind: str, source: str) -> Generator[str]:
        with read_history(self._path) as history:
            if kind == "events":
                yield from export.events_csv(history.events(source=source))
            else:
                extent = history.extent(source)
                yield from export.daily_csv(history.daily(source, *extent) if extent else ())

    def _day(self, wanted: str | None, day: date) -> dict[str, Any]:
        within = days.bounds(day)
        sunday = day + (6 - day.weekday()) * ONE_DAY
        last = min(sunday, max(day, date.today()))
        with read_history(self._path) as history:
            sources = {source.name: source for source in history.sources()}
            if not sources:
                return {"sources": []}
            source = sources.get(wanted or "") or max(sources.values(), key=lambda s: s.heard // 60)
            daily = list(history.daily(source.name, sunday - (7 * _WEEKS - 1) * ONE_DAY, sunday))
            events = list(history.events(within, source.name, _LISTED_EVENTS))
            return {
                "sources": list(sources),
                "source": source.name,
                "labels": source.labels,
                "day": day.isoformat(),
                "today": date.today().isoformat(),
                "now": time.time(),
                "bounds": within,
                "hours": list(_hours(*within)),
                "listening": history.listening(source.name, within),
                "timeline": list(history.timeline(source.name, within, _UNSEEN_SECONDS).items()),
                "days": [_sum([each]) for each in daily if 0 <= (last - each.day).days < 7],
                "weeks": [_sum(week) for week in batched(daily, 7, strict=True)],
                "events": [
                    [f"{days.local(event.start):%H:%M:%S}", event.label, event.duration]
                    for event in reversed(events)
                ],
            }


def _date(text: str | None) -> date:
    with suppress(ValueError):
        if (day := date.fromisoformat(text) if text else date.today()).year in _YEARS:
            return day
    raise UsageError("write the day as 2027-01-31")


def _hours(start: float, end: float) -> Iterator[tuple[int, int]]:
    return ((moment, days.local(moment).hour) for moment in range(int(start), int(end) + 1, 3600))


def _sum(some: Sequence[Day]) -> dict[str, Any]:
    seconds = defaultdict[str, float](float)
    for day in some:
        for label, total in day.totals.items():
            seconds[label] += total.seconds
    return {
        "day": some[0].day.isoformat(),
        "listened": sum(day.listened for day in some),
        "events": sum(total.events for day in some for total in day.totals.values()),
        "seconds": sorted(seconds.items(), key=lambda item: -item[1]),
    }
