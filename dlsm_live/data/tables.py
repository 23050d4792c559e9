"""Recordings listed in a CSV."""

import csv
import io
import itertools
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from dlsm_live.data.names import tidy
from dlsm_live.data.recording import Listed
from dlsm_live.errors import DlsmError, UsageError

LARGEST_CSV_BYTES = 64 * 2**20
SOUND_FOLDER = "audio"  # where public data sets keep the files that their table names
_MOST_TITLE_ROWS = 20
# The headings that each column goes by, in letters only. Of several, the earliest here counts.
_HEADINGS = (
    ("path", "filename", "file"),
    ("label", "category", "class"),
    ("group", "srcfile"),
)


def list_table(path: Path) -> list[Listed]:
    text = _read_text(path)
    try:
        for delimiter in ",;\t":  # a spreadsheet uses that of its language
            rows = _rows(text, delimiter)
            for _, cells in itertools.islice(rows, _MOST_TITLE_ROWS):
                header = [re.sub(r"[\s_-]", "", name.casefold()) for name in cells]
                columns = [next((n for n in names if n in header), None) for names in _HEADINGS]
                if all(columns[:2]):
                    return list(_listed(path, header, columns, rows))
    except csv.Error as error:
        raise UsageError(f"{path}: is not a CSV ({error})") from None
    raise UsageError(f'{path}: its first row must name the columns "path" and "label"')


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


def _listed(
    table: Path, header: list[str], columns: list[str | None], rows: Iterable[tuple[int, list[str]]]
) -> Iterator[Listed]:
    if twice := [name for name in columns if name and header.count(name) > 1]:
        raise UsageError(f'{table}: has two "{twice[0]}" columns; remove one')
    groups: dict[str, str] = {}  # "ann" must be held out with "Ann"
    for line, cells in rows:
        where, row = f"{table}, line {line}", dict(zip(header, cells, strict=False))
        name, label, group = (row.get(column, "") if column else "" for column in columns)
        if any(cells[len(header) :]):
            raise UsageError(f"{where}: has more cells than the first row; quote any with a comma")
        if not name or not label:
            raise UsageError(f"{where}: has no {'label' if name else 'path'}")
        if any(character < " " for character in name + label + group):
            raise UsageError(f"{where}: a cell holds a line break or a hidden character")
        group = groups.setdefault(tidy(group).casefold(), tidy(group))
        yield Listed(_locate(table.parent, name), label, group, where)


def _locate(folder: Path, name: str) -> Path:
    """The file that is meant, though Windows wrote its slashes or macOS its accents."""
    forms = [unicodedata.normalize(form, name.replace("\\", "/")) for form in ("NFC", "NFD")]
    paths = (
        start / os.path.expanduser(spelling)  # noqa: PTH111 (Path's raises on `~unknown`)
        for start in (folder, folder / SOUND_FOLDER, folder / ".." / SOUND_FOLDER)
        for spelling in (name, *forms)
    )
    return next(filter(os.path.exists, paths), folder / name)
