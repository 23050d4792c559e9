"""What is playing, as OSC over UDP."""

import asyncio
import random
import socket
import struct
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pythonosc.osc_message_builder import build_msg

from dlsm_live.hub.names import for_osc
from dlsm_live.hub.settings import Address
from dlsm_live.hub.source import Output, Source

REPEAT_SECONDS = 1.0
_FAREWELLS = 3  # UDP loses packets, and nothing follows the last.
_LOOK_UP_SECONDS = 60.0
_FLOAT = struct.Struct(">f")


class _Packets(NamedTuple):
    """One class's, built once: building takes longer than sending."""

    off: bytes
    on: bytes
    presence: bytes  # Without its float.


@dataclass
class _Sent:
    labels: list[str] = field(default_factory=list)
    packets: dict[str, _Packets] = field(default_factory=dict)
    playing: set[str] = field(default_factory=set)
    has_input: bool = False


class Osc(Output):
    name = "OSC"

    def __init__(self, address: Address) -> None:
        self._address = address
        self._sent: dict[Source, _Sent] = {}
        self._target: tuple[socket.socket, Any] | None = None
        self._loop = asyncio.get_running_loop()

    def changed(self, source: Source) -> None:
        if source not in self._sent:
            self._sent[source] = _Sent()
            # Sources that came together repeat apart, so that no burst delays an event.
            self._loop.call_later(random.uniform(0, REPEAT_SECONDS), self._repeat, source)
        sent = self._sent[source]
        if sent.labels != source.labels:
            gone = [each for label, each in sent.packets.items() if label not in source.labels]
            self._send(_zeros(gone) * _FAREWELLS)
            sent.labels = source.labels
            sent.packets = {label: _packets(source.name, label) for label in source.labels}
        switched = (sent.playing ^ source.playing.keys()) & sent.packets.keys()
        self._send(sent.packets[label][label in source.playing] for label in switched)
        if sent.has_input and not source.has_input:
            self._send(_zeros(sent.packets.values()))
        sent.playing, sent.has_input = set(source.playing), source.has_input

    def heard(self, source: Source) -> None:
        self._send(
            packets.presence + _FLOAT.pack(min(max(source.presence.get(label, 0.0), 0.0), 1.0))
            for label, packets in self._sent[source].packets.items()
        )

    async def run(self) -> None:
        """A name may have no address yet when the machine boots, and another one later."""
        while True:
            try:
                found = await self._loop.getaddrinfo(*self._address, type=socket.SOCK_DGRAM)
                family, *_, target = min(found)  # IPv4 first: few receivers listen on IPv6.
                self._aim(family, target)
            except OSError as error:
                self.report(f"cannot find {self._address.host} for OSC: {error.strerror}")
            await asyncio.sleep(_LOOK_UP_SECONDS if self._target else REPEAT_SECONDS)

    async def close(self) -> None:
        for _ in range(_FAREWELLS):
            for sent in self._sent.values():
                self._send(_zeros(sent.packets.values()))
            await asyncio.sleep(0.02)
        self._shut()

    def _aim(self, family: int, target: Any) -> None:
        link = socket.socket(family, socket.SOCK_DGRAM)
        link.setblocking(False)
        link.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        self._shut()
        self._target = link, target

    def _shut(self) -> None:
        if self._target:
            self._target[0].close()
        self._target = None

    def _repeat(self, source: Source) -> None:
        self._loop.call_later(REPEAT_SECONDS, self._repeat, source)
        packets = self._sent[source].packets
        if source.has_input:
            self._send(each[label in source.playing] for label, each in packets.items())
        else:
            self._send(_zeros(packets.values()))

    def _send(self, packets: Iterable[bytes]) -> None:
        if not self._target:
            return
        link, target = self._target
        try:
            for packet in packets:
                link.sendto(packet, target)
                if self.problem:
                    self.report("")
        except OSError as error:
            self.report(f"cannot send OSC to {self._address}: {error.strerror}")


def _packets(source: str, label: str) -> _Packets:
    stem = f"/dlsm/{for_osc(source)}/{for_osc(label)}"
    off, on = (build_msg(f"{stem}/on", [value]).dgram for value in (0, 1))
    return _Packets(off, on, build_msg(f"{stem}/presence", [0.0]).dgram[: -_FLOAT.size])


def _zeros(classes: Iterable[_Packets]) -> list[bytes]:
    return [packet for each in classes for packet in (each.off, each.presence + _FLOAT.pack(0))]
