"""The democratic part: each liquid casts one vote per snapshot, and one per window."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlsm_live.engine.kernels.jit import kernel
from dlsm_live.engine.kernels.simd import Floats, Integers, zeros
from dlsm_live.model.parts import WINDOW_SNAPSHOTS, Model

SNAPSHOT, WINDOW = 0, 1
SILENT, TIED = -2, -1  # winners that are not a class
QUIETEST_DB = -120.0
_PARTS = 1_000_000  # scores are whole millionths


class Ballot(NamedTuple):
    """A snapshot takes the next of WINDOW_SNAPSHOTS slots, round and round."""

    beliefs: Floats  # (slots + 1, liquids, classes), each summing to 1; the last is the window's
    sounding: Floats  # (2, liquids, classes): presence in the snapshot, and in the window
    powers: NDArray[np.float64]  # (slots,) mean square of the samples
    audible: NDArray[np.bool_]  # (slots,)
    gate_power: float
    by_majority: bool
    has_presence: bool
    tie_margin: float
    # A row for the snapshot, and one for the window:
    winners: Integers
    levels_db: NDArray[np.float64]
    votes: Integers
    scores: NDArray[np.float64]
    presence: NDArray[np.float64]


def new_ballot(model: Model, gate_db: float) -> Ballot:
    classes = len(model.labels)
    return Ballot(
        zeros(WINDOW_SNAPSHOTS + 1, len(model.liquids.leak), classes),
        zeros(2, len(model.liquids.leak), classes),
        np.zeros(WINDOW_SNAPSHOTS),
        np.zeros(WINDOW_SNAPSHOTS, np.bool_),
        10 ** (gate_db / 10),
        not model.readouts.context.bias.size,
        model.has_presence,
        float(model.spec.voting.tie_margin),
        np.zeros(2, np.int32),
        np.zeros(2),
        np.zeros((2, classes), np.int32),
        np.zeros((2, classes)),
        np.zeros((2, classes)),
    )


@kernel
def best_of(values: Floats) -> int:
    best = 0
    for index in range(1, len(values)):
        if values[index] > values[best]:
            best = index
    return best


@kernel
def _take_majorities(ballot: Ballot, heard: int) -> None:
    """Each liquid believes in a class as often as its audible snapshots chose it."""
    _, liquids, classes = ballot.beliefs.shape
    for liquid in range(liquids):
        window = ballot.beliefs[WINDOW_SNAPSHOTS, liquid]
        for label in range(classes):
            window[label] = 0.0
        for slot in range(WINDOW_SNAPSHOTS):
            if ballot.audible[slot]:
                beliefs = ballot.beliefs[slot, liquid]
                window[best_of(beliefs)] += 0.9 / heard
                for label in range(classes):  # too little to do more than settle equal counts
                    window[label] += 0.1 * beliefs[label] / heard


@kernel
def _winner(votes: Integers, scores: NDArray[np.float64], tie_margin: float) -> int:
    winner = 0
    for label in range(len(votes)):
        if votes[label] + scores[label] * 0.5 > votes[winner] + scores[winner] * 0.5:
            winner = label
    for label in range(len(votes)):
        level = label != winner and votes[label] == votes[winner]
        if level and scores[winner] - scores[label] <= tie_margin:
            return TIED
    return winner


@kernel
def _count(ballot: Ballot, kind: int, row: int, power: float, audible: bool) -> None:
    _, liquids, classes = ballot.beliefs.shape
    votes, scores = ballot.votes[kind], ballot.scores[kind]
    ballot.levels_db[kind] = np.rint(100 * np.log10(max(power, 10 ** (QUIETEST_DB / 10)))) / 10
    for label in range(classes):
        votes[label] = 0
        scores[label] = 0.0 if audible else 1.0 / classes
    for liquid in range(liquids if audible else 0):
        beliefs = ballot.beliefs[row, liquid]
        votes[best_of(beliefs)] += 1
        for label in range(classes):
            scores[label] += beliefs[label] / liquids
    ballot.winners[kind] = _winner(votes, scores, ballot.tie_margin) if audible else SILENT

    # Rounding keeps the messages short. Rounding the running sum keeps the total at 1.
    running = handed_out = 0.0
    for label in range(classes):
        running += scores[label]
        parts = _PARTS if label == classes - 1 else min(np.rint(running * _PARTS), _PARTS)
        scores[label], handed_out = (parts - handed_out) / _PARTS, parts
        presence = 0.0
        for liquid in range(liquids if audible else 0):
            presence += ballot.sounding[kind, liquid, label]
        presence = np.rint(presence * (_PARTS / liquids)) / _PARTS
        ballot.presence[kind, label] = presence if ballot.has_presence else scores[label]


@kernel
def decide(ballot: Ballot, newest: int) -> None:
    """Counts the votes for the snapshot in slot `newest`, and for the window that it ends."""
    power, heard = 0.0, 0
    for slot in range(WINDOW_SNAPSHOTS):
        power += ballot.powers[slot] / WINDOW_SNAPSHOTS
        heard += ballot.audible[slot]
    if ballot.by_majority:
        _take_majorities(ballot, heard)
    for kind in range(2):
        if kind == SNAPSHOT:
            row, level, audible = newest, ballot.powers[newest], ballot.audible[newest]
        else:
            row, level, audible = WINDOW_SNAPSHOTS, power, heard > 0
        _count(ballot, kind, row, level, audible)
