"""A model: every constant, wire and weight that shapes a decision."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from dlsm_live.model.events import EventSpec, Share
lazy from dlsm_live.model.file import save_model

RATE = 22_050
HOP = 128
BANDS = 64
SNAPSHOT_TICKS = 34
SNAPSHOT_SAMPLES = SNAPSHOT_TICKS * HOP
SNAPSHOT_SECONDS = SNAPSHOT_SAMPLES / RATE
WINDOW_SNAPSHOTS = 5
FAINTEST = 1e-10  # a fainter sample counts as zero: its square would be a slow denormal
SPECTRUM_CHANNELS = 112  # of a frame: its bands and their texture
FRAME_CHANNELS = SPECTRUM_CHANNELS + 176  # with the harmonics of its one pitch
VOICES, VOICE_CHANNELS = 6, 192
VOICE_FRAMES = 4  # per snapshot
WHOLE_CHANNELS = BANDS + 2 * SPECTRUM_CHANNELS  # beside the voices: flutter, and two frames
STATE_STEPS = 2 * SNAPSHOT_TICKS  # stores spike rates exactly

Floats = NDArray[np.float32]
Integers = NDArray[np.int32]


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
    voices: bool = False  # both frames then come VOICE_FRAMES times a snapshot

    def __post_init__(self) -> None:
        if self.long_frame_size and not self.frame_size:
            raise ValueError("a long frame needs a short one")
        if self.voices and (self.frame_size, self.long_frame_size) != (1024, 4096):
            raise ValueError("voices need frames of 1024 and 4096 samples")

    @property
    def quick_channels(self) -> int:
        """The first channels, which neurons can tap."""
        return BANDS + (FRAME_CHANNELS if self.frame_size and not self.voices else 0)

    @property
    def channels(self) -> int:
        if self.voices:
            return BANDS + WHOLE_CHANNELS + VOICES * VOICE_CHANNELS
        return self.quick_channels + (FRAME_CHANNELS if self.long_frame_size else 0)

    def peak_decay(self, ticks: float) -> float:
        """What is left of the peak's power after that many ticks."""
        return 10 ** (-self.peak_decay_db_per_second * ticks * HOP / RATE / 10)


class VotingSpec(_Spec, frozen=True):
    gate_db: Annotated[float, Meta(ge=-120, le=0)] = -70.0
    tie_margin: Share = 0.02  # equal votes are undecided unless one score leads by more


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
    overshoot_kept: float = 0.0  # by a neuron that fires: 0 resets it, 1 takes off the threshold


class Layer(NamedTuple):
    """drive = (inputs @ weights) * scale + bias"""

    weights: NDArray[np.int8]  # (liquids, inputs, units)
    scale: Floats  # (liquids, units)
    bias: Floats  # (liquids, units)

    @classmethod
    def rounded(cls, weights: Floats, bias: Floats) -> Layer:
        """In 8 bits, so that a whole model fits in the processor's cache."""
        scale = np.maximum(abs(weights).max(axis=1) / 127, 1e-12)
        return cls(np.rint(weights / scale[:, None]).astype(np.int8), scale, bias)


class Feed(NamedTuple):
    """What pretraining tunes: the way from the channels into the liquids, and their slow synapses.

    Every voice passes the same two layers, and the largest of each unit over the voices is kept.
    That, and the layer that hears the whole sound, drive the neurons until the next frame. A
    frame's spike counts charge a current in their own liquid, which fades from frame to frame.
    """

    voice_in: Layer  # these three have one group of units for all liquids
    voice_out: Layer
    whole: Layer
    drive: Layer
    slow: Layer
    slow_fade: Floats  # (liquids, neurons)


@dataclass(frozen=True)
class Readouts:
    """One network per liquid. Its hidden layer sees (state[inputs] - centre) * gain.

    The context layer sees the newest, the mean and the largest of each hidden unit over the
    window. It feeds two heads of an output per class, for the class that leads the snapshot and the
    window, and may feed two more, for the presence of each class in them. If it has no units, the
    hidden layer feeds the first head, and the window goes to the majority of snapshots.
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

    A quick channel gives its mean over the snapshot. A model with a feed has no channels here: its
    read-outs can hear only the liquids.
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
    present: NDArray[np.int8]  # (windows, 2, classes): 1 if sounding, 0 if not, -1 if unclear


@dataclass(frozen=True, eq=False)
class Model:
    spec: Spec
    liquids: Liquids
    readouts: Readouts
    name: str = "untitled"
    feed: Feed | None = None
    memory: Examples | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        return self.spec.labels

    @property
    def layout(self) -> StateLayout:
        channels = 0 if self.feed else self.spec.front_end.channels
        return StateLayout(channels, self.liquids.leak.size)

    @property
    def heads(self) -> int:
        return int(self.readouts.output_bias.shape[1]) // len(self.labels)

    @property
    def has_presence(self) -> bool:
        return self.heads == 4

    def save(self, path: str | Path) -> None:
        """Writes the model's file. It replaces only another model."""
        save_model(Path(path), self)

    def described(self, **training: Any) -> Model:
        """The same model, with a note of how it was trained."""
        return replace(self, spec=msgspec.structs.replace(self.spec, training=training))
