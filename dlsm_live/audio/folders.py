"""The audio files in a folder."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from dlsm_live.audio.raw import FORMATS
from dlsm_live.errors import DlsmError

_SUFFIX_TEXT = (
    ".3g2 .3ga .3gp .3gpp .aac .ac3 .adts .aif .aifc .aiff .amr .ape .asf .au .avi .awb .bwf .caf "
    ".dv .eac3 .ec3 .f4a .f4v .flac .flv .m2t .m2ts .m4a .m4b .m4r .m4v .mka .mkv .mod .mov .mp2 "
    ".mp3 .mp4 .mpa .mpeg .mpg .mpga .mts .mxf .oga .ogg .ogv .opus .qt .qta .rf64 .snd .sph .spx "
    ".tod .ts .tta .vob .w64 .wav .wave .weba .webm .wma .wmv .wv"
)
SUFFIXES = frozenset(_SUFFIX_TEXT.split())
RAW_SUFFIXES = frozenset((".raw", ".pcm", *(f".{name}" for name in FORMATS)))
# What archivers, operating systems and network drives leave among a user's files.
_SYSTEM_NAMES = frozenset(
    {
        "#recycle",
        "#snapshot",
        "$recycle.bin",
        "@__thumb",
        "@eadir",
        "@recently-snapshot",
        "@recycle",
        "@sharebin",
        "@tmp",
        "__macosx",
        "desktop.ini",
        "found.000",
        "lost+found",
        "lost.dir",
        "network trash folder",
        "recycled",
        "recycler",
        "system volume information",
        "temporary items",
        "thumbs.db",
    }
)


def is_litter(name: str) -> bool:
    """Whether a file or folder is hidden, or a system's own."""
    return name.startswith(".") or name.casefold() in _SYSTEM_NAMES


def find_audio(
    folder: str | Path, skipped: list[Path] | None = None, *, raw: bool = False
) -> list[Path]:
    """The audio files under a folder, sorted: those with a header, or else the `raw` ones.

    Other files, litter aside, are added to `skipped`.
    """
    suffixes = RAW_SUFFIXES if raw else SUFFIXES

    def refuse(error: OSError) -> None:
        raise DlsmError(f"{error.filename}: {error.strerror}")

    found: list[Path] = []
    visited: set[str] = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:  # A link back into the tree.
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not is_litter(name))
        for path in (Path(parent, name) for name in names if not is_litter(name)):
            if path.suffix.lower() in suffixes and not path.is_fifo():
                found.append(path)
            elif skipped is not None:
                skipped.append(path)
    return sorted(found)


def describe_skipped(skipped: Sequence[Path]) -> str:
    kinds = Counter(path.suffix.lower() or "no extension" for path in skipped)
    commonest = [kind for kind, _ in kinds.most_common(5)] + ["..."] * (len(kinds) > 5)
    files = "1 file" if len(skipped) == 1 else f"{len(skipped):,} files"
    return f"skipped {files} by extension ({', '.join(commonest)})"
