"""The MQTT topics, and their description for Home Assistant's discovery.

Only a class's state has three levels, so no name can collide with another topic.
"""

import hashlib
import json
from importlib.metadata import version

from dlsm_live.hub.names import for_mqtt

ROOT = "dlsm-live"
HOME_ASSISTANT_STATUS = "homeassistant/status"
_ORIGIN = {"name": "dlsm-live", "sw_version": version("dlsm-live")}


def digest(name: str) -> str:
    """For where only letters and digits may stand."""
    return hashlib.blake2b(name.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def hub_availability(hub: str) -> str:
    return f"{ROOT}/hub/{hub}/availability"


class Topics:
    """Those of one source."""

    def __init__(self, source: str, hub: str) -> None:
        self._source, self._hub = source, hub
        self._node = f"dlsm_live_{digest(source)}"
        self.stem = f"{ROOT}/{for_mqtt(source)}"
        self.availability = f"{self.stem}/info/availability"
        self.level = f"{self.stem}/info/level"
        self.event = f"{self.stem}/info/event"

    def state(self, label: str) -> str:
        return f"{self.stem}/{for_mqtt(label)}"

    def class_sensor(self, label: str) -> tuple[str, str]:
        """A discovery topic and its payload."""
        return self._entity(
            "binary_sensor",
            digest(label),
            name=label,
            state_topic=self.state(label),
            device_class="sound",
        )

    def level_sensor(self) -> tuple[str, str]:
        return self._entity(
            "sensor",
            "level",
            name="Level",
            state_topic=self.level,
            unit_of_measurement="dBFS",
            state_class="measurement",
            icon="mdi:microphone",
        )

    def _entity(self, platform: str, key: str, **fields: str) -> tuple[str, str]:
        config = {
            **fields,
            "unique_id": f"{self._node}_{key}",
            "availability": [{"topic": hub_availability(self._hub)}, {"topic": self.availability}],
            "availability_mode": "all",
            "device": {"identifiers": [self._node], "name": self._source, "model": "dlsm-live"},
            "origin": _ORIGIN,
        }
        return f"homeassistant/{platform}/{self._node}/{key}/config", json.dumps(config)
