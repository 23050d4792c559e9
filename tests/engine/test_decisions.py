import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlsm_live.engine.events import Passages
from dlsm_live.engine.kernels.jit import entry_point
from dlsm_live.engine.voting import SILENT, TIED, decide, new_ballot
from dlsm_live.model.file import load_model
from dlsm_live.model.parts import EventSpec


@entry_point
def counted(ballot):
    decide(ballot, 4)


def paper_vote(for_flute, audible=True):
    """`for_flute` is (snapshots, liquids)."""
    ballot = new_ballot(load_model("paper"), -70)
    flute = np.where(for_flute, 0.9, 0.4)
    ballot.beliefs[:5] = np.stack([1 - flute, flute], axis=-1)
    ballot.audible[:], ballot.powers[:] = audible, 0.01
    counted(ballot)
    return ballot


@pytest.mark.parametrize(("flutes", "winner"), [(0, 0), (4, 0), (5, TIED), (6, 1), (10, 1)])
def test_the_majority_wins_and_five_all_is_undecided(flutes, winner):
    ballot = paper_vote(np.tile(np.arange(10) < flutes, (5, 1)))
    assert ballot.winners.tolist() == [winner, winner]
    assert ballot.votes.tolist() == [[10 - flutes, flutes]] * 2


def test_each_liquid_takes_its_own_majority_before_the_windows_vote():
    for_flute = np.zeros((5, 10), bool)
    for_flute[:3, :6] = True  # only 18 of 50 votes, but a majority in six liquids
    assert paper_vote(for_flute).winners.tolist() == [0, 1]


def test_silent_snapshots_have_no_vote():
    for_flute = np.tile(np.arange(5)[:, None] == 0, 10)
    assert paper_vote(for_flute, np.arange(5) == 0).winners.tolist() == [SILENT, 1]
    assert paper_vote(for_flute, False).winners.tolist() == [SILENT, SILENT]


def events_of(labels):
    passages, changes = Passages(EventSpec()), []
    for index, label in enumerate(labels):
        scores = {name: float(name == label) for name in ("bass", "flute", "other")}
        changes += passages.follow(label, scores, 0.2 * index)
    return changes + passages.close()


def test_a_passage_rides_over_short_gaps_and_slips():
    notes = ["flute"] * 6
    changes = events_of([*notes, "silence", "silence", *notes, "bass", "other", *notes])
    assert [change[:2] for change in changes] == [("flute", "start"), ("flute", "end")]
    assert changes[1].duration == pytest.approx(4.2)


def test_one_stray_window_starts_nothing():
    assert events_of(["other", "flute", "other", "bass", "silence"] * 9) == []


@given(
    st.lists(st.tuples(st.sampled_from(["bass", "flute", "other", "silence"]), st.integers(1, 9)))
)
def test_every_start_gets_its_end(runs):
    changes = events_of([label for label, length in runs for _ in range(length)])
    assert [change.state for change in changes] == ["start", "end"] * (len(changes) // 2)
    assert [c.label for c in changes[::2]] == [c.label for c in changes[1::2]]
    assert all(change.label != "other" and change.duration >= 0 for change in changes)
