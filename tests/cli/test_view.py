import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from dlsm_live.cli.display.live.board import Board
from dlsm_live.cli.display.live.lines import json_line, plain_line
from dlsm_live.cli.display.live.screen import draw
from dlsm_live.stream.messages import LostAudio, Snapshot
from tests.fakes import decision, event, status

ENDPOINT = "tcp://studio:5757"


def board_with(*messages):
    board = Board(ENDPOINT, {ENDPOINT: "connected"})
    for message in messages:
        board.add(ENDPOINT, message)
    return board


def shown(board, width=80, height=24):
    return draw(board, width, height).plain


def test_one_source_shows_everything_in_80_by_24():
    windows = [decision(seq=n, offset=n / 5) for n in range(20)]
    ended = event(label="bass", state="end", duration=4.2)
    screen = shown(board_with(status(levels_db=[-90.0, -21.0]), ended, event(), *windows))
    expected = ["studio", "USB Audio", "listening", "flute   for 3.8 s", "-27 dBFS", "gate ┃ -60"]
    expected += ["2: -21", "● " * 9 + "○", "90%", "timeline", "flute started", "nothing lost"]
    assert [words for words in [*expected, "bass ended after 4.2 s"] if words not in screen] == []
    assert "…" not in screen


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (status(state="no_device", reason="unplugged"), "no device: unplugged"),
        (status(lost=LostAudio(stale_samples=4410)), "stale samples 4,410"),
        (status(reason="the level is below the gate"), "listening: the level is below the gate"),
    ],
)
def test_it_says_why_nothing_is_detected(message, words):
    assert words in shown(board_with(decision(), message))


def test_an_old_decision_is_never_shown_as_current():
    board = board_with(status(), decision())
    board.now += 4
    assert "not publishing" in shown(board)
    assert "flute" not in shown(board)
    assert "flute" not in shown(board_with(decision(), status(state="no_signal")))
    assert "quiet" not in shown(board_with(status(reason="quiet"), decision(offset=3.2)))


def test_several_sources_get_a_row_each_in_channel_order():
    board = board_with(*(decision(source=f"desk/{n}") for n in range(12, 0, -1)))
    rows = [line.split()[:2] for line in shown(board).splitlines() if "desk/" in line]
    assert rows == [[f"desk/{n}", "flute"] for n in range(1, 13)]
    assert "more in a taller window" in shown(board, height=12)
    board.add(ENDPOINT, decision(source="renamed", run="next"))
    assert "desk/" not in shown(board)


def test_many_classes_still_leave_room_for_the_winner_and_the_events():
    scores = {f"class {n}": 0.01 for n in range(29)} | {"oboe": 0.71}
    screen = shown(board_with(status(), decision(label="oboe", scores=scores), event()))
    assert all(words in screen for words in ("71%", "of 30", "timeline", "flute started"))


names = st.text(max_size=30) | st.sampled_from(["\x1b[2J", "[red]x[/blue]", "尺八" * 30, "\x9b"])
numbers = st.floats(-1e30, 1e30)
sources = st.sampled_from(["a", "b\x1b]0;x\x07"])
messages = (
    st.builds(status, source=sources, reason=names, device=names, model=names, gate_db=numbers)
    | st.builds(event, source=sources, label=names, time=numbers)
    | st.builds(
        decision,
        st.sampled_from([Snapshot, type(decision())]),
        source=sources,
        label=names,
        votes=st.dictionaries(names, st.integers()),
        scores=st.dictionaries(names, numbers),
        level_db=numbers,
    )
)


@given(st.lists(messages, max_size=6), st.integers(1, 200), st.integers(1, 60))
def test_whatever_arrives_stays_text_and_fits(arrivals, width, height):
    rows = shown(board_with(*arrivals), width, height).split("\n")
    assert len(rows) <= height
    assert all(row.isprintable() and cell_len(row) <= width for row in rows)
    assert all((plain_line(message) + json_line(message)).isprintable() for message in arrivals)
