"""Reading settings, keys and passwords: short texts that are read again at a reload."""

import errno
import os
import stat
from pathlib import Path

MAX_BYTES = 1 << 20


def read_small_text(path: str | Path, errors: str = "strict") -> str:
    """Raises OSError for what could keep the reader waiting, or fill its memory."""
    path = Path(path)
    mode = path.stat().st_mode
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode) or path == Path(os.devnull)):
        raise OSError(errno.EINVAL, "it is a pipe or a device; give an ordinary file", str(path))
    with path.open(encoding="utf-8-sig", errors=errors) as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise OSError(errno.EFBIG, "it is over 1 MB, so it must be another kind of file", str(path))
    return text
