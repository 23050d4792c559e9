"""The bytes of a file or a pipe, as FFmpeg gets them."""

import io
import os
import re

# FFmpeg keeps whatever it cannot make a packet of. No header or packet is this long.
_MOST_BYTES_WITHOUT_SOUND = 64 << 20
_KEPT_BYTES = 1 << 20


class Feed:
    """A pipe. It hands over whatever has arrived, where a buffered read would wait for more."""

    def __init__(self, file: io.BufferedIOBase, start: bytes) -> None:
        """`start` has been read from the file already."""
        self.name = str(getattr(file, "name", ""))  # FFmpeg takes the extension as a hint.
        self.is_limited = True
        self.bytes_without_sound = 0
        self.gave_up = False
        self._file, self._unread, self._kept = file, start, bytearray()
        self._forgotten = 0  # the bytes before those that are kept

    def after(self, position: int) -> Feed:
        return Feed(self._file, self.bytes_at(position, len(self._kept)) + self._unread)

    def read(self, size: int) -> bytes:
        if self.is_limited and self.bytes_without_sound > _MOST_BYTES_WITHOUT_SOUND:
            self.gave_up = True
            return b""
        data = self._next(size)
        self.bytes_without_sound += len(data)
        return data

    def bytes_at(self, position: int, size: int) -> bytes:
        """Looks back without moving on. A pipe remembers only its latest bytes."""
        start = position - self._forgotten
        return bytes(self._kept[start : start + size]) if start >= 0 else b""

    def find(self, pattern: re.Pattern[bytes], position: int, size: int) -> int | None:
        """Where it first occurs in those bytes. A pipe reads on, so FFmpeg must have finished."""
        while not (found := pattern.search(self.bytes_at(position, size))):
            if not self._read_towards(position + size):
                return None
        return position + found.start()

    def _read_towards(self, position: int) -> bool:
        missing = position - self._forgotten - len(self._kept)
        return missing > 0 and bool(self._next(missing))

    def _next(self, size: int) -> bytes:
        data, self._unread = self._unread[:size] or self._file.read1(size), self._unread[size:]
        self._kept += data
        if (excess := len(self._kept) - _KEPT_BYTES) > 0:
            del self._kept[:excess]
            self._forgotten += excess
        return data


class FileFeed(Feed):
    """A file, from `origin` on."""

    def __init__(self, file: io.BufferedIOBase, origin: int = 0) -> None:
        super().__init__(file, b"")
        self._origin = origin
        self.size = self.seek(0, os.SEEK_END)
        self.seek(0)

    def after(self, position: int) -> FileFeed:
        return FileFeed(self._file, self._origin + position)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        try:
            self._file.seek(offset + self._origin * (whence == os.SEEK_SET), whence)
        except OSError, OverflowError:  # A damaged header can point anywhere.
            return -1
        return self.tell()

    def tell(self) -> int:
        return self._file.tell() - self._origin

    def bytes_at(self, position: int, size: int) -> bytes:
        here = self.tell()
        self.seek(position)
        data = self._file.read(size)
        self.seek(here)
        return data

    def _read_towards(self, position: int) -> bool:
        return False

    def _next(self, size: int) -> bytes:
        return self._file.read(size)
