"""Every input: PortAudio's devices, and the sound server's own sources."""

import functools
from dataclasses import replace
from typing import NamedTuple

from dlsm_live.audio.alsa import Route, route_of
from dlsm_live.audio.devices import BUSY_ADVICE, MODEL_RATE, Device, ServerSource
from dlsm_live.audio.portaudio import input_devices
from dlsm_live.audio.server import Server, ServerError, Summary

_DEFAULT_NAMES = (None, "default", "@DEFAULT_SOURCE@")


class _Listing(NamedTuple):
    summary: Summary
    sources: list[ServerSource]

    @property
    def host(self) -> str:
        return "PipeWire" if self.summary.is_pipewire else "PulseAudio"


def list_inputs() -> list[Device]:
    """The inputs that are there now. No PortAudio stream may be open, and this can hang."""
    ask = functools.cache(_ask)
    devices = []
    for device in input_devices():
        route = route_of(device.full_name) if device.is_plug_in else None
        listing = route and ask(route.server)
        if route and listing and (listing.summary.is_pipewire or not route.is_pipewire):
            device = _resolved(device, route, listing)
        elif route and route.is_pipewire:
            device = replace(device, bare_route=route)
        devices.append(device)
    if listing := ask(None):
        for source in listing.sources:
            name, channels = source.name, len(source.positions)
            devices.append(
                Device(-1, name, listing.host, channels, MODEL_RATE, name=name, source=source)
            )
    return devices


def _ask(address: str | None) -> _Listing | None:
    try:
        with Server(address) as server:
            return _Listing(server.summary(), server.sources())
    except ServerError:
        return None


def _resolved(device: Device, route: Route, listing: _Listing) -> Device:
    """An ALSA name for a server's source, with that source or the reason why there is none."""
    follows_default = route.source in _DEFAULT_NAMES
    name = listing.summary.default_source if follows_default else route.source
    # PipeWire takes a sink's name for its monitor.
    names = (name, f"{name}.monitor")
    source = next((s for s in listing.sources if s.name in names or str(s.index) == name), None)
    if source is None and follows_default:
        return replace(device, problem=f"the sound server has no microphone; {BUSY_ADVICE}")
    if source is None:
        return replace(device, problem=f"the sound server has no source {name!r}; {BUSY_ADVICE}")
    if source.is_monitor and follows_default:
        problem = (
            "the default input is no microphone but what the speakers play; plug one in or choose "
            f"it, or to hear the speakers give --device {source.name}"
        )
        return replace(device, problem=problem)
    return replace(
        device,
        host=listing.host,
        channels=len(source.positions),
        source=source,
        follows_default=follows_default,
    )
