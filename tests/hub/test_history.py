import asyncio
import csv
import json
import sqlite3
from contextlib import closing
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlsm_live.errors import DlsmError
from dlsm_live.hub.account import Account
from dlsm_live.hub.history import days
from dlsm_live.hub.history.database import open_to_write
from dlsm_live.hub.history.reading import ALWAYS, History, read_history
from dlsm_live.hub.history.recorder import Recorder
from dlsm_live.hub.history.spool import Spool
from dlsm_live.hub.history.writing import Listening, write
from dlsm_live.hub.source import Passage
from tests.fakes import event, status
from tests.helpers import error_line, run_cli

BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"
HOUR = 3600


def at(text):
    return datetime.fromisoformat(text).timestamp()


def passage(start, duration, **fields):
    usual = {"source": "studio", "label": "flute", "run": "r", "id": str(start)}
    return Passage(start=start, duration=duration, **usual | fields)


def store(path, passages, spans=()):
    with closing(open_to_write(path)) as connection:
        write(connection, passages, spans)
    return path


def record(path, messages):
    async def run():
        account = Account([recorder := Recorder(path)])
        for message in messages:
            account.add("here", message, 0.0)
        account.close()
        await recorder.close()

    asyncio.run(run())


def lines(*arguments):
    result = run_cli("history", "--history", *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


@pytest.mark.parametrize("written_in", [BERLIN, "JST-9"])
def test_days_are_local_across_midnight_and_a_change_of_clocks(tmp_path, zone, written_in):
    zone(written_in)
    start, end = at("2026-10-24T23:00+02:00"), at("2026-10-26T00:30+01:00")
    path = store(tmp_path / "h", [passage(start, end - start)], [Listening("studio", start, end)])
    zone(BERLIN)
    with read_history(path) as history:
        found = list(history.daily("studio", *history.extent("studio")))
        (long_day,) = history.daily("studio", date(2026, 10, 25), date(2026, 10, 25))
    assert [day.totals["flute"] for day in found] == [(HOUR, 1), (25 * HOUR, 0), (HOUR / 2, 0)]
    assert [day.listened for day in found] == [HOUR, 25 * HOUR, HOUR / 2]
    assert long_day == found[1]


def test_a_hub_that_moves_sums_its_days_anew(tmp_path, zone):
    zone("UTC0")
    path = store(tmp_path / "h", [passage(at("2026-06-01T23:30Z"), 60)])
    zone(BERLIN)
    with read_history(store(path, [passage(at("2026-06-02T10:00Z"), 30)])) as history:
        found = history.daily("studio", date(2026, 6, 1), date(2026, 6, 2))
        assert [day.totals for day in found] == [{}, {"flute": (90, 2)}]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 200_000), st.booleans()), max_size=20))
def test_totals_equal_the_events_however_often_they_are_written(rows):
    passages = [passage(1.8e9 + 40_000 * n, seconds, cut=cut) for n, seconds, cut in rows]
    with closing(open_to_write(":memory:")) as connection:
        write(connection, passages)
        write(connection, [each for each in passages if not each.cut])
        history = History(connection)
        events = list(history.events())
        daily = history.daily("studio", date(2027, 1, 1), date(2027, 2, 1))
        totals = [total for day in daily for total in day.totals.values()]
    assert len({each.start for each in events}) == len(events) == sum(t.events for t in totals)
    assert sum(t.seconds for t in totals) == pytest.approx(sum(each.duration for each in events))


@pytest.mark.parametrize("known_as", ["a", ""])
def test_an_event_that_outlasts_two_hubs_is_kept_once_and_whole(tmp_path, known_as):
    def moment(second):
        return {"time": 1.8e9 + second, "offset": second}

    path, going = tmp_path / "h", {"active": "flute"}
    record(path, [event(id=known_as, **moment(0)), status(**going, **moment(10))])
    record(path, [status(**going, **moment(20)), status(**going, **moment(30))])
    with read_history(path) as history:
        assert [each.duration for each in history.events()] == [10, 10]
    record(path, [event(id=known_as, state="end", duration=50.0, **moment(50))])
    with read_history(path) as history:
        assert list(history.events()) == [("studio", "flute", 1.8e9, 50)]
        (day,) = history.daily("studio", *history.extent("studio"))
        assert day.totals == {"flute": (50, 1)}


def test_an_event_whose_end_was_lost_is_not_taken_for_the_next(tmp_path):
    first = event(id="a", time=1.8e9, offset=0.0)
    record(tmp_path / "h", [first, event(id="b", state="end", time=1.8e9 + 3, duration=1.0)])
    with read_history(tmp_path / "h") as history:
        assert [each.start - 1.8e9 for each in history.events()] == [0, 2]


def test_only_time_spent_listening_counts_as_such(tmp_path):
    states = ["listening"] * 3 + ["no_device"] * 3 + ["listening"] * 2
    messages = [status(state=state, time=1.8e9 + n) for n, state in enumerate(states)]
    record(tmp_path / "h", [*messages, status(time=1.8e9 + 100), status(time=1.8e9 + 101)])
    with read_history(tmp_path / "h") as history:
        spans = [(a - 1.8e9, b - 1.8e9) for a, b in history.listening("studio", ALWAYS)]
    assert spans == [(0, 3), (6, 7), (100, 101)]


def test_what_a_killed_hub_left_in_the_spool_is_written_once(tmp_path):
    path = store(tmp_path / "h", [passage(1.8e9, 1)])
    with closing(Spool(path)) as spool:
        spool.add(passage(1.8e9, 1))
        spool.add(passage(1.9e9, 2))
    record(path, [])
    with read_history(path) as history, closing(Spool(path)) as spool:
        assert ([each.duration for each in history.events()], spool.left_over) == ([1, 2], [])


def test_a_file_that_is_no_history_of_ours_is_refused_and_untouched(tmp_path):
    (tmp_path / "damaged").write_bytes(b"My diary. " * 500)
    with closing(sqlite3.connect(tmp_path / "another program")) as other:
        other.execute("CREATE TABLE events (name)")
    with closing(open_to_write(tmp_path / "later dlsm-live")) as later:
        later.execute("PRAGMA user_version = 2")
    for path in list(tmp_path.iterdir()):
        before = path.read_bytes()
        with pytest.raises(DlsmError, match=f"{path.name} .*{path.name}"):
            record(path, [event(state="end")])
        assert path.read_bytes() == before
    assert not list(tmp_path.glob("*-spool"))


def test_spans_are_joined_and_cut():
    assert days.merged([(0, 2), (1, 4), (5, 6), (9, 20), (30, 31)], (1, 10), 1) == [(1, 6), (9, 10)]


@pytest.fixture
def week(tmp_path, zone):
    zone(BERLIN)
    monday, wednesday = at("2026-03-02T18:00"), at("2026-03-04T09:00")
    passages = [passage(monday, 90.0), passage(monday + 100, 2.5, label='=1+1,"\x1b[2J')]
    spans = [Listening("studio", start, start + HOUR) for start in (monday, wednesday)]
    return store(tmp_path / "my history?.sqlite", passages, spans)


def test_events_as_json_csv_and_a_table(week):
    first = {"source": "studio", "label": "flute", "start": at("2026-03-02T18:00"), "duration": 90}
    assert json.loads(lines(week, "--json")[0]) == first
    assert list(csv.reader(lines(week, "--csv", "--since", "2026-03-02 18:01"))) == [
        list(first),
        ["studio", "'=1+1,\"\x1b[2J", "2026-03-02T18:01:40.000+01:00", "2.5"],
    ]
    table = lines(week)
    assert table[1].split() == ["2026-03-02", "18:00:00", "studio", "flute", "90.0", "s"]
    assert "\\x1b[2J" in table[2]


def test_daily_totals_tell_silence_from_not_listening(week):
    *_, tuesday, wednesday = lines(week, "--daily")
    assert "(not listening)" in tuesday
    assert "(nothing heard)" in wednesday
    rows = map(json.loads, lines(week, "--daily", "--json", "--since", "2026-03-03"))
    assert [(row["label"], row["listened"]) for row in rows] == [(None, 0), (None, HOUR)]


def test_mistakes_get_one_line(week, tmp_path):
    assert "no history at" in error_line(run_cli("history", "--history", tmp_path / "absent"))
    assert "write today" in error_line(run_cli("history", "--history", week, "--since", "1/2"), 2)
    assert not (tmp_path / "absent").exists()
