"""A model: every constant, wire and weight that shapes a decision."""

from dataclasses import dataclass, replace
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
SNAPSHOT_SECONDS = SNAPSHOT_SAMPLES / RATE
WINDOW_SNAPSHOTS = 5
FAINTEST = 1e-10  # a fainter sample counts as zero: its square would be a slow denormal
FRAME_CHANNELS = 288
STATE_STEPS = 2 * SNAPSHOT_TICKS  # stores spike rates exactly

Floats = NDArray[np.float32]
Integers = NDArray[np.int32]
Share = Annotated[float, Meta(ge=0, le=1)]


class _Spec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class FrontEndSpec(_Spec, frozen=True):
    tick_taper: Literal["none", "hann"] = "hann"
    tick_range_db: Annotated[float, Meta(ge=0, le=120)] = 60.0  # 0: linear magnitudes
    peak_decay_db_per_second: Annotated[float, Meta(ge=0, le=1e6)] = 60.0
    frame_size: Literal[0, 1024, 2048, 4096] = 0  # 0: no frames
    frame_ticks: Annotated[int, Meta(ge=1, le=SNAPSHOT_TICKS)] = 4
    long_frame_size: Literal[0, 4096, 8192] = 0  # one per snapshot
    frame_range_db: Annotated[float, Meta(ge=10, le=120)] = 70.0
    low_hz: Annotated[float, Meta(ge=20, le=200)] = 40.0
    high_hz: Annotated[float, Meta(ge=3000, le=9000)] = 7600.0

    def __post_init__(self) -> None:
        if self.long_frame_size and not self.frame_size:
            raise ValueError("a long frame needs a short one")

    @property
    def quick_channels(self) -> int:
        """The first channels, which change within a snapshot."""
        return BANDS + (FRAME_CHANNELS if self.frame_size else 0)

    @property
    def channels(self) -> int:
        return self.quick_channels + (FRAME_CHANNELS if self.long_frame_size else 0)

    def peak_decay(self, ticks: int) -> float:
        """What is left of the peak's power after that many ticks."""
        return 10 ** (-self.peak_decay_db_per_second * ticks * HOP / RATE / 10)


class VotingSpec(_Spec, frozen=True):
    gate_db: Annotated[float, Meta(ge=-120, le=0)] = -70.0
    tie_margin: Share = 0.02  # equal votes are undecided unless one score leads by more


class EventSpec(_Spec, frozen=True):
    start_score: Share = 0.75
    start_windows: Annotated[int, Meta(ge=1, le=100)] = 3
    hold_score: Share = 0.3
    end_windows: Annotated[int, Meta(ge=1, le=100)] = 5


class Spec(_Spec, frozen=True):
    labels: tuple[str, ...]
    front_end: FrontEndSpec
    voting: VotingSpec
    events: EventSpec = EventSpec()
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


class Layer(NamedTuple):
    """drive = (inputs @ weights) * scale + bias"""

    weights: NDArray[np.int8]  # (liquids, inputs, units)
    scale: Floats  # (liquids, units)
    bias: Floats  # (liquids, units)


@dataclass(frozen=True)
class Readouts:
    """One network per liquid. Its hidden layer sees (state[inputs] - centre) * gain.

    The context layer sees the newest, the mean and the largest of each hidden unit over the
    window, and feeds two outputs per class: the snapshot's, then the window's. If it has no units,
    the hidden layer feeds the snapshot's outputs, and the window goes to the majority of snapshots.
    """

    units: Literal["sigmoid", "relu"]
    inputs: Integers  # (liquids, inputs)
    centre: Floats  # (liquids, inputs)
    gain: Floats  # (liquids, inputs)
    hidden: Layer
    context: Layer
    output_weights: Floats  # (liquids, units, outputs)
    output_bias: Floats  # (liquids, outputs)


class StateLayout(NamedTuple):
    """A snapshot's state: each channel, each neuron's spike rate, then its activation.

    A quick channel gives its mean over the snapshot.
    """

    channels: int
    neurons: int

    @property
    def activations(self) -> int:
        """Where they start."""
        return self.channels + self.neurons

    @property
    def size(self) -> int:
        return self.activations + self.neurons


class Examples(NamedTuple):
    """Labelled windows of states. A model file keeps a few, so that it can be taught more."""

    states: NDArray[np.int8]  # (snapshots, channels + neurons), in units of 1 / STATE_STEPS
    windows: Integers  # (windows, WINDOW_SNAPSHOTS): rows of `states`, oldest first; -1 if silent
    targets: Integers  # (windows, 2): the class of the newest snapshot and of the window; or -1
    weights: Floats  # (windows,)
    background: NDArray[np.bool_]  # (windows,) a sound of any room, which every model ignores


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

    def described(self, **training: Any) -> Model:
        """The same model, with a note of how it was trained."""
        return replace(self, spec=msgspec.structs.replace(self.spec, training=training))
