"""One labelled recording."""

from typing import NamedTuple

from dlsm_live.listening.sounds import Source

JOINER = "+"  # between the names of classes that sound together


class Recording(NamedTuple):
    source: Source
    labels: tuple[str, ...]  # the classes that sound in it, sorted
    group: str = ""  # one instrument or speaker, which is held out whole

    @property
    def label(self) -> str:
        return JOINER.join(self.labels)


class Listed(NamedTuple):
    """A recording as a folder, a table or a program names it, before its label is checked."""

    source: Source
    label: str
    group: str
    where: str  # what to name in a complaint
    may_join: bool = True  # whether a JOINER in the label parts it
