import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from dlsm_live.cli.display.live.board import Board
from dlsm_live.cli.display.live.lines import json_line, plain_line
from dlsm_live.cli.display.live.screen import draw
from dlsm_live.cli.display.palette import colour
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
    expected = ["studio", "USB Audio", "listening", "flute  for 3.8 s", "-27 dBFS", "gate ┃ -60"]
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
    assert rows == [[f"desk/{n}", "(flute)"] for n in range(1, 13)]
    assert "more in a taller window" in shown(board, height=12)
    board.add(ENDPOINT, decision(source="renamed", run="next"))
    assert "desk/" not in shown(board)


def test_many_classes_still_leave_room_for_the_winner_and_the_events():
    scores = {f"class {n}": 0.01 for n in range(29)} | {"oboe": 0.71}
    screen = shown(board_with(status(), decision(label="oboe", scores=scores), event()))
    assert all(words in screen for words in ("71%", "of 30", "timeline", "flute started"))


def row(screen, heading):
    (line,) = (line for line in screen.splitlines() if line.startswith(f" {heading} "))
    return line.split()[1:]


def band():
    presence = {f"class{n}": 0.01 for n in range(16)} | {"class3": 0.95, "class15": 0.88}
    return decision(label="class3", presence=presence, scores=dict.fromkeys(presence, 1 / 16))


def test_a_band_shows_every_player_among_sixteen_classes():
    starts = event(label="class15", offset=1.0), event(label="class3", offset=2.0)
    board = board_with(status(), *starts, band())
    screen = shown(board)
    assert row(screen, "playing") == ["class15", "2.0", "s", "class3", "1.0", "s"]
    assert ("95%" in row(screen, "class3"), "88%" in row(screen, "class15")) == (True, True)
    assert all(words in screen for words in ("of 16", "class15 started", "class3 started"))
    assert shown(board, height=40).count("%") == 16
    board.add(ENDPOINT, event(label="class15", state="end"))
    assert row(shown(board), "playing") == ["class3", "1.0", "s"]


def test_each_of_several_sources_shows_its_players_or_counts_them():
    many = [f"class{n}" for n in range(6)]
    duet = decision(source="duet"), status(source="duet", playing=["bass", "flute"])
    screen = shown(board_with(band(), status(playing=many), *duet))
    assert row(screen, "duet")[:2] == ["bass", "flute"]
    assert row(screen, "studio")[:3] == ["class0", "class1", "+4"]


def test_a_status_makes_up_for_missed_events_also_from_a_daemon_without_presence():
    screen = shown(board_with(event(label="bass"), decision(), status(active="flute")))
    assert row(screen, "playing") == ["flute"]
    assert "90%" in row(screen, "flute")
    assert row(shown(board_with(decision(), event(), status())), "playing") == ["nothing"]


def test_plain_lines_name_who_is_present_and_who_plays():
    assert plain_line(band()).endswith("dBFS  class3  95%  class15  88%")
    assert plain_line(decision()).endswith("dBFS  bass   2%  flute  90%")
    assert plain_line(decision(label="silence")).endswith("dBFS  bass   0%  flute   0%")
    assert plain_line(status(playing=["bass", "flute"])).endswith("(playing bass, flute)")


def test_sixteen_classes_have_sixteen_colours():
    labels = list(band().presence)
    assert len({colour(label, labels) for label in labels}) == 16


names = st.text(max_size=30) | st.sampled_from(["\x1b[2J", "[red]x[/blue]", "尺八" * 30, "\x9b"])
numbers = st.floats(-1e30, 1e30)
sources = st.sampled_from(["a", "b\x1b]0;x\x07"])
messages = (
    st.builds(status, source=sources, reason=names, device=names, model=names, gate_db=numbers)
    | st.builds(status, source=sources, playing=st.lists(names, max_size=20))
    | st.builds(event, source=sources, label=names, time=numbers)
    | st.builds(
        decision,
        st.sampled_from([Snapshot, type(decision())]),
        source=sources,
        label=names,
        votes=st.dictionaries(names, st.integers()),
        scores=st.dictionaries(names, numbers),
        presence=st.dictionaries(names, numbers),
        level_db=numbers,
    )
)


@given(st.lists(messages, max_size=6), st.integers(1, 200), st.integers(1, 60))
def test_whatever_arrives_stays_text_and_fits(arrivals, width, height):
    rows = shown(board_with(*arrivals), width, height).split("\n")
    assert len(rows) <= height
    assert all(row.isprintable() and cell_len(row) <= width for row in rows)
    assert all((plain_line(message) + json_line(message)).isprintable() for message in arrivals)
