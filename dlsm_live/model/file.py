"""The model file: one .npz without pickles, checked in full before a kernel sees it."""

import dataclasses
import os
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from dlsm_live.errors import DlsmError, UsageError
from dlsm_live.model.bundled import BUNDLED, bundled_folder
from dlsm_live.model.labels import problem_with
from dlsm_live.model.parts import (
    BANDS,
    WINDOW_SNAPSHOTS,
    Examples,
    Layer,
    Liquids,
    Model,
    Readouts,
    Spec,
)

FORMAT_VERSION = 1
LARGEST_BYTES = 256 * 2**20
_MOST_NEURONS = 1 << 16
_LARGEST_VALUE = 1e6  # no chain of such numbers overflows a float32
_BLOCK = 16

Arrays = Mapping[str, NDArray[Any]]
Table = Mapping[str, tuple[type, str]]

# Type and axes of each array. Axes with the same name must have the same length.
_MODEL: Table = {
    "refractory_ticks": (np.int64, ""),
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
    "hidden_weights": (np.int8, "liquids inputs hidden"),
    "hidden_scale": (np.float32, "liquids hidden"),
    "hidden_bias": (np.float32, "liquids hidden"),
    "context_weights": (np.int8, "liquids pooled context"),
    "context_scale": (np.float32, "liquids context"),
    "context_bias": (np.float32, "liquids context"),
    "output_weights": (np.float32, "liquids last outputs"),
    "output_bias": (np.float32, "liquids outputs"),
}
_MEMORY: Table = {
    "memory_states": (np.int8, "snapshots width"),
    "memory_windows": (np.int32, "windows slots"),
    "memory_targets": (np.int32, "windows heads"),
    "memory_weights": (np.float32, "windows"),
    "memory_background": (np.bool_, "windows"),
}


def check_destination(path: Path) -> None:
    """Fails before long work if saving would fail, or would replace what is not a model."""
    if str(path) in BUNDLED:
        raise UsageError(f"{path} names a bundled model; write {path}.npz, or another name")
    target = path.resolve()
    if target.is_dir() or not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        raise UsageError(f"cannot write {path}: name a file in a folder that you can write to")
    if target.exists() and not (target.is_file() and not target.stat().st_size):
        try:
            _open(target, lambda archive: None)
        except DlsmError:
            raise UsageError(
                f"{path} exists and is not a model; delete it, or choose another name"
            ) from None


def save_model(path: Path, model: Model, memory: Examples | None = None) -> None:
    """Replaces `path` in one step, so that it is always a whole model."""
    arrays: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "spec": np.frombuffer(msgspec.json.encode(model.spec), np.uint8),
    }
    parts = vars(model.liquids) | vars(model.readouts) | ({"memory": memory} if memory else {})
    for name, part in parts.items():
        if isinstance(part, Layer | Examples):
            arrays |= {f"{name}_{field}": values for field, values in part._asdict().items()}
        else:
            arrays[name] = part
    target = path.resolve()  # keeps a link to the model a link
    partial = target.with_name(f".dlsm-live.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            np.savez_compressed(file, **arrays)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise DlsmError(f"cannot write the model {path}: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)


def load_model(name: str | Path) -> Model:
    """A bundled model by its name, or any model by its path."""
    return _open(name, lambda archive: _read_model(archive, str(name)))


def load_memory(name: str | Path) -> Examples | None:
    """The examples that a model keeps of its training, if any."""
    return _open(name, _read_memory)


class _Invalid(Exception):
    pass


def _require(condition: Any, what: str) -> None:
    if not condition:
        raise _Invalid(what)


def _open[Result](name: str | Path, read: Callable[[Arrays], Result]) -> Result:
    path = bundled_folder("models") / f"{name}.npz" if name in BUNDLED else Path(name)
    remedy = f"give the path of a model file, or one of: {', '.join(BUNDLED)}"
    try:
        if path.exists() and not path.is_file():
            raise DlsmError(f"the model {path} is not a file; {remedy}")
        file = path.open("rb")
    except OSError as error:
        raise DlsmError(f"cannot open the model {path}: {error.strerror}; {remedy}") from error
    try:
        with file, np.lib.npyio.NpzFile(file) as archive:
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            _require(size <= LARGEST_BYTES, f"it unpacks to over {LARGEST_BYTES >> 20} MB")
            _require("format_version" in archive, "it has no format version")
            if (version := int(archive["format_version"])) != FORMAT_VERSION:
                raise DlsmError(
                    f"{path} is in model format {version}, and this dlsm-live reads "
                    f"{FORMAT_VERSION}; upgrade dlsm-live"
                )
            return read(archive)
    except DlsmError:
        raise
    except Exception as error:  # damaged bytes make zipfile, zlib and numpy raise almost anything
        cause = "not a whole .npz archive" if isinstance(error, zipfile.BadZipFile) else error
        raise DlsmError(
            f"{path} is damaged or is not a dlsm-live model ({cause}); copy or train it again"
        ) from error


def _checked(archive: Arrays, table: Table, sizes: dict[str, int]) -> dict[str, Any]:
    """The table's arrays. The lengths of their axes are added to `sizes`."""
    arrays = {}
    for name, (kind, axes) in table.items():
        _require(name in archive, f"it has no {name}")
        values = arrays[name] = archive[name]
        _require(values.dtype == kind and values.ndim == len(axes.split()), f"bad type of {name}")
        for axis, length in zip(axes.split(), values.shape, strict=True):
            _require(sizes.setdefault(axis, length) == length, f"bad shape of {name}")
        _require(kind != np.float32 or np.all(abs(values) <= _LARGEST_VALUE), f"bad {name}")
    return arrays


def _require_within(arrays: Arrays, **ranges: tuple[float, float]) -> None:
    for name, (low, high) in ranges.items():
        _require(np.all((low <= arrays[name]) & (arrays[name] <= high)), f"{name} is out of range")


def _read_model(archive: Arrays, name: str) -> Model:
    spec = msgspec.json.decode(archive["spec"].tobytes(), type=Spec)
    _require(not (problem := problem_with(spec.labels)), problem or "")
    sizes = {"block": _BLOCK}
    arrays = _checked(archive, _MODEL, sizes)
    units = str(archive["units"])
    _require(units in ("sigmoid", "relu"), "unknown units")
    neurons, channels = arrays["leak"].size, spec.front_end.channels
    _require(0 < neurons <= _MOST_NEURONS and not sizes["neurons"] % _BLOCK, "bad neuron count")
    _require(
        sizes["inputs"]
        and sizes["pooled"] == 3 * sizes["hidden"] > 0
        and sizes["last"] == (sizes["context"] or sizes["hidden"])
        and sizes["outputs"] == len(spec.labels) * (2 if sizes["context"] else 1),
        "its layers do not fit together",
    )
    _require_within(
        arrays,
        refractory_ticks=(0, 1000),
        leak=(0, 1),
        tap_channel=(0, spec.front_end.quick_channels - _BLOCK),
        tap_neuron=(0, neurons - _BLOCK),
        synapse_from=(0, neurons - 1),
        synapse_to=(0, neurons - 1),
        inputs=(0, channels + 2 * neurons - 1),
    )
    taps = arrays["tap_channel"]
    _require(np.all((taps >= BANDS) | (taps <= BANDS - _BLOCK)), "a tap spans two kinds of channel")

    arrays |= {"units": units, "refractory_ticks": int(arrays["refractory_ticks"])}
    for layer in ("hidden", "context"):
        arrays[layer] = Layer(*(arrays[f"{layer}_{field}"] for field in Layer._fields))
    liquids, readouts = (
        {field.name: arrays[field.name] for field in dataclasses.fields(part)}
        for part in (Liquids, Readouts)
    )
    return Model(spec, Liquids(**liquids), Readouts(**readouts), name)


def _read_memory(archive: Arrays) -> Examples | None:
    if "memory_states" not in archive:
        return None
    model = _read_model(archive, "")
    sizes = {"width": model.layout.activations, "slots": WINDOW_SNAPSHOTS, "heads": 2}
    arrays = _checked(archive, _MEMORY, sizes)
    _require_within(
        arrays,
        memory_windows=(-1, sizes["snapshots"] - 1),
        memory_targets=(-1, len(model.labels) - 1),
        memory_weights=(0, _LARGEST_VALUE),
    )
    _require(np.all(arrays["memory_windows"][:, -1] >= 0), "a remembered window ends in silence")
    return Examples(*arrays.values())
