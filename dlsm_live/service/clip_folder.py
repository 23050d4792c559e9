"""The folder of clips: private WAV files within a total size. It deletes only its own."""

import errno
import fcntl
import hashlib
import os
import re
import struct
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from dlsm_live.errors import UsageError
from dlsm_live.model.parts import RATE
from dlsm_live.stream.messages import Event

_HEADER = struct.Struct("<4sI4s 4sIHHIIHH 4sI4s4sI32s 4sI")
_CLIP_NAME = re.compile(r"\d{8}T\d{6}Z-[\w-]+\.wav")
_UNFINISHED_NAME = re.compile(rf"\.({_CLIP_NAME.pattern})\.(\w+)\.part")
_FULL = (errno.ENOSPC, errno.EDQUOT)


def clip_name(start: Event) -> str:
    """Names sort by time, and are safe in a path, a URL or a shell whatever the label is."""
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(start.time))
    label, event = (re.sub(r"[^A-Za-z0-9-]+", "_", part)[:40] for part in (start.label, start.id))
    return f"{stamp}-{label}-{event}.wav"


class ClipFolder:
    """Once made, it belongs to the thread that writes.

    A clip holds a seal of its own name and its daemon's. So a copy under another name, a user's
    file under this one, and the clips of another daemon are all left alone.
    """

    def __init__(self, path: str, owner: str, max_bytes: int) -> None:
        self.path, self._owner, self._max_bytes = Path(path), owner, max_bytes
        self._sizes: dict[str, int] = {}  # Of our finished clips, oldest first.
        self._foreign: set[str] = set()
        self._used = 0
        self._unfinished: dict[str, BinaryIO] = {}
        try:
            self._make()
            if not os.access(self.path, os.W_OK | os.X_OK):
                raise OSError(errno.EACCES, "it is not writable")
        except OSError as error:
            if error.errno not in _FULL:  # A full disk is no reason not to listen.
                raise UsageError(
                    f"cannot keep clips in {path} ({error.strerror}); choose another folder "
                    "(for the system service, /var/lib/dlsm-live/clips)"
                ) from None

    def tidy(self) -> None:
        """Catch up with what was added, deleted or left unfinished, and keep to the limit."""
        self._make()
        names = {entry.name for entry in os.scandir(self.path)}
        self._foreign &= names
        for name in self._sizes.keys() - names:
            self._used -= self._sizes.pop(name)
        for name in sorted(names - self._sizes.keys() - self._foreign):
            if size := self._size_if_ours(name):
                self._sizes[name] = size
                self._used += size
            elif not self._remove_if_abandoned(name):
                self._foreign.add(name)
        self._make_room(0)

    def begin(self, name: str) -> None:
        self.tidy()
        file = self._unfinished[name] = open(self._part(name), "xb", opener=_private)  # noqa: SIM115
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(self._header(name, 0))

    def append(self, name: str, data: bytes) -> bool:
        """False, and nothing is written, if even deleting every old clip makes too little room."""
        file = self._unfinished[name]
        if not self._make_room(len(data)):
            if file.tell() == _HEADER.size:
                raise OSError(errno.ENOSPC, "the clips being written take up all of max_clips_mb")
            return False
        file.write(data)
        file.flush()
        return True

    def finish(self, name: str) -> None:
        file = self._unfinished[name]
        size = file.tell()
        file.seek(0)
        file.write(self._header(name, size - _HEADER.size))
        file.flush()
        self._part(name).rename(self.path / name)
        self._sizes[name] = size
        self._used += size
        with self._unfinished.pop(name):
            os.fsync(file)

    def abandon(self, name: str) -> None:
        if file := self._unfinished.pop(name, None):
            with suppress(OSError), file:
                self._part(name).unlink()

    def _make(self) -> None:
        self.path.mkdir(0o700, parents=True, exist_ok=True)

    def _make_room(self, wanted: int) -> bool:
        room = self._max_bytes - wanted - sum(file.tell() for file in self._unfinished.values())
        while self._used > room >= 0:
            oldest = next(iter(self._sizes))
            if self._size_if_ours(oldest):
                (self.path / oldest).unlink(missing_ok=True)
            self._used -= self._sizes.pop(oldest)
        return room >= 0

    def _size_if_ours(self, name: str) -> int:
        path = self.path / name
        if _CLIP_NAME.fullmatch(name) and path.is_file(follow_symlinks=False):
            with suppress(OSError), path.open("rb") as file:
                if self._seal(name) in file.read(_HEADER.size):
                    return os.fstat(file.fileno()).st_size
        return 0

    def _remove_if_abandoned(self, name: str) -> bool:
        """A daemon that was killed leaves an unfinished clip, and no lock on it."""
        match, path = _UNFINISHED_NAME.fullmatch(name), self.path / name
        if match and path == self._part(match[1]) and path.is_file():
            with suppress(OSError), path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path.unlink()
                return True
        return False

    def _part(self, name: str) -> Path:
        return self.path / f".{name}.{self._seal(name)[-8:].decode()}.part"

    def _seal(self, name: str) -> bytes:
        signed = f"{self._owner}/{name}".encode(errors="replace")
        return b"dlsm-live clip " + hashlib.blake2b(signed, digest_size=8).hexdigest().encode()

    def _header(self, name: str, data_bytes: int) -> bytes:
        """Mono and 16 bits, with the seal as a comment, which the `wave` module cannot write."""
        return _HEADER.pack(
            *(b"RIFF", _HEADER.size - 8 + data_bytes, b"WAVE"),
            *(b"fmt ", 16, 1, 1, RATE, 2 * RATE, 2, 16),
            *(b"LIST", 44, b"INFO", b"ICMT", 32, self._seal(name)),
            *(b"data", data_bytes),
        )


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
