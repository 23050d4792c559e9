"""The daemon's settings."""

import socket
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from dlsm_live.audio.raw import FORMATS, Raw, format_name
from dlsm_live.errors import UsageError
from dlsm_live.model.bundled import BUNDLED
from dlsm_live.model.events import EventRule
from dlsm_live.settings_file import FromText, IsPath, Text, load, salvage
from dlsm_live.stream.messages import DEFAULT_ENDPOINT
from dlsm_live.stream.publisher import Access

STANDARD_INPUT = "-"

Channel = Annotated[int, Meta(ge=1, le=1024)]
ChannelChoice = Channel | Literal["mix", "each"]


def _channel_choice(text: str) -> int | str:
    return int(text) if text.isdecimal() and len(text) < 9 else text.lower()


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """Each field's description completes the sentence "It must be ..."."""

    device: Annotated[Text | None, Meta(description="a device's name, in quotes")] = None
    input: Annotated[
        Text | None, Meta(description='a file, or "-"'), IsPath(unless=(STANDARD_INPUT,))
    ] = None
    raw: Annotated[
        Annotated[str, Meta(pattern=f"^({'|'.join(FORMATS)})$")] | None,
        Meta(description=f"one of {', '.join(FORMATS)}"),
        FromText(format_name),
    ] = None
    channel: Annotated[
        ChannelChoice,
        Meta(description='a number from 1, "mix" or "each"'),
        FromText(_channel_choice),
    ] = "mix"
    channels: Annotated[Channel | None, Meta(description="a number from 1 to 1024")] = None
    sample_rate: Annotated[
        Annotated[int, Meta(ge=8000, le=384_000)] | None, Meta(description="8000 to 384000 (Hz)")
    ] = None
    model: Annotated[
        Text, Meta(description="a bundled model's name, or a file"), IsPath(unless=BUNDLED)
    ] = "default"
    gate_db: Annotated[
        Annotated[float, Meta(ge=-200, le=0)] | None, Meta(description="-200 to 0 (dBFS)")
    ] = None
    name: Annotated[Text, Meta(description="some text, in quotes")] = msgspec.field(
        default_factory=socket.gethostname
    )
    bind: Annotated[
        tuple[Text, ...], Meta(min_length=1, description="an endpoint, or a list of them")
    ] = (DEFAULT_ENDPOINT,)
    key: Annotated[Text | None, Meta(description="a secret key's file"), IsPath()] = None
    allow: Annotated[
        tuple[Text, ...], Meta(description="a file or folder, or a list of them"), IsPath()
    ] = ()
    unencrypted: Annotated[bool, Meta(description="true or false")] = False
    wait_for_subscriber: Annotated[bool, Meta(description="true or false")] = False
    clips: Annotated[Text | None, Meta(description="a folder, in quotes"), IsPath()] = None
    max_clip_seconds: Annotated[float, Meta(ge=1, le=3600, description="1 to 3600")] = 60.0
    max_clips_mb: Annotated[float, Meta(ge=0.1, le=1e7, description="0.1 to 10000000")] = 500.0
    events: Annotated[dict[str, EventRule], Meta(description="tables such as [events.flute]")] = {}

    @property
    def replay(self) -> tuple[str | None, Raw | None]:
        """What decides how the input is opened: its name, and its format if it has no header."""
        if self.raw and self.sample_rate:
            return self.input, Raw(self.raw, self.sample_rate, self.channels or 1)
        return self.input, None

    @property
    def microphone(self) -> tuple[str | None, int | None, int | None, int | None]:
        """What decides how the device is opened: its name, the channel, the count and the rate."""
        channel = self.channel if isinstance(self.channel, int) else None
        return self.device, channel, self.channels, self.sample_rate

    def access(self) -> Access:
        return Access.checked(self.bind, self.key, self.allow, unencrypted=self.unencrypted)


def load_settings(file: Path | None, flags: Mapping[str, Any]) -> Settings:
    """`flags` holds only the options that were given."""
    settings = load(Settings, file, flags, one_choice=("device", "input"))
    if settings.device and settings.input:
        raise UsageError("give either a device or an input, not both")
    if "device" in flags and "raw" not in flags:  # The file's format goes with the file's input.
        settings = msgspec.structs.replace(settings, raw=None)
    if settings.raw and not settings.input:
        raise UsageError("--raw describes a file or a pipe; give --input too, as in `--input -`")
    if settings.raw and not settings.sample_rate:
        raise UsageError("raw samples do not state their rate; give --sample-rate with --raw")
    if bool(settings.key) != bool(settings.allow):
        raise UsageError(
            "an encrypted stream needs both --key (the daemon's secret key) and --allow "
            "(its subscribers' public keys); `dlsm-live keys` makes them"
        )
    return settings


def still_allowed(file: Path | None, flags: Mapping[str, Any], old: Settings) -> tuple[str, ...]:
    """What `allow` is now, as far as settings that were refused can tell."""
    if file is None or "allow" in flags:
        return old.allow
    try:
        new = load(Settings, file, flags)
    except UsageError:
        allow: tuple[str, ...] | None = salvage(Settings, file, "allow")
        return old.allow if allow is None else allow
    return new.allow if new.key or new.allow else old.allow
