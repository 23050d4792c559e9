"""The hub's settings: flags, then a TOML file with the same names, then defaults."""

import ipaddress
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta

from dlsm_live.errors import UsageError
from dlsm_live.settings_file import IsPath, Text, load
from dlsm_live.small_files import read_small_text
from dlsm_live.stream.messages import DEFAULT_ENDPOINT
lazy from dlsm_live.stream.keys import by_endpoint

DEFAULT_HTTP = "127.0.0.1:5758"
SERVING = "the page is at "  # In the log, before its address.
MOST_ENDPOINTS = 240  # Each takes 4 descriptors, and the MQTT client needs one below 1024.
_MQTT_PORTS = {"mqtt": 1883, "mqtts": 8883}

File = Annotated[Text | None, Meta(description="a file"), IsPath()]


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def default_history() -> Path:
    if folders := os.environ.get("STATE_DIRECTORY"):
        return Path(folders.split(":")[0], "history.sqlite")
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
    return Path(state, "dlsm-live", "history.sqlite")


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """Each field's description completes the sentence "It must be ..."."""

    endpoints: Annotated[
        tuple[Text, ...], Meta(min_length=1, description="an endpoint, or a list of them")
    ] = (DEFAULT_ENDPOINT,)
    server_key: Annotated[
        tuple[Text, ...], Meta(description="a public key's file, or a list of them"), IsPath()
    ] = ()
    secret_key: File = None
    history: File = None
    clips: Annotated[Text | None, Meta(description="a folder"), IsPath()] = None
    http: Annotated[Text, Meta(description="HOST:PORT, in quotes")] = DEFAULT_HTTP
    host: Annotated[tuple[Text, ...], Meta(description="a host name, or a list of them")] = ()
    password_file: File = None
    osc: Annotated[Text | None, Meta(description="HOST:PORT, in quotes")] = None
    mqtt: Annotated[Text | None, Meta(description="mqtt://HOST or mqtts://HOST")] = None
    mqtt_user: Annotated[Text | None, Meta(description="a user's name, in quotes")] = None
    mqtt_password_file: File = None
    mqtt_ca: File = None

    def __post_init__(self) -> None:
        if len(self.endpoints) > MOST_ENDPOINTS:
            raise UsageError(f"a hub follows at most {MOST_ENDPOINTS} endpoints; start a second")
        if self.server_key:
            by_endpoint(self.server_key, self.endpoints)  # Refuses a wrong count.
        if (not is_loopback(self.http_address.host) or self.host_names) and not self.password_file:
            raise UsageError(
                "beyond this machine the page needs a password; "
                "write one in a file, and give that with --password-file"
            )
        if self.osc_address and not self.osc_address.port:
            raise UsageError("--osc needs a port from 1 to 65535")
        if not self.broker and (self.mqtt_user or self.mqtt_password_file or self.mqtt_ca):
            raise UsageError("the other MQTT settings need a broker; give --mqtt")
        if self.mqtt_password_file and not self.mqtt_user:
            raise UsageError("an MQTT password needs a user; give --mqtt-user")
        if self.mqtt_ca and not self.mqtt_tls:
            raise UsageError("--mqtt-ca is for TLS; write the broker as mqtts://HOST")

    @property
    def server_keys(self) -> dict[str, str] | None:
        return by_endpoint(self.server_key, self.endpoints)

    @property
    def history_path(self) -> Path:
        return Path(self.history).resolve() if self.history else default_history()

    @property
    def http_address(self) -> Address:
        return _address(self.http, "http", None, f"--http must be HOST:PORT, as {DEFAULT_HTTP}")

    @property
    def host_names(self) -> list[str]:
        remedy = "--host must be a name, as hub.example.org"
        return [_address(name, "https", 443, remedy).host for name in self.host]

    @property
    def osc_address(self) -> Address | None:
        remedy = "--osc must be HOST:PORT, as 127.0.0.1:9000"
        return _address(self.osc, "udp", None, remedy) if self.osc else None

    @property
    def mqtt_tls(self) -> bool:
        return bool(self.mqtt and self.mqtt.lower().startswith("mqtts://"))

    @property
    def broker(self) -> Address | None:
        if not self.mqtt:
            return None
        if "@" in self.mqtt:
            raise UsageError(
                "--mqtt takes no user or password, which others could read there; "
                "give --mqtt-user and --mqtt-password-file"
            )
        scheme = "mqtts" if self.mqtt_tls else "mqtt"
        remedy = "--mqtt must be mqtt://HOST[:PORT], or mqtts://HOST[:PORT] for TLS"
        return _address(self.mqtt, scheme, _MQTT_PORTS[scheme], remedy)


def load_settings(file: Path | None, flags: Mapping[str, Any]) -> Settings:
    """`flags` holds only the options that were given."""
    return load(Settings, file, flags)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def read_password(path: str | None) -> str | None:
    if path is None:
        return None
    try:
        password = read_small_text(path).strip("\n")
    except OSError as error:
        raise UsageError(f"cannot read the password in {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it with that encoding") from None
    if not password.strip() or "\n" in password:
        raise UsageError(f"{path} must hold one line, with the password alone")
    return password


def _address(text: str, scheme: str, usual_port: int | None, remedy: str) -> Address:
    """The complaint leaves the text out, since a password may have strayed into it."""
    try:
        url = urlsplit(text.strip() if "://" in text else f"{scheme}://{text.strip()}")
        host, port = url.hostname or "", usual_port if url.port is None else url.port
        host = host.encode("idna").decode()
    except ValueError:
        raise UsageError(remedy) from None
    has_extras = url.path.strip("/") or url.query or url.fragment or "@" in url.netloc
    if url.scheme != scheme or not host or " " in host or port is None or has_extras:
        raise UsageError(remedy)
    return Address(host, port)
