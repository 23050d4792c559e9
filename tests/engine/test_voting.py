import numpy as np
import pytest

from dlsm_live.engine.kernels.jit import entry_point
from dlsm_live.engine.voting import SILENT, TIED, decide, new_ballot
from dlsm_live.model.file import load_model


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
