"""Local days, which last 23 or 25 hours when the clocks change."""

import time
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta

ONE_DAY = timedelta(days=1)
_WEEKS_OF_2026 = range(1_767_225_600, 1_798_761_600, 7 * 86_400)

Span = tuple[float, float]  # Unix seconds, from and to.


def bounds(day: date) -> Span:
    return _midnight(day), _midnight(day + ONE_DAY)


def split(start: float, end: float) -> Iterator[tuple[date, float]]:
    """The seconds that fall on each day. The first day comes even if it gets none."""
    day = date.fromtimestamp(start)
    while (midnight := _midnight(day + ONE_DAY)) < end:
        yield day, midnight - start
        day, start = day + ONE_DAY, midnight
    yield day, end - start


def merged(spans: Iterable[Span], within: Span, gap: float = 0.0) -> list[Span]:
    """Sorted spans, cut to `within`, and joined where they are at most `gap` apart."""
    joined: list[Span] = []
    for start, end in spans:
        if end < within[0] or start >= within[1]:
            continue
        if joined and start <= joined[-1][1] + gap:
            joined[-1] = joined[-1][0], min(max(end, joined[-1][1]), within[1])
        else:
            joined.append((max(start, within[0]), min(end, within[1])))
    return joined


def zone() -> str:
    """Differs between time zones whose days differ."""
    return " ".join(str(time.localtime(moment).tm_gmtoff // 900) for moment in _WEEKS_OF_2026)


def local(moment: float) -> datetime:
    return datetime.fromtimestamp(moment).astimezone()


def _midnight(day: date) -> float:
    return datetime(day.year, day.month, day.day).timestamp()
