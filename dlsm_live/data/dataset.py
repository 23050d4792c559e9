"""Labelled recordings, from a folder with a subfolder per class or from a CSV."""

import csv
import io
import itertools
import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from dlsm_live.audio.files import find_audio
from dlsm_live.errors import DlsmError, UsageError
from dlsm_live.model.labels import OTHER, problem_with_name

LARGEST_CSV_BYTES = 64 * 2**20
_MOST_TITLE_ROWS = 20
_ARCHIVE_LITTER = "__MACOSX"
_COLUMNS = ("path", "label", "group")


class Recording(NamedTuple):
    path: Path
    label: str
    group: str = ""  # one instrument or speaker, which is held out whole


class Dataset(NamedTuple):
    recordings: list[Recording]
    notes: list[str]  # what was left out, and why

    @property
    def labels(self) -> list[str]:
        return sorted({recording.label for recording in self.recordings})


def read_dataset(path: Path, known: Sequence[str] = ()) -> Dataset:
    """A class that differs from a `known` one only in case takes that one's spelling."""
    notes: list[str] = []
    spellings = {name.casefold(): name for name in (OTHER, *known)}
    recordings: dict[str, Recording] = {}
    for recording in _from_folder(path, notes) if path.is_dir() else _from_csv(path):
        label = _tidy(recording.label)
        if problem := problem_with_name(label):
            raise UsageError(f"{path}: {problem}")
        label = label if label in known else spellings.get(label.casefold(), label)
        first = recordings.setdefault(
            os.path.realpath(recording.path), recording._replace(label=label)
        )
        if first.label != label:
            raise UsageError(f'{recording.path}: is both "{first.label}" and "{label}"; keep one')
    if not recordings:
        raise UsageError(f"{path}: holds no recordings; give a folder with a subfolder per class")
    return Dataset(list(recordings.values()), notes)


def _from_folder(root: Path, notes: list[str]) -> Iterator[Recording]:
    for folder in sorted(root.iterdir()):
        if folder.name.startswith(".") or folder.name == _ARCHIVE_LITTER or not folder.is_dir():
            continue
        if not (paths := find_audio(folder)):
            raise UsageError(f"{folder}: this class has no audio files; add some, or remove it")
        for path in paths:
            *subfolders, _ = path.relative_to(folder).parts
            yield Recording(path, folder.name, subfolders[0] if subfolders else "")
    for path in find_audio(root):
        if path.parent == root:
            notes.append(f"{path}: is in no class's subfolder")


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_CSV_BYTES + 1)
        if len(content) > LARGEST_CSV_BYTES:
            raise UsageError(f"{path}: a CSV may hold at most {LARGEST_CSV_BYTES >> 20} MB")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise DlsmError(f"{path}: {error.strerror}; give a folder of classes or a CSV") from None
    except UnicodeDecodeError:
        raise UsageError(f'{path}: is not UTF-8 text; save it as "CSV UTF-8"') from None


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, with its line number."""
    reader = csv.reader(io.StringIO(text, None), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield reader.line_num, cells


def _from_csv(path: Path) -> Iterable[Recording]:
    text = _read_text(path)
    try:
        for delimiter in ",;\t":  # a spreadsheet uses that of its language
            rows = _rows(text, delimiter)
            for _, cells in itertools.islice(rows, _MOST_TITLE_ROWS):
                header = [name.casefold() for name in cells]
                if "path" in header and "label" in header:
                    return _from_rows(path, header, rows)
    except csv.Error as error:
        raise UsageError(f"{path}: is not a CSV ({error})") from None
    raise UsageError(f'{path}: its first row must name the columns "path" and "label"')


def _tidy(name: str) -> str:
    """Names that look the same are the same: macOS splits accents off, and spaces vary."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


def _from_rows(
    table: Path, header: list[str], rows: Iterable[tuple[int, list[str]]]
) -> list[Recording]:
    if twice := [name for name in _COLUMNS if header.count(name) > 1]:
        raise UsageError(f'{table}: has two "{twice[0]}" columns; remove one')
    recordings, spellings = [], dict[str, str]()
    for line, cells in rows:
        where, row = f"{table}, line {line}", dict(zip(header, cells, strict=False))
        name, label, group = (_tidy(row.get(key, "")) for key in _COLUMNS)
        if any(cells[len(header) :]):
            raise UsageError(f"{where}: has more cells than the first row; quote any with a comma")
        if not name or not label:
            raise UsageError(f"{where}: has no {'label' if name else 'path'}")
        if any(character < " " for key in _COLUMNS for character in row.get(key, "")):
            raise UsageError(f"{where}: a cell holds a line break or a hidden character")
        if (first := spellings.setdefault(label.casefold(), label)) != label:
            raise UsageError(f'{where}: "{label}" differs from "{first}" only in case; pick one')
        recordings.append(Recording(_locate(table.parent, row["path"]), label, group))
    return recordings


def _locate(folder: Path, name: str) -> Path:
    """The file that is meant, though Windows wrote its slashes or macOS its accents."""
    forms = (unicodedata.normalize(form, name.replace("\\", "/")) for form in ("NFC", "NFD"))
    paths = [folder / os.path.expanduser(spelling) for spelling in (name, *forms)]  # noqa: PTH111
    return next(filter(os.path.exists, paths), paths[0])
