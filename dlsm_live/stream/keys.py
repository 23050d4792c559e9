"""CURVE key files, in ZeroMQ's certificate format: NAME.key and NAME.key_secret."""

import logging
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import zmq

from dlsm_live.errors import DlsmError, UsageError
from dlsm_live.small_files import read_small_text

PUBLIC_SUFFIX = ".key"
SECRET_SUFFIX = ".key_secret"
_KEY_LINE = r"""^[ \t]*%s-key\s*=\s*["']([0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%%$#]{40})["']"""

_log = logging.getLogger("dlsm_live")


class KeyPair(NamedTuple):
    """Both keys as 40 characters of Z85, as ZeroMQ's socket options take them."""

    public: bytes
    secret: bytes


def new_key_pair() -> KeyPair:
    return KeyPair(*zmq.curve_keypair())


def make_keys(name: str | Path) -> tuple[Path, Path]:
    """Write a new public and secret file, both or neither, and return their paths."""
    public_path, secret_path = Path(f"{name}{PUBLIC_SUFFIX}"), Path(f"{name}{SECRET_SUFFIX}")
    for path in (public_path, secret_path):
        if os.path.lexists(path):
            raise DlsmError(f"{path} exists: choose another name, or remove the old keys first")
    keys = new_key_pair()
    public = f'curve\n    public-key = "{keys.public.decode()}"\n'
    secret = f'{public}    secret-key = "{keys.secret.decode()}"\n'
    files = (
        (secret_path, f"# A secret CURVE key: keep it to yourself.\n{secret}", 0o600),
        (public_path, f"# A public CURVE key: give it to the other side.\n{public}", 0o644),
    )
    try:
        secret_path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as undo:
            for path, text, mode in files:
                descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
                undo.callback(path.unlink)
                with os.fdopen(descriptor, "w") as file:
                    file.write(text)
                    file.flush()
                    os.fsync(descriptor)  # Some file systems admit only now that they are full.
            undo.pop_all()
    except OSError as error:
        raise DlsmError(f"cannot write {error.filename or path}: {error.strerror}") from None
    return public_path, secret_path


def by_endpoint(files: Sequence[str], endpoints: Sequence[str]) -> dict[str, str] | None:
    """The files given with --server-key: one for all endpoints, or one for each."""
    if len(files) == 1:
        return dict.fromkeys(endpoints, files[0])
    if files and len(files) != len(endpoints):
        raise UsageError("give --server-key once, or once for each endpoint in the same order")
    return dict(zip(endpoints, files, strict=False)) or None


def read_public_key(path: str | Path) -> bytes:
    return _read_key(path, "public", PUBLIC_SUFFIX)


def read_secret_key(path: str | Path) -> KeyPair:
    secret = _read_key(path, "secret", SECRET_SUFFIX)
    return KeyPair(zmq.curve_public(secret), secret)


def read_allowed_clients(paths: str | Path | Iterable[str | Path]) -> frozenset[bytes]:
    """The public keys in some files, and in the `*.key` files of some folders."""
    keys: set[bytes] = set()
    for path in [paths] if isinstance(paths, str | Path) else paths:
        files = _key_files(Path(path))
        if not files:  # No error, or the last key could not be withdrawn by a reload.
            _log.warning("%s holds no %s file, so it lets no client in", path, PUBLIC_SUFFIX)
        keys.update(map(read_public_key, files))
    return frozenset(keys)


def read_remaining_clients(paths: Iterable[str]) -> frozenset[bytes]:
    """Like `read_allowed_clients`, but a file that is gone or unreadable merely admits nobody."""
    keys = set()
    for path in paths:
        for file in _key_files(Path(path)):
            with suppress(UsageError):
                keys.add(read_public_key(file))
    return frozenset(keys)


def _key_files(path: Path) -> list[Path]:
    return list(path.glob(f"[!.]*{PUBLIC_SUFFIX}")) if path.is_dir() else [path]


def _read_key(path: str | Path, kind: str, suffix: str) -> bytes:
    try:
        match = re.search(_KEY_LINE % kind, read_small_text(path, "replace"), re.MULTILINE)
    except OSError as error:
        raise UsageError(f"cannot read the key {path}: {error.strerror}") from None
    if match is None:
        raise UsageError(f"{path} holds no {kind} key: give a {suffix} file from `dlsm-live keys`")
    return match[1].encode()
