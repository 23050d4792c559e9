"""The history's file: its schema, and opening it without ever harming another."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from pathlib import Path

from dlsm_live.errors import DlsmError
from dlsm_live.hub.history import days

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"DLSM")
_SCHEMA = f"""
BEGIN;
CREATE TABLE events (
    source TEXT NOT NULL, label TEXT NOT NULL, start REAL NOT NULL, duration REAL NOT NULL,
    run TEXT NOT NULL, id TEXT NOT NULL, clip TEXT,
    cut INTEGER NOT NULL,  -- 1 if the hub ended it, for want of the daemon's end
    UNIQUE (id, source)
) STRICT;
CREATE INDEX events_by_start ON events (start);
CREATE INDEX events_by_source ON events (source, start, duration, label);
CREATE INDEX events_by_clip ON events (clip, start) WHERE clip IS NOT NULL;
CREATE INDEX events_cut ON events (source, run, label) WHERE cut;
CREATE TABLE listening (
    source TEXT, start REAL, end REAL NOT NULL, PRIMARY KEY (source, start)
) STRICT, WITHOUT ROWID;
CREATE INDEX listening_by_end ON listening (source, end);
CREATE TABLE sources (
    name TEXT PRIMARY KEY,
    labels TEXT NOT NULL DEFAULT '[]', model TEXT NOT NULL DEFAULT '',
    heard REAL NOT NULL DEFAULT 0,  -- when last, by the hub's clock
    longest REAL NOT NULL DEFAULT 0  -- of its events: how far back to look for one that still lasts
) STRICT;
-- Sums of the events, for speed, by the days of the time zone in `zone`.
CREATE TABLE totals (
    source TEXT, day TEXT, label TEXT, seconds REAL NOT NULL, events INTEGER NOT NULL,
    PRIMARY KEY (source, day, label)
) STRICT, WITHOUT ROWID;
CREATE TABLE zone (offsets TEXT NOT NULL) STRICT;
INSERT INTO zone VALUES ('');
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""

Totals = dict[tuple[str, date, str], tuple[float, int]]


def open_to_write(path: Path) -> sqlite3.Connection:
    """Raises DlsmError if it will never do, and sqlite3.Error if it may later."""
    connection = sqlite3.connect(path, timeout=1.0)
    try:
        is_new = _is_new(connection, path)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        if is_new:
            connection.executescript(_SCHEMA)
    except BaseException:
        connection.close()
        raise
    return connection


def open_to_read(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, check_same_thread=False)
    try:
        if _is_new(connection, path):
            connection.close()
            connection = sqlite3.connect(":memory:", check_same_thread=False)
            connection.executescript(_SCHEMA)
    except BaseException:
        connection.close()
        raise
    return connection


def has_our_days(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("SELECT offsets = ? FROM zone", [days.zone()]).fetchone()[0])


def sum_by_day(events: Iterable[tuple[str, str, float, float]]) -> Totals:
    """An event counts on the day that it starts, and its seconds on the days that they fall."""
    totals: Totals = defaultdict(lambda: (0.0, 0))
    for source, label, start, duration in events:
        for index, (day, seconds) in enumerate(days.split(start, start + duration)):
            so_far, count = totals[source, day, label]
            totals[source, day, label] = so_far + seconds, count + (index == 0)
    return totals


def _is_new(connection: sqlite3.Connection, path: Path) -> bool:
    try:
        owner, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_schema) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError as error:
        raise DlsmError(
            f"{path} is damaged, or is no history ({error}); move it, or give another --history"
        ) from None
    if owner != _APPLICATION_ID and (owner or version or tables):
        raise DlsmError(f"{path} is another program's database; give another --history")
    if version > VERSION:
        raise DlsmError(f"{path} was written by a later dlsm-live; upgrade this one")
    return not tables
