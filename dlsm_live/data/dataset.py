"""Labelled recordings, from a folder, a CSV or a program's own arrays."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from numpy.typing import ArrayLike

from dlsm_live.audio.folders import describe_skipped
from dlsm_live.data.folders import Part, choose_part, list_folder
from dlsm_live.data.names import Spellings
from dlsm_live.data.recording import JOINER, Listed, Recording
from dlsm_live.data.tables import list_table
from dlsm_live.errors import UsageError
from dlsm_live.listening.sounds import InMemory

type Data = str | os.PathLike[str] | Iterable[tuple[ArrayLike, int, str]]


class Dataset(NamedTuple):
    name: str  # the folder or table that was read
    recordings: list[Recording]
    left_out: list[str]  # a line for each file, which says why
    remarks: list[str]  # what else was passed over

    @property
    def labels(self) -> list[str]:
        return sorted({label for recording in self.recordings for label in recording.labels})


def read_dataset(
    data: Data, known: Sequence[str] = (), *, other: Collection[str] = (), part: Part = "training"
) -> Dataset:
    """Lists the recordings, and decodes none.

    A class that differs from a `known` one only in case takes that one's spelling, and those named
    in `other` become sounds to ignore. Of a folder that is split already, only `part` is read.
    """
    left_out, remarks, skipped = list[str](), list[str](), list[Path]()
    listed: Iterable[Listed]
    if not isinstance(data, str | os.PathLike):
        name, listed = "the data", _list_triples(data)
    elif Path(data).is_dir():
        folder = choose_part(Path(data), part)
        name, listed = str(folder), list_folder(folder, known, left_out, skipped)
        if folder != Path(data):
            remarks.append(f"{data} is split already, so only {folder} was read.")
    else:
        name, listed = str(data), list_table(Path(data))

    spellings, recordings = Spellings(known, other), dict[object, Recording]()
    for source, label, group, where, may_join in listed:
        recording = Recording(source, spellings.classes(label, where, may_join=may_join), group)
        identity = os.path.realpath(source) if isinstance(source, Path) else source
        if (first := recordings.setdefault(identity, recording)).labels != recording.labels:
            raise UsageError(
                f'{source}: is both "{first.label}" and "{recording.label}"; keep one, or if they '
                f'sound together, label it "{first.label}{JOINER}{recording.label}"'
            )
    if not recordings:
        raise UsageError(f"{name}: holds no recordings; give a folder with a subfolder per class")
    if skipped:
        remarks.append(f"{name}: {describe_skipped(skipped)}.")
    dataset = Dataset(name, list(recordings.values()), left_out, remarks)
    if missing := spellings.others_never_seen:
        raise UsageError(
            f'{name}: has no class "{missing[0]}" to ignore; it has {", ".join(dataset.labels)}'
        )
    return dataset


def _list_triples(triples: Iterable[tuple[ArrayLike, int, str]]) -> Iterator[Listed]:
    for index, triple in enumerate(triples):
        name = f"recording {index}"
        try:
            samples, rate, label = triple
            source = InMemory(name, samples, rate)
        except (TypeError, ValueError) as error:
            raise UsageError(f"{name}: must be (samples, rate, label): {error}") from None
        yield Listed(source, str(label), "", name)
