"""Recordings in a folder: a subfolder per class, perhaps below `training` and `testing`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from dlsm_live.audio.folders import find_audio, is_litter
from dlsm_live.data.names import joined_names, tidy
from dlsm_live.data.recording import Listed
from dlsm_live.data.tables import SOUND_FOLDER, list_table
from dlsm_live.errors import DlsmError, UsageError

type Part = Literal["training", "testing"]

_PART_NAMES: dict[Part, tuple[str, ...]] = {
    "training": ("training", "train"),
    "testing": ("testing", "test", "validation", "valid", "val"),
}
_EXPORT_INDEX = "info.labels"  # Edge Impulse's


class _ExportedLabel(msgspec.Struct):
    label: str = ""  # empty if the file has none, or one for each stretch


class _ExportedFile(msgspec.Struct):
    path: str
    label: _ExportedLabel


class _Export(msgspec.Struct):
    files: list[_ExportedFile]


def choose_part(root: Path, part: Part) -> Path:
    """The folder to read: `root`, unless its subfolders are the parts of a data set."""
    folders = {folder.name.casefold(): folder for folder in _subfolders(root)}
    found = {
        part: next((folders[name] for name in names if name in folders), None)
        for part, names in _PART_NAMES.items()
    }
    # Without the other part beside it, `train` may well be the sound of one.
    if all(found.values()) or list(folders) == [part]:
        return found[part] or root
    return root


def list_folder(
    root: Path, known: Sequence[str], left_out: list[str], skipped: list[Path]
) -> Iterator[Listed]:
    """Each recording without a class gets a line in `left_out`. Other files go to `skipped`."""
    classes = {folder: find_audio(folder, skipped) for folder in _subfolders(root)}
    loose = [path for path in find_audio(root) if path.parent == root]
    if not classes and (labels := _exported_labels(root, loose)):
        for path in loose:
            if label := labels.get(path.name):
                yield Listed(path, label, "", str(path), may_join=False)
            else:
                left_out.append(f"{path}: has no label of its own")
        return
    if not classes or not all(classes.values()) or root / SOUND_FOLDER in classes:
        _point_to_table(root)
    learnt = {name.casefold() for name in known}
    names = learnt | {tidy(folder.name).casefold() for folder in classes}
    for folder, paths in classes.items():
        if not paths:
            raise UsageError(f"{folder}: this class has no audio files; add some, or remove it")
        may_join = names.issuperset(joined_names(folder.name.casefold(), learnt))
        for path in paths:
            *subfolders, _ = path.relative_to(folder).parts
            group = subfolders[0] if subfolders else ""
            yield Listed(path, folder.name, group, str(root), may_join)
    left_out += (f"{path}: is in no class's subfolder" for path in loose)


def _subfolders(root: Path) -> list[Path]:
    return [path for path in sorted(root.iterdir()) if path.is_dir() and not is_litter(path.name)]


def _exported_labels(folder: Path, files: Sequence[Path]) -> dict[str, str]:
    """Edge Impulse lists each file's label in an index, or else names it LABEL.ID.wav."""
    if (index := folder / _EXPORT_INDEX).is_file():
        try:
            export = msgspec.json.decode(index.read_bytes(), type=_Export)
        except msgspec.DecodeError as error:
            raise UsageError(f"{index}: cannot be read ({error}); export it again") from None
        return {Path(file.path).name: file.label.label for file in export.files}
    if folder.resolve().name in _PART_NAMES:
        return {path.name: path.name.partition(".")[0] for path in files if "." in path.stem}
    return {}


def _point_to_table(root: Path) -> None:
    """Refuses a folder whose classes are in a table, as ESC-50's are."""
    for table in (*sorted(root.glob("*.csv")), *sorted(root.glob("*/*.csv"))):
        try:
            listed = table.is_file() and list_table(table)
        except DlsmError:
            continue
        if listed:
            raise UsageError(f"{root}: its subfolders are not its classes; pass the table {table}")
