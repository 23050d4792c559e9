"""The model file: one .npz without pickles, checked in full before a kernel sees it."""

import dataclasses
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from dlsm_live.bundled import bundled_folder
from dlsm_live.engine.model import BANDS, Liquids, Model, Readouts, Spec
from dlsm_live.errors import DlsmError
from dlsm_live.labels import RESERVED

FORMAT_VERSION = 1
BUNDLED = ("default", "paper")
LARGEST_BYTES = 256 * 2**20
_BLOCK = 16

# Type and shape of each array. Axes with the same name must have the same length.
_ARRAYS: dict[str, tuple[type, tuple[str, ...]]] = {
    "refractory_ticks": (np.int64, ()),
    "leak": (np.float32, ("liquids", "neurons")),
    "bias": (np.float32, ("liquids", "neurons")),
    "tap_channel": (np.int32, ("taps",)),
    "tap_neuron": (np.int32, ("taps",)),
    "tap_weights": (np.float32, ("taps", "block")),
    "synapse_from": (np.int32, ("synapses",)),
    "synapse_to": (np.int32, ("synapses",)),
    "synapse_weights": (np.float32, ("synapses",)),
    "inputs": (np.int32, ("liquids", "inputs")),
    "centre": (np.float32, ("liquids", "inputs")),
    "scale": (np.float32, ("liquids", "inputs")),
    "hidden_weights": (np.int8, ("liquids", "inputs", "hidden")),
    "hidden_bias": (np.float32, ("liquids", "hidden")),
    "output_weights": (np.float32, ("liquids", "hidden", "classes")),
    "output_bias": (np.float32, ("liquids", "classes")),
}


def save_model(model: Model, path: Path) -> None:
    """Replaces `path` in one step, so that it is always a whole model."""
    arrays = {
        "format_version": FORMAT_VERSION,
        "spec": np.frombuffer(msgspec.json.encode(model.spec), np.uint8),
        **vars(model.liquids),
        **vars(model.readouts),
    }
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise DlsmError(f"cannot write the model {path}: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)


def load_model(name: str | Path) -> Model:
    """A bundled model by its name, or any model by its path."""
    path = bundled_folder("models") / f"{name}.npz" if name in BUNDLED else Path(name)
    try:
        file = path.open("rb")
    except OSError as error:
        raise DlsmError(
            f"cannot open the model {path}: {error.strerror}; "
            f"give the path of a model file, or one of: {', '.join(BUNDLED)}"
        ) from error
    try:
        with file, np.lib.npyio.NpzFile(file) as archive:
            return _read(archive, str(name))
    except DlsmError:
        raise
    except Exception as error:  # damaged bytes make zipfile, zlib and numpy raise almost anything
        cause = "not an .npz archive" if isinstance(error, zipfile.BadZipFile) else error.args[:1]
        raise DlsmError(
            f"{path} is damaged or is not a dlsm-live model ({cause}); copy or train it again"
        ) from error


def _read(archive: Any, name: str) -> Model:
    spec = msgspec.json.decode(archive["spec"].tobytes(), type=Spec)
    arrays = {key: archive[key] for key in _ARRAYS}
    arrays |= {"units": str(archive["units"]), "refractory_ticks": int(arrays["refractory_ticks"])}
    liquids, readouts = (
        part(**{field.name: arrays[field.name] for field in dataclasses.fields(part)})
        for part in (Liquids, Readouts)
    )
    return Model(spec, liquids, readouts, name)
