"""The connection to an MQTT broker. paho's own thread does all the waiting."""

import asyncio
import ssl
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from dlsm_live.errors import UsageError
from dlsm_live.hub.settings import Settings, read_password

_KEEPALIVE_SECONDS = 10
_RETRY_SECONDS = 1


class Broker:
    """Its callbacks come on the hub's loop. `on_state` gets the problem, or "" once connected."""

    def __init__(
        self,
        settings: Settings,
        client_id: str,
        will: tuple[str, str],
        on_state: Callable[[str], None],
        on_message: Callable[[str, bytes, bool], None],
    ) -> None:
        assert settings.broker
        self._address, self._on_state = settings.broker, on_state
        self._loop = asyncio.get_running_loop()
        self._refused = False
        self._last: MQTTMessageInfo | None = None
        client = self._client = Client(CallbackAPIVersion.VERSION2, client_id)
        client.will_set(*will, qos=1, retain=True)
        client.reconnect_delay_set(_RETRY_SECONDS, _RETRY_SECONDS)
        client.connect_timeout = 3
        if settings.mqtt_user:
            client.username_pw_set(settings.mqtt_user, read_password(settings.mqtt_password_file))
        if settings.mqtt_tls:
            client.tls_set_context(_tls(settings.mqtt_ca))
        client.on_connect, client.on_connect_fail = self._answered, self._failed
        client.on_disconnect = self._dropped
        client.on_message = lambda _client, _data, message: self._pass_on(
            on_message, message.topic, bytes(message.payload), bool(message.retain)
        )

    def start(self) -> None:
        self._client.connect_async(*self._address, keepalive=_KEEPALIVE_SECONDS)
        self._client.loop_start()

    def publish(self, topic: str, payload: str, retain: bool) -> None:
        # At quality 0 paho keeps nothing for later: after a reconnection, old news would be wrong.
        self._last = self._client.publish(topic, payload, retain=retain)

    def subscribe(self, topic: str) -> None:
        self._client.subscribe(topic)

    async def close(self) -> None:
        self._client.on_disconnect = None
        if self._last and self._client.is_connected():
            with suppress(RuntimeError, ValueError):  # The connection has just broken.
                await asyncio.to_thread(self._last.wait_for_publish, 1.0)
        self._client.disconnect()

    def _answered(self, _client: Client, _data: Any, _flags: Any, code: ReasonCode, _: Any) -> None:
        self._refused = code.is_failure
        problem = f"the MQTT broker at {self._address} refused us ({code}); check user and password"
        self._pass_on(self._on_state, problem if self._refused else "")

    def _failed(self, *_: Any) -> None:
        error = sys.exception()  # paho calls this while it handles the error.
        cause = getattr(error, "strerror", None) or error
        if isinstance(error, ssl.SSLCertVerificationError):
            cause = f"{error.verify_message}; check its name, or give its authority with --mqtt-ca"
        self._pass_on(self._on_state, f"cannot reach the MQTT broker at {self._address}: {cause}")

    def _dropped(self, *_: Any) -> None:
        if not self._refused:
            problem = f"the MQTT broker at {self._address} has stopped answering"
            self._pass_on(self._on_state, f"{problem}; if that lasts, check mqtt:// or mqtts://")

    def _pass_on[*Given](self, callback: Callable[[*Given], None], *given: *Given) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(callback, *given)


def _tls(authority: str | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=authority)
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise UsageError(f"cannot use {authority} for --mqtt-ca: {cause}") from None
    # Home-made authorities mostly lack the extensions that this asks for.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
