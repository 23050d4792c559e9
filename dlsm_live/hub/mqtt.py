"""What is playing, as retained MQTT topics that Home Assistant discovers."""

import asyncio
import json
import socket
from dataclasses import dataclass, field

from dlsm_live.hub.broker import Broker
from dlsm_live.hub.names import from_mqtt
from dlsm_live.hub.settings import Settings
from dlsm_live.hub.source import Output, Passage, Source
from dlsm_live.hub.topics import HOME_ASSISTANT_STATUS, Topics, digest, hub_availability


@dataclass
class _Device:
    source: Source
    topics: Topics
    states: dict[str, str] = field(default_factory=dict)  # The topic of each announced class.
    swept: bool = False  # Whether we have asked which classes the broker remembers.


class Mqtt(Output):
    name = "MQTT"

    def __init__(self, settings: Settings) -> None:
        # The same at each start, so that a new connection replaces a dead one.
        self._hub = digest(f"{socket.gethostname()} {settings.history_path}")
        self._availability = hub_availability(self._hub)
        self._devices: dict[str, _Device] = {}
        self._retained: dict[str, str] = {}  # All that the broker should hold for the sources.
        self._outbox = asyncio.Queue[tuple[str, str, bool]]()
        self._connected = False
        will = self._availability, "offline"
        self._broker = Broker(settings, f"dlsm-{self._hub}", will, self._on_state, self._on_message)

    def changed(self, source: Source) -> None:
        device = self._device(source)
        topics = device.topics
        if list(device.states) != source.labels:
            for label in device.states.keys() - source.labels:
                self._withdraw(topics, label)
            for label in source.labels:
                self._retain(*topics.class_sensor(label))
            device.states = {label: topics.state(label) for label in source.labels}
        for label, topic in device.states.items():
            self._retain(topic, "ON" if label in source.playing else "OFF")
        if source.level_db is not None:
            self._retain(topics.level, str(round(source.level_db)))
        self._retain(topics.availability, "online" if source.has_input else "offline")
        self._sweep(device)

    def started(self, source: Source, label: str) -> None:
        start = source.playing[label].time
        self._announce(self._device(source), label=label, state="start", start=start, duration=0.0)

    def ended(self, passage: Passage) -> None:
        if device := self._devices.get(passage.source):
            self._announce(
                device,
                label=passage.label,
                state="end",
                start=passage.start,
                duration=passage.duration,
                clip=passage.clip,
            )

    async def run(self) -> None:
        self._broker.start()
        while True:
            self._broker.publish(*await self._outbox.get())
            await asyncio.sleep(0)  # Thousands may be waiting, and the lights come first.

    async def close(self) -> None:
        self._post(self._availability, "offline")
        while not self._outbox.empty():
            self._broker.publish(*self._outbox.get_nowait())
        await self._broker.close()

    def _device(self, source: Source) -> _Device:
        if source.name not in self._devices:
            topics = Topics(source.name, self._hub)
            self._devices[source.name] = _Device(source, topics)
            self._retain(*topics.level_sensor())
        return self._devices[source.name]

    def _announce(self, device: _Device, **event: object) -> None:
        payload = json.dumps({"source": device.source.name} | event)
        self._post(device.topics.event, payload, retain=False)

    def _retain(self, topic: str, payload: str) -> None:
        if self._retained.get(topic) != payload:
            self._retained[topic] = payload
            self._post(topic, payload)

    def _withdraw(self, topics: Topics, label: str) -> None:
        state, (config, _) = topics.state(label), topics.class_sensor(label)
        self._post(state, "OFF", retain=False)  # For subscribers that ignore an empty payload.
        for topic in (config, state):
            self._retained.pop(topic, None)
            self._post(topic, "")

    def _post(self, topic: str, payload: str, retain: bool = True) -> None:
        if self._connected:
            self._outbox.put_nowait((topic, payload, retain))

    def _sweep(self, device: _Device) -> None:
        """The model may have changed while we, or the broker, were away."""
        if self._connected and device.source.status and not device.swept:
            device.swept = True
            self._broker.subscribe(f"{device.topics.stem}/+")

    def _on_state(self, problem: str) -> None:
        self.report(problem)
        self._connected = not problem
        self._broker.subscribe(HOME_ASSISTANT_STATUS)
        while not self._outbox.empty():
            self._outbox.get_nowait()
        self._send_all()
        for device in self._devices.values():
            device.swept = False
            self._sweep(device)

    def _on_message(self, topic: str, payload: bytes, retained: bool) -> None:
        if topic == HOME_ASSISTANT_STATUS:
            if payload == b"online" and not retained:
                self._send_all()
        elif retained and topic not in self._retained:
            _, source, label = map(from_mqtt, topic.split("/"))
            topics = self._devices[source].topics
            if topics.state(label) == topic:
                self._withdraw(topics, label)

    def _send_all(self) -> None:
        for topic, payload in self._retained.items():
            self._post(topic, payload)
        self._post(self._availability, "online")
