"""The model file: one .npz without pickles."""

import contextlib
import os
import secrets
import stat
import zipfile
from pathlib import Path

import numpy as np

from dlsm_live.errors import DlsmError, UsageError
from dlsm_live.model.arrays import from_arrays, to_arrays
from dlsm_live.model.bundled import BUNDLED, bundled_folder
from dlsm_live.model.format_1 import from_format_1
from dlsm_live.model.parts import Model

FORMAT_VERSION = 2
LARGEST_BYTES = 256 * 2**20


def check_destination(path: Path) -> None:
    """Fails before long work if saving would fail, or would replace what is not a model."""
    if str(path) in BUNDLED:
        raise UsageError(f"{path} names a bundled model; write {path}.npz, or another name")
    target = path.resolve()
    if target.is_dir() or not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        raise UsageError(f"cannot write {path}: name a file in a folder that you can write to")
    if target.exists() and not (target.is_file() and not target.stat().st_size):
        try:
            load_model(target)
        except DlsmError:
            raise UsageError(
                f"{path} exists and is not a model that this release can read; "
                "delete it, or choose another name"
            ) from None


def save_model(path: Path, model: Model) -> None:
    """Replaces `path` in one step, so that it is always a whole model, and as private as before."""
    check_destination(path)
    target = path.resolve()  # keeps a link to the model a link
    partial = target.with_name(f".dlsm-live.{secrets.token_hex(4)}.partial")
    try:
        old = target.stat() if target.exists() else None
        descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else 0o666)
        with os.fdopen(descriptor, "wb") as file:
            np.savez_compressed(file, format_version=FORMAT_VERSION, **to_arrays(model))
            file.flush()
            if old:
                _copy_access(old, descriptor)
            os.fsync(descriptor)
        partial.replace(target)
    except OSError as error:
        raise DlsmError(f"cannot write the model {path}: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)


def _copy_access(old: os.stat_result, descriptor: int) -> None:
    for owner in (old.st_uid, -1):  # only root can give a file away
        with contextlib.suppress(PermissionError):
            os.fchown(descriptor, owner, old.st_gid)
    same_group = os.fstat(descriptor).st_gid == old.st_gid
    os.fchmod(descriptor, stat.S_IMODE(old.st_mode) & ~(0 if same_group else stat.S_IRWXG))


def load_model(name: str | Path = "default") -> Model:
    """A bundled model by its name, or any model by its path.

    >>> load_model("paper").labels
    ('bass', 'flute')
    """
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
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > LARGEST_BYTES:
                raise ValueError(f"it unpacks to over {LARGEST_BYTES >> 20} MB")
            if "format_version" not in archive:
                raise ValueError("it has no format version")
            if (version := int(archive["format_version"])) > FORMAT_VERSION:
                raise DlsmError(
                    f"{path} is in model format {version}, and this dlsm-live reads up to "
                    f"{FORMAT_VERSION}; upgrade dlsm-live"
                )
            arrays = dict(archive)
        return from_arrays(from_format_1(arrays) if version == 1 else arrays, str(name))
    except DlsmError:
        raise
    except Exception as error:  # damaged bytes make zipfile, zlib and numpy raise almost anything
        cause = "not a whole .npz archive" if isinstance(error, zipfile.BadZipFile) else error
        raise DlsmError(
            f"{path} is damaged or is not a dlsm-live model ({cause}); copy or train it again"
        ) from error
