"""The typed messages of the stream, and their form on the wire."""

from typing import Literal

import msgspec

from dlsm_live.model.labels import OTHER, SILENCE

DEFAULT_ENDPOINT = "tcp://127.0.0.1:5757"


class Envelope(msgspec.Struct, kw_only=True, frozen=True, tag_field="topic"):
    """The fields that every message has."""

    v: Literal[1] = 1
    source: str
    run: str
    seq: int
    time: float
    offset: float

    @property
    def topic(self) -> str:
        return str(self.__struct_config__.tag)


class Decision(Envelope, kw_only=True, frozen=True):
    """A vote of the liquids."""

    label: str
    votes: dict[str, int]
    scores: dict[str, float]
    level_db: float
    presence: dict[str, float] = {}  # empty only from a daemon of release 0.1


class Snapshot(Decision, tag="snapshot", frozen=True):
    """The vote on the newest 34 ticks."""


class Window(Decision, tag="window", frozen=True):
    """The vote on the newest five snapshots."""


class Event(Envelope, tag="event", kw_only=True, frozen=True):
    """A passage of one instrument starts or ends."""

    label: str
    state: Literal["start", "end"]
    duration: float
    id: str = ""  # empty only from a daemon of release 0.1
    clip: str | None = None


class LostAudio(msgspec.Struct, kw_only=True, frozen=True):
    """Audio that was never classified, counted since the run began."""

    device_overflows: int = 0
    ring_overrun_samples: int = 0
    stale_samples: int = 0
    outage_samples: int = 0


class TickTiming(msgspec.Struct, kw_only=True, frozen=True):
    """Ticks since the run began, and the time that one took since the last status."""

    count: int = 0
    mean_us: float = 0.0
    max_us: float = 0.0


class Status(Envelope, tag="status", kw_only=True, frozen=True):
    """The daemon's health, and the reason when it detects nothing."""

    state: Literal["listening", "no_device", "no_signal", "stopping"]
    reason: str
    device: str | None
    model: str
    labels: list[str]
    active: str | None
    levels_db: list[float]
    gate_db: float
    lost: LostAudio = LostAudio()
    ticks: TickTiming = TickTiming()
    playing: list[str] = []


Message = Snapshot | Window | Event | Status
TOPICS = ("snapshot", "window", "event", "status")

_encoder = msgspec.json.Encoder()
_decoder: msgspec.json.Decoder[Message] = msgspec.json.Decoder(Message)


def open_events(status: Status) -> list[str]:
    """A daemon of release 0.1 sends `active` alone."""
    return status.playing or ([status.active] if status.active else [])


def presence_in(decision: Decision) -> dict[str, float]:
    """Older daemons and models give only scores. In silence those are equal, and mean nothing."""
    presence = decision.presence or {k: v for k, v in decision.scores.items() if k != OTHER}
    return dict.fromkeys(presence, 0.0) if decision.label == SILENCE else presence


def to_json(message: Message) -> bytes:
    return _encoder.encode(message)


def encode(message: Message) -> bytes:
    """One frame: the topic, a space and a JSON object."""
    return b"%b %b" % (message.topic.encode(), to_json(message))


def decode(frame: bytes) -> Message:
    """The message in a frame. Raises ValueError if it holds none of this format version."""
    try:
        return _decoder.decode(frame[frame.find(b" ") + 1 :])
    except msgspec.DecodeError as error:
        raise ValueError(f"not a dlsm-live message: {error}") from None
