"""A model: every constant, wire and weight that shapes a decision."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

RATE = 22_050
HOP = 128
BANDS = 64
SNAPSHOT_TICKS = 34
SNAPSHOT_SAMPLES = SNAPSHOT_TICKS * HOP
WINDOW_SNAPSHOTS = 5
FRAME_CHANNELS = 288

Floats = NDArray[np.float32]
Integers = NDArray[np.int32]
Share = Annotated[float, Meta(ge=0, le=1)]


class _Spec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class FrontEndSpec(_Spec, frozen=True):
    tick_taper: Literal["none", "hann"] = "hann"
    tick_range_db: Annotated[float, Meta(ge=0, le=120)] = 60.0  # 0: linear magnitudes
    peak_decay_db_per_second: Annotated[float, Meta(ge=0, le=1e6)] = 20.0
    frame_size: Literal[0, 1024, 2048, 4096] = 2048  # 0: no frames
    frame_ticks: Annotated[int, Meta(ge=1, le=SNAPSHOT_TICKS)] = 4
    frame_range_db: Annotated[float, Meta(ge=10, le=120)] = 70.0
    low_hz: Annotated[float, Meta(ge=20, le=200)] = 40.0
    high_hz: Annotated[float, Meta(ge=3000, le=9000)] = 7600.0

    @property
    def channels(self) -> int:
        return BANDS + (FRAME_CHANNELS if self.frame_size else 0)


class VotingSpec(_Spec, frozen=True):
    gate_db: Annotated[float, Meta(ge=-120, le=0)] = -70.0
    window_rule: Literal["majority", "evidence"] = "evidence"  # how a liquid sums its snapshots
    tie_margin: Share = 0.02  # equal votes are undecided unless one score leads by more


class EventSpec(_Spec, frozen=True):
    start_score: Share = 0.7
    start_windows: Annotated[int, Meta(ge=1, le=100)] = 2
    hold_score: Share = 0.3
    end_windows: Annotated[int, Meta(ge=1, le=100)] = 5


class Spec(_Spec, frozen=True):
    labels: tuple[str, ...]
    front_end: FrontEndSpec
    voting: VotingSpec
    events: EventSpec = EventSpec()
    slow_snapshots: Annotated[float, Meta(ge=1, le=100)] = 4.0
    training: dict[str, Any] = {}


@dataclass(frozen=True)
class Liquids:
    """Neurons are numbered liquid by liquid."""

    refractory_ticks: int
    leak: Floats  # (liquids, neurons)
    bias: Floats  # (liquids, neurons)
    tap_channel: Integers  # (taps,) the first of 16 adjacent channels
    tap_neuron: Integers  # (taps,) the first of the 16 adjacent neurons that they drive
    tap_weights: Floats  # (taps, 16)
    synapse_from: Integers  # (synapses,)
    synapse_to: Integers  # (synapses,)
    synapse_weights: Floats  # (synapses,)


@dataclass(frozen=True)
class Readouts:
    """hidden = units((state[inputs] - centre) * scale @ hidden_weights + hidden_bias)"""

    units: Literal["sigmoid", "relu"]
    inputs: Integers  # (liquids, inputs)
    centre: Floats  # (liquids, inputs)
    scale: Floats  # (liquids, inputs)
    hidden_weights: NDArray[np.int8]  # (liquids, inputs, hidden)
    hidden_bias: Floats  # (liquids, hidden)
    output_weights: Floats  # (liquids, hidden, classes)
    output_bias: Floats  # (liquids, classes)


class StateLayout(NamedTuple):
    """Where each part lies in the state that the read-outs pick their inputs from."""

    channels: int
    neurons: int

    @property
    def pooled(self) -> int:
        """Channel means, then spike rates, over one snapshot. Their slow traces follow."""
        return self.channels + self.neurons

    @property
    def activations(self) -> int:
        return 2 * self.pooled

    @property
    def size(self) -> int:
        return self.activations + self.neurons


@dataclass(frozen=True, eq=False)
class Model:
    spec: Spec
    liquids: Liquids
    readouts: Readouts
    name: str = "untitled"

    @property
    def labels(self) -> tuple[str, ...]:
        return self.spec.labels

    @property
    def layout(self) -> StateLayout:
        return StateLayout(self.spec.front_end.channels, self.liquids.leak.size)


def load_model(name: Any) -> Model:
    from dlsm_live.engine.model_file import load_model

    return load_model(name)
