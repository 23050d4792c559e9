"""A model as named arrays, and back, checked in full before a kernel sees it."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from dlsm_live.model.labels import problem_with
from dlsm_live.model.parts import (
    BANDS,
    VOICE_CHANNELS,
    WHOLE_CHANNELS,
    WINDOW_SNAPSHOTS,
    Examples,
    Feed,
    Layer,
    Liquids,
    Model,
    Readouts,
    Spec,
)

_MOST_NEURONS = 1 << 16
_LARGEST_VALUE = 1e6  # no chain of such numbers overflows a float32
_LARGEST_FEED_VALUE = 1e3  # its chain is longer
_BLOCK, _STRIP = 16, 64

Arrays = Mapping[str, NDArray[Any]]
Table = Mapping[str, tuple[type, str]]


def _layer(name: str, groups: str, inputs: str, units: str) -> Table:
    return {
        f"{name}_weights": (np.int8, f"{groups} {inputs} {units}"),
        f"{name}_scale": (np.float32, f"{groups} {units}"),
        f"{name}_bias": (np.float32, f"{groups} {units}"),
    }


# Type and axes of each array. Axes with the same name must have the same length.
_MODEL: Table = {
    "refractory_ticks": (np.int64, ""),
    "overshoot_kept": (np.float32, ""),
    "leak": (np.float32, "liquids neurons"),
    "bias": (np.float32, "liquids neurons"),
    "tap_channel": (np.int32, "taps"),
    "tap_neuron": (np.int32, "taps"),
    "tap_weights": (np.float32, "taps block"),
    "synapse_from": (np.int32, "synapses"),
    "synapse_to": (np.int32, "synapses"),
    "synapse_weights": (np.float32, "synapses"),
    "inputs": (np.int32, "liquids inputs"),
    "centre": (np.float32, "liquids inputs"),
    "gain": (np.float32, "liquids inputs"),
    **_layer("hidden", "liquids", "inputs", "hidden"),
    **_layer("context", "liquids", "pooled", "context"),
    "output_weights": (np.float32, "liquids last outputs"),
    "output_bias": (np.float32, "liquids outputs"),
}
_FEED: Table = {
    **_layer("feed_voice_in", "one", "voice_channels", "voice_hidden"),
    **_layer("feed_voice_out", "one", "voice_hidden", "voice_units"),
    **_layer("feed_whole", "one", "whole_channels", "whole_units"),
    **_layer("feed_drive", "liquids", "code", "neurons"),
    **_layer("feed_slow", "liquids", "neurons", "neurons"),
    "feed_slow_fade": (np.float32, "liquids neurons"),
}
_MEMORY: Table = {
    "memory_states": (np.int8, "snapshots width"),
    "memory_windows": (np.int32, "windows slots"),
    "memory_targets": (np.int32, "windows spans"),
    "memory_weights": (np.float32, "windows"),
    "memory_background": (np.bool_, "windows"),
    "memory_present": (np.int8, "windows spans classes"),
}


def to_arrays(model: Model) -> dict[str, Any]:
    arrays = {"spec": np.frombuffer(msgspec.json.encode(model.spec), np.uint8)}

    def add(name: str, part: Any) -> None:
        if isinstance(part, Layer | Feed | Examples):
            for field, inner in part._asdict().items():
                add(f"{name}_{field}", inner)
        elif part is not None:
            arrays[name] = np.asarray(part, np.float32 if isinstance(part, float) else None)

    optional = {"feed": model.feed, "memory": model.memory}
    for name, part in (vars(model.liquids) | vars(model.readouts) | optional).items():
        add(name, part)
    return arrays


def _require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(what)


def _check(arrays: Arrays, table: Table, sizes: dict[str, int], largest: float) -> None:
    """The lengths of the table's axes are added to `sizes`."""
    for name, (kind, axes) in table.items():
        _require(name in arrays, f"it has no {name}")
        values = arrays[name]
        _require(values.dtype == kind and values.ndim == len(axes.split()), f"bad type of {name}")
        for axis, length in zip(axes.split(), values.shape, strict=True):
            _require(sizes.setdefault(axis, length) == length, f"bad shape of {name}")
        _require(kind != np.float32 or np.all(abs(values) <= largest), f"bad {name}")


def _require_within(arrays: Arrays, **ranges: tuple[float, float]) -> None:
    for name, (low, high) in ranges.items():
        _require(np.all((low <= arrays[name]) & (arrays[name] <= high)), f"{name} is out of range")


def _read_layer(arrays: Arrays, name: str) -> Layer:
    return Layer(*(arrays[f"{name}_{field}"] for field in Layer._fields))


def from_arrays(arrays: Arrays, name: str) -> Model:
    """Raises ValueError if they are no whole model."""
    spec = msgspec.json.decode(arrays["spec"].tobytes(), type=Spec)
    _require(not (problem := problem_with(spec.labels)), problem or "")
    sizes = {"block": _BLOCK, "classes": len(spec.labels)}
    _check(arrays, _MODEL, sizes, _LARGEST_VALUE)
    units = str(arrays["units"])
    _require(units in ("sigmoid", "relu"), "unknown units")
    neurons = arrays["leak"].size
    _require(0 < neurons <= _MOST_NEURONS and not sizes["neurons"] % _BLOCK, "bad neuron count")
    _require(
        sizes["inputs"]
        and sizes["pooled"] == 3 * sizes["hidden"] > 0
        and sizes["last"] == (sizes["context"] or sizes["hidden"])
        and sizes["outputs"] / sizes["classes"] in ((2, 4) if sizes["context"] else (1,)),
        "its layers do not fit together",
    )
    parts: dict[str, Any] = {
        **arrays,
        "units": units,
        "refractory_ticks": int(arrays["refractory_ticks"]),
        "overshoot_kept": float(arrays["overshoot_kept"]),
        "hidden": _read_layer(arrays, "hidden"),
        "context": _read_layer(arrays, "context"),
    }
    liquids, readouts = (
        {field.name: parts[field.name] for field in dataclasses.fields(part)}
        for part in (Liquids, Readouts)
    )
    feed = _read_feed(arrays, sizes) if spec.front_end.voices else None
    model = Model(spec, Liquids(**liquids), Readouts(**readouts), name, feed)
    _require_within(
        arrays,
        refractory_ticks=(0, 1000),
        overshoot_kept=(0, 1),
        leak=(0, 1),
        tap_channel=(0, spec.front_end.quick_channels - _BLOCK),
        tap_neuron=(0, neurons - _BLOCK),
        synapse_from=(0, neurons - 1),
        synapse_to=(0, neurons - 1),
        inputs=(0, model.layout.size - 1),
    )
    taps = arrays["tap_channel"]
    _require(np.all((taps >= BANDS) | (taps <= BANDS - _BLOCK)), "a tap spans two kinds of channel")
    if "memory_states" not in arrays:
        return model
    return dataclasses.replace(model, memory=_read_memory(arrays, sizes, model))


def _read_feed(arrays: Arrays, sizes: dict[str, int]) -> Feed:
    sizes |= {"one": 1, "voice_channels": VOICE_CHANNELS, "whole_channels": WHOLE_CHANNELS}
    _check(arrays, _FEED, sizes, _LARGEST_FEED_VALUE)
    widths = (sizes[axis] for axis in ("voice_hidden", "voice_units", "whole_units", "neurons"))
    _require(
        all(width and not width % _STRIP for width in widths)
        and sizes["code"] == sizes["voice_units"] + sizes["whole_units"],
        "its feed does not fit together",
    )
    _require_within(arrays, feed_slow_fade=(0, 0.999))
    layers = {field: _read_layer(arrays, f"feed_{field}") for field in Feed._fields[:-1]}
    return Feed(**layers, slow_fade=arrays["feed_slow_fade"])


def _read_memory(arrays: Arrays, sizes: dict[str, int], model: Model) -> Examples:
    sizes |= {"width": model.layout.activations, "slots": WINDOW_SNAPSHOTS, "spans": 2}
    _check(arrays, _MEMORY, sizes, _LARGEST_VALUE)
    _require_within(
        arrays,
        memory_windows=(-1, sizes["snapshots"] - 1),
        memory_targets=(-1, len(model.labels) - 1),
        memory_weights=(0, _LARGEST_VALUE),
        memory_present=(-1, 1),
    )
    _require(np.all(arrays["memory_windows"][:, -1] >= 0), "a remembered window ends in silence")
    return Examples(*(arrays[name] for name in _MEMORY))
