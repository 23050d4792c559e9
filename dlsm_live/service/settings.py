"""The daemon's settings: flags, then a TOML file with the same names, then defaults."""

import difflib
import os
import socket
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from dlsm_live.errors import UsageError
from dlsm_live.model.bundled import BUNDLED
from dlsm_live.stream.messages import DEFAULT_ENDPOINT
from dlsm_live.stream.publisher import Access

MAX_FILE_BYTES = 1 << 20
STANDARD_INPUT = "-"

Text = Annotated[str, Meta(max_length=4096, pattern="^[^\\0]+$")]
Channel = Annotated[int, Meta(ge=1, le=1024)]
ChannelChoice = Channel | Literal["mix", "each"]


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """Each field's description completes the sentence "It must be ..."."""

    device: Annotated[Text | None, Meta(description="a device's name, in quotes")] = None
    input: Annotated[Text | None, Meta(description='a file, or "-"')] = None
    channel: Annotated[ChannelChoice, Meta(description='a number from 1, "mix" or "each"')] = "mix"
    channels: Annotated[Channel | None, Meta(description="a number from 1 to 1024")] = None
    sample_rate: Annotated[
        Annotated[int, Meta(ge=8000, le=384_000)] | None, Meta(description="8000 to 384000 (Hz)")
    ] = None
    model: Annotated[Text, Meta(description="a bundled model's name, or a file")] = "default"
    gate_db: Annotated[
        Annotated[float, Meta(ge=-200, le=0)] | None, Meta(description="-200 to 0 (dBFS)")
    ] = None
    name: Annotated[Text, Meta(description="some text, in quotes")] = msgspec.field(
        default_factory=socket.gethostname
    )
    bind: Annotated[
        tuple[Text, ...], Meta(min_length=1, description="an endpoint, or a list of them")
    ] = (DEFAULT_ENDPOINT,)
    key: Annotated[Text | None, Meta(description="a secret key's file")] = None
    allow: Annotated[tuple[Text, ...], Meta(description="a file or folder, or a list of them")] = ()
    unencrypted: Annotated[bool, Meta(description="true or false")] = False
    wait_for_subscriber: Annotated[bool, Meta(description="true or false")] = False

    @property
    def microphone(self) -> tuple[str | None, int | None, int | None, int | None]:
        """What decides how the device is opened: its name, the channel, the count and the rate."""
        channel = self.channel if isinstance(self.channel, int) else None
        return self.device, channel, self.channels, self.sample_rate

    def access(self) -> Access:
        return Access.checked(self.bind, self.key, self.allow, unencrypted=self.unencrypted)


_TYPES = Settings.__annotations__
_LISTS = ("bind", "allow")


def load_settings(file: Path | None, flags: Mapping[str, Any]) -> Settings:
    """`flags` holds only the options that were given."""
    from_flags = {
        key: _checked(key, value, f"--{key.replace('_', '-')}") for key, value in flags.items()
    }
    from_file = _read(file) if file else {}
    if from_flags.keys() & {"device", "input"}:  # A flag for either replaces the file's choice.
        from_file = {key: from_file[key] for key in from_file.keys() - {"device", "input"}}
    settings = Settings(**from_file | from_flags)
    if settings.device and settings.input:
        raise UsageError("give either a device or an input, not both")
    if bool(settings.key) != bool(settings.allow):
        raise UsageError(
            "an encrypted stream needs both --key (the daemon's secret key) and --allow "
            "(its subscribers' public keys); `dlsm-live keys` makes them"
        )
    return settings


def _read(file: Path) -> dict[str, Any]:
    try:
        with file.open(encoding="utf-8-sig") as stream:
            text = stream.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise UsageError(f"{file} is over 1 MB, so it cannot be a settings file")
        table = tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"cannot read the settings in {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text; save it with that encoding") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f'{file} is not valid TOML: {error}; write a setting as name = "value"'
        ) from None
    values: dict[str, Any] = {}
    for written, value in table.items():
        key = written.replace("-", "_")
        if key not in _TYPES:
            close = difflib.get_close_matches(key.lower(), _TYPES, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"use {', '.join(_TYPES)}"
            raise UsageError(f"{file}: unknown setting {written!r}; {hint}")
        if key in values:
            raise UsageError(f"{file}: {key} is set twice; remove one")
        values[key] = _locate(key, _checked(key, value, f"{file}: {written}"), file.parent)
    return values


def _checked(key: str, value: Any, where: str) -> Any:
    if key in _LISTS and isinstance(value, str):
        value = [value]
    if key == "channel" and isinstance(value, str):  # A flag's number comes as text.
        value = int(value) if value.isdecimal() and len(value) < 9 else value.lower()
    try:
        return msgspec.convert(value, _TYPES[key], strict=False)
    except msgspec.ValidationError:
        expected = _TYPES[key].__metadata__[-1].description
        raise UsageError(f"{where} must be {expected}, not {value!r}") from None


def _locate(key: str, value: Any, folder: Path) -> Any:
    """A path in a settings file starts from that file's folder, wherever the daemon was started."""
    if key == "allow":
        return tuple(_locate("key", path, folder) for path in value)
    if key not in ("input", "model", "key") or value == STANDARD_INPUT:
        return value
    if key == "model" and value in BUNDLED:
        return value
    return str(folder / os.path.expanduser(value))  # noqa: PTH111 (Path's raises on `~unknown`)
