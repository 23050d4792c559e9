"""The democratic part: each liquid casts one vote per snapshot, and one per window."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlsm_live.engine.model import WINDOW_SNAPSHOTS, VotingSpec
from dlsm_live.engine.simd import Floats, Integers, zeros
from dlsm_live.jit import kernel

SNAPSHOT, WINDOW = 0, 1
SILENT, TIED = -2, -1  # winners that are not a class
QUIETEST_DB = -120.0


class Ballot(NamedTuple):
    """The first three fields go round and round; the last four have a row per kind of decision."""

    outputs: Floats  # (WINDOW_SNAPSHOTS, liquids, classes), from the read-outs
    powers: NDArray[np.float64]  # (WINDOW_SNAPSHOTS,) mean square of the samples
    tally: Floats  # (2, classes)
    gate_power: float
    by_majority: bool
    tie_margin: float
    winners: Integers
    levels_db: NDArray[np.float64]
    votes: Integers
    scores: NDArray[np.float64]


def new_ballot(spec: VotingSpec, liquids: int, classes: int, gate_db: float) -> Ballot:
    return Ballot(
        zeros(WINDOW_SNAPSHOTS, liquids, classes),
        np.zeros(WINDOW_SNAPSHOTS),
        zeros(2, classes),
        10 ** (gate_db / 10),
        spec.window_rule == "majority",
        float(spec.tie_margin),
        np.zeros(2, np.int32),
        np.zeros(2),
        np.zeros((2, classes), np.int32),
        np.zeros((2, classes)),
    )


@kernel
def _best(values: Floats) -> int:
    best = 0
    for index in range(1, len(values)):
        if values[index] > values[best]:
            best = index
    return best


@kernel
def _count_liquid(ballot: Ballot, kind: int, liquid: int, slots: range, heard: int) -> None:
    """Adds one liquid's vote and scores, from the snapshots that passed the gate."""
    evidence, wins = ballot.tally[0], ballot.tally[1]
    classes = len(evidence)
    for label in range(classes):
        evidence[label] = wins[label] = 0.0
    for slot in slots:
        if ballot.powers[slot] >= ballot.gate_power:
            outputs = ballot.outputs[slot, liquid]
            wins[_best(outputs)] += 1.0
            for label in range(classes):
                evidence[label] += outputs[label] / heard

    highest, mass = evidence[_best(evidence)], 0.0
    for label in range(classes):
        evidence[label] = np.exp(evidence[label] - highest)
        mass += evidence[label]
    for label in range(classes):
        ballot.scores[kind, label] += evidence[label] / (mass * ballot.outputs.shape[1])
        wins[label] += 0.5 * evidence[label]  # settles equal counts, and nothing else
    ballot.votes[kind, _best(wins if ballot.by_majority else evidence)] += 1


@kernel
def _winner(ballot: Ballot, kind: int) -> int:
    votes, scores = ballot.votes[kind], ballot.scores[kind]
    winner = 0
    for label in range(len(votes)):
        if votes[label] + scores[label] * 0.5 > votes[winner] + scores[winner] * 0.5:
            winner = label
    for label in range(len(votes)):
        level = label != winner and votes[label] == votes[winner]
        if level and scores[winner] - scores[label] <= ballot.tie_margin:
            return TIED
    return winner


@kernel
def decide(ballot: Ballot, kind: int, first_slot: int, end_slot: int) -> None:
    slots = range(first_slot, end_slot)
    power, heard = 0.0, 0
    for slot in slots:
        power += ballot.powers[slot] / (end_slot - first_slot)
        heard += ballot.powers[slot] >= ballot.gate_power
    ballot.levels_db[kind] = round(100 * np.log10(max(power, 10 ** (QUIETEST_DB / 10)))) / 10

    classes = ballot.votes.shape[1]
    for label in range(classes):
        ballot.votes[kind, label] = 0
        ballot.scores[kind, label] = 0.0 if heard else 1.0 / classes
    if not heard:
        ballot.winners[kind] = SILENT
        return
    for liquid in range(ballot.outputs.shape[1]):
        _count_liquid(ballot, kind, liquid, slots, heard)
    ballot.winners[kind] = _winner(ballot, kind)

    # Four decimals keep the messages short; the best class takes up the rounding.
    scores, remainder = ballot.scores[kind], 10_000
    best = _best(scores)
    for label in range(classes):
        if label != best:
            parts = round(scores[label] * 10_000)
            scores[label], remainder = parts / 10_000, remainder - parts
    scores[best] = remainder / 10_000
