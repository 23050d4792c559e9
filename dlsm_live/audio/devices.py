"""Input devices, and how a name picks one of them."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from dlsm_live.audio.alsa import Route
from dlsm_live.errors import DlsmError, UsageError

MODEL_RATE = 22050
# Whatever is behind them, ALSA's plug-ins claim 32 channels (PulseAudio), 64 (PipeWire) or 128.
_SERVER_CHANNELS = (32, 64)
_CARD_NUMBER = re.compile(r"\s*\(hw:\d+,\d+\)$")
BUSY_ADVICE = "it may be unplugged, or in use by another program, perhaps the dlsm-live service"


@dataclass(frozen=True)
class ServerSource:
    """An input of PulseAudio or PipeWire."""

    server: str | None
    index: int
    name: str
    description: str
    positions: tuple[int, ...]  # of its channels
    is_monitor: bool  # It carries what the speakers play.


@dataclass(frozen=True)
class Device:
    index: int  # PortAudio's, or -1 if only the sound server knows it
    full_name: str
    host: str
    channels: int
    rate: int
    is_default: bool = False
    name: str = ""  # What to pass to --device: it survives a reboot where it can.
    source: ServerSource | None = None  # If known, it is recorded from directly.
    follows_default: bool = False  # `source` is only the server's present choice.
    bare_route: Route | None = None  # It leads to a PipeWire that has no PulseAudio service.
    problem: str = ""  # Why it must not be opened.

    @property
    def usual_channels(self) -> int:
        return 2 if self.is_plug_in and self.channels >= 32 else self.channels

    @property
    def usual_rate(self) -> int:
        """A sound server's rate is made up. It resamples well, so let that happen only once."""
        return MODEL_RATE if self.source or self._is_server else self.rate

    @property
    def is_one_source_of_a_server(self) -> bool:
        """Not the server's default input, whichever that is, but one that the user has named."""
        is_named = self.full_name not in ("default", "pulse", "pipewire")
        return self._is_server and (is_named or "PULSE_SOURCE" in os.environ)

    @property
    def _is_server(self) -> bool:
        return self.is_plug_in and self.channels in _SERVER_CHANNELS

    @property
    def is_plug_in(self) -> bool:
        return self.host == "ALSA" and not _CARD_NUMBER.search(self.full_name)


def with_names(devices: Iterable[Device]) -> list[Device]:
    """Name each without its card number, unless only that number tells it from another."""
    short = {device: _without_card_number(device.full_name) for device in devices}
    uses = Counter(short.values())
    return [replace(d, name=name if uses[name] == 1 else d.full_name) for d, name in short.items()]


def choose(devices: list[Device], wanted: str | None, *, exactly: bool = False) -> Device:
    """The default device, or the one whose name is `wanted` or (unless `exactly`) contains it."""
    if wanted is None:
        for device in devices:
            if device.is_default:
                return device
        raise DlsmError(
            f"there is no default input device; {BUSY_ADVICE}; or the sound server is down, or is "
            "a desktop's, which only `dlsm-live service install --user` can reach"
        )
    matches = _matches(devices, wanted, exactly)
    if len(matches) > 1:
        names = ", ".join(repr(device.name) for device in matches)
        raise UsageError(f"{wanted!r} matches several input devices; choose one of {names}")
    if not matches:
        raise DlsmError(
            f"no input device matches {wanted!r}; {BUSY_ADVICE} "
            "(`dlsm-live devices` lists the inputs)"
        )
    return matches[0]


def _matches(devices: list[Device], wanted: str, exactly: bool) -> list[Device]:
    full = wanted.strip().casefold()
    short = _without_card_number(full)
    names = [(device, device.full_name.casefold()) for device in devices]
    # Windows offers one device under one name through several host interfaces: take the first.
    same = [device for device, name in names if name == full][:1]
    same = same or [device for device, name in names if _without_card_number(name) == full]
    if same or exactly:
        return same
    described = [
        d for d in devices if d.index < 0 and d.source and d.source.description.casefold() == full
    ]
    if described:
        return described
    partly = [device for device, name in names if short in name and device.index >= 0]
    return partly or [device for device in devices if _suggests_a_source(short, device)]


def _suggests_a_source(part: str, device: Device) -> bool:
    """A headset's speakers are named like its microphone, and must not stand in for it."""
    source = device.source
    if device.index >= 0 or source is None or (source.is_monitor and "monitor" not in part):
        return False
    return part in source.name.casefold() or part in source.description.casefold()


def _without_card_number(name: str) -> str:
    return _CARD_NUMBER.sub("", name)
