"""The daemon's clips, and the marked copies of them that `train` reads.

A mark is nothing but the copy's place, `marked/CLASS/NAME`, so users may also move files by hand.
"""

import os
import shutil
import tempfile
import threading
import unicodedata
from contextlib import suppress
from pathlib import Path

from dlsm_live.errors import UsageError
from dlsm_live.model.labels import problem_with_name

_LONGEST_FILE_NAME = 255


class Clips:
    def __init__(self, folder: Path) -> None:
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"{folder} is a file; give --clips the same folder as the daemon")
        self.folder = folder.resolve()
        self.marked = self.folder / "marked"
        self._marking = threading.Lock()

    def names(self) -> list[str]:
        return _clips_in(self.folder)

    def marks(self) -> dict[str, str]:
        """The class of each marked clip."""
        return {name: each.name for each in self._classes() for name in _clips_in(each)}

    def find(self, name: str) -> Path | None:
        """The clip, or its marked copy once the daemon has deleted it. Never any other file."""
        if not (_is_plain(name) and name.endswith(".wav")):
            return None
        paths = (folder / name for folder in (self.folder, *self._classes()))
        return next((path for path in paths if path.is_file(follow_symlinks=False)), None)

    def mark(self, clip: Path, label: str | None) -> str | None:
        """Keep the clip under that class and no other, and return the class's folder name."""
        with self._marking:
            if label is not None:
                label = self._folder_name(label)
                self._copy(clip, self.marked / label)
            for folder in self._classes():
                if folder.name != label:
                    (folder / clip.name).unlink(missing_ok=True)
                    with suppress(OSError):  # `train` refuses an empty class.
                        folder.rmdir()
        return label

    def _folder_name(self, label: str) -> str:
        label = unicodedata.normalize("NFC", " ".join(label.split()))
        if problem := problem_with_name(label):
            raise UsageError(problem)
        if not _is_plain(label):
            raise UsageError(f"{label!r} cannot name a folder; use no slash and no leading dot")
        same = (each.name for each in self._classes() if each.name.casefold() == label.casefold())
        return next(same, label)

    def _copy(self, clip: Path, folder: Path) -> None:
        """Whole or not at all, also on a full disk."""
        private = self.folder.stat().st_mode & 0o770
        self.marked.mkdir(private, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self.marked, prefix=".", delete_on_close=False) as new:
            shutil.copy(clip, new.name)
            os.fsync(new.fileno())
            folder.mkdir(private, exist_ok=True)
            Path(new.name).replace(folder / clip.name)

    def _classes(self) -> list[Path]:
        entries = _entries(self.marked)
        return [Path(each.path) for each in entries if each.is_dir(follow_symlinks=False)]


def _is_plain(name: str) -> bool:
    fits = 0 < len(os.fsencode(name)) <= _LONGEST_FILE_NAME
    return fits and not name.startswith(".") and not {"/", "\0"} & set(name)


def _clips_in(folder: Path) -> list[str]:
    files = (each.name for each in _entries(folder) if each.is_file(follow_symlinks=False))
    return [name for name in files if name.endswith(".wav")]


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return [each for each in entries if each.name[0] != "." and each.name.isprintable()]
    except FileNotFoundError:  # It is made with the first clip.
        return []
