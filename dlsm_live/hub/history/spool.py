"""Where an event waits for the database, so that killing the hub cannot lose it.

The file's room is taken in advance and written without waiting for the disk, so it is quick enough
for the hub's loop, and goes on working when the disk is full.
"""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

import msgspec

from dlsm_live.errors import DlsmError
from dlsm_live.hub.source import Passage

_RESERVED_BYTES = 1 << 20  # About 5,000 events.


class Spool:
    """Holding it also keeps a second hub from the same history."""

    def __init__(self, history: Path) -> None:
        self._file = os.open(f"{history}-spool", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise DlsmError(
                f"another hub is writing {history}; stop that, or give this one its own --history"
            ) from None
        with suppress(OSError):
            os.posix_fallocate(self._file, 0, _RESERVED_BYTES)
        lines = os.pread(self._file, os.fstat(self._file).st_size, 0).rstrip(b"\0")
        self._used = len(lines)
        self.left_over: list[Passage] = []
        for line in lines.split(b"\n"):
            with suppress(ValueError):  # A power cut may have torn it.
                self.left_over.append(msgspec.json.decode(line, type=Passage))

    def add(self, passage: Passage) -> None:
        with suppress(OSError):  # Then the database has the same trouble, and reports it.
            self._used += os.pwrite(self._file, b"\n" + msgspec.json.encode(passage), self._used)

    def clear(self) -> None:
        with suppress(OSError):  # Writing them to the database again does no harm.
            os.pwrite(self._file, bytes(self._used), 0)
            self._used = 0

    def close(self) -> None:
        os.close(self._file)
