"""Changes to the history. Making one twice is the same as making it once."""

import json
import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from dlsm_live.hub.history import days
from dlsm_live.hub.history.database import Totals, has_our_days, sum_by_day
from dlsm_live.hub.source import MADE_UP, Passage

# What the hub made of an event whose end it missed. Without the id, it is known by its time.
_DELETE_GUESSES = f"""
    DELETE FROM events INDEXED BY events_cut
    WHERE cut AND source = :source AND run = :run AND label = :label AND (
        id = :id
        OR id LIKE '{MADE_UP}%' AND start + duration > :start AND start <= :start + :duration
    ) RETURNING source, label, start, duration
"""


class Listening(NamedTuple):
    source: str
    start: float
    end: float


class Description(NamedTuple):
    name: str
    labels: list[str]
    model: str
    heard: float


def write(
    connection: sqlite3.Connection,
    passages: Iterable[Passage] = (),
    spans: Iterable[Listening] = (),
    sources: Iterable[Description] = (),
) -> None:
    """All of it, or nothing."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        if not has_our_days(connection):
            sum_anew(connection)
        for passage in passages:
            _add(connection, passage)
        connection.executemany("REPLACE INTO listening VALUES (?, ?, ?)", spans)
        connection.executemany(
            "INSERT INTO sources (name, labels, model, heard) VALUES (?, ?, ?, ?) ON CONFLICT DO "
            "UPDATE SET labels = excluded.labels, model = excluded.model, heard = excluded.heard",
            [(name, json.dumps(labels), model, heard) for name, labels, model, heard in sources],
        )


def sum_anew(connection: sqlite3.Connection) -> None:
    connection.execute("DELETE FROM totals")
    events = connection.execute("SELECT source, label, start, duration FROM events")
    while some := events.fetchmany(10_000):
        _count(connection, sum_by_day(some), +1)
    connection.execute("UPDATE zone SET offsets = ?", [days.zone()])


def _add(connection: sqlite3.Connection, passage: Passage) -> None:
    event = msgspec.structs.asdict(passage)
    if not passage.cut:
        _count(connection, sum_by_day(connection.execute(_DELETE_GUESSES, event).fetchall()), -1)
    values = ":source, :label, :start, :duration, :run, :id, :clip, :cut"
    if not connection.execute(f"INSERT OR IGNORE INTO events VALUES ({values})", event).rowcount:
        return
    connection.execute(
        "INSERT INTO sources (name, longest) VALUES (:source, :duration) "
        "ON CONFLICT DO UPDATE SET longest = max(longest, :duration)",
        event,
    )
    row = passage.source, passage.label, passage.start, passage.duration
    _count(connection, sum_by_day([row]), +1)


def _count(connection: sqlite3.Connection, totals: Totals, sign: int) -> None:
    connection.executemany(
        "INSERT INTO totals VALUES (?, ?, ?, ?, ?) ON CONFLICT DO "
        "UPDATE SET seconds = seconds + excluded.seconds, events = events + excluded.events",
        [
            (source, day.isoformat(), label, sign * seconds, sign * events)
            for (source, day, label), (seconds, events) in totals.items()
        ],
    )
