"""From a snapshot's state to its votes. An entry point of its own, so that it compiles apart."""

import functools
from typing import Any, NamedTuple

from dlsm_live.engine.kernels.handle import Handle
from dlsm_live.engine.kernels.jit import entry_point
from dlsm_live.engine.kernels.simd import Floats
from dlsm_live.engine.readout import Networks, Workspace, plan_networks, read_out, workspace
from dlsm_live.engine.voting import Ballot, decide, new_ballot
from dlsm_live.model.parts import WINDOW_SNAPSHOTS, Model


class _Panel(NamedTuple):
    state: Floats
    networks: Networks
    work: Workspace
    ballot: Ballot


@entry_point
def _vote(panel: Any, slot: int, power: float) -> None:
    """`panel` is the Handle of a _Panel. Without a slot it does nothing."""
    if slot < 0:
        return
    ballot = panel.ballot
    ballot.powers[slot], ballot.audible[slot] = power, power >= ballot.gate_power
    read_out(panel.networks, panel.work, panel.state, ballot, slot)
    decide(ballot, slot)


@functools.lru_cache(maxsize=2)
def _plan(model: Model) -> Networks:
    return plan_networks(model.readouts)


class Jury:
    """One stream's read-outs. They read `state`, laid out as in model.StateLayout."""

    def __init__(self, model: Model, state: Floats, gate_db: float | None = None) -> None:
        networks = _plan(model)
        self.ballot = new_ballot(model, model.spec.voting.gate_db if gate_db is None else gate_db)
        self._panel = Handle(_Panel(state, networks, workspace(networks), self.ballot))
        _vote(self._panel, -1, 0.0)  # compile now, not on the first sound

    def vote(self, snapshot: int, power: float) -> None:
        """Fills the ballot for the snapshot of that number, and for its window."""
        _vote(self._panel, snapshot % WINDOW_SNAPSHOTS, power)
