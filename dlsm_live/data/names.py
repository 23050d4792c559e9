"""From labels as people write them to the names of classes."""

import re
import unicodedata
from collections.abc import Collection, Container, Sequence

from dlsm_live.data.recording import JOINER
from dlsm_live.errors import UsageError
from dlsm_live.model.labels import OTHER, problem_with_name

_MOST_PARTS = 8  # of one name, between its JOINERs
_LIKE_OTHER = re.compile(
    r"(background|bg|room|ambient|ambience)? ?(noises?|sounds?|tone)?"
    r"|unknown|negatives?|none|nothing|others|ignore"
)


def tidy(name: str) -> str:
    """Names that look the same are the same: macOS splits accents off, and spaces vary."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


def joined_names(label: str, known: Container[str]) -> list[str]:
    """`bass + flute` holds two names, and `C++` one. A `known` name, case-folded, stays whole."""
    parts, names = label.split(JOINER), list[str]()
    while parts:
        starts = [tidy(JOINER.join(parts[:end])) for end in range(1, len(parts[:_MOST_PARTS]) + 1)]
        last = max((at for at, name in enumerate(starts) if name.casefold() in known), default=0)
        names.append(starts[last])
        del parts[: last + 1]
    return names if all(names) else [tidy(label)]


def suggests_other(name: str) -> bool:
    words = " ".join(re.findall(r"[^\W_]+", name.casefold()))
    return bool(words and _LIKE_OTHER.fullmatch(words))


class Spellings:
    """Gives each class one spelling: a model's if it has the class, and else the data's."""

    def __init__(self, known: Sequence[str], other: Collection[str]) -> None:
        self._known, self._seen = known, dict[str, str]()
        self._other = {tidy(name).casefold(): name for name in other}
        self._fixed = {name.casefold(): name for name in (OTHER, *known)}
        self._fixed |= dict.fromkeys(self._other, OTHER)

    def classes(self, label: str, where: str, *, may_join: bool) -> tuple[str, ...]:
        names = joined_names(label, self._fixed) if may_join else [tidy(label)]
        # `other` says that none of the classes sounds, so beside one it says nothing.
        classes = sorted({self._spelt(name, where) for name in names} - {OTHER}) or [OTHER]
        together = JOINER.join(classes)  # A model may have a class of its own for them.
        return (together,) if together in self._known else tuple(classes)

    @property
    def others_never_seen(self) -> list[str]:
        return [name for key, name in self._other.items() if key not in self._seen]

    def _spelt(self, name: str, where: str) -> str:
        key = name.casefold()
        first = self._seen.setdefault(key, name)
        if key in self._fixed:
            return name if name in self._known and key not in self._other else self._fixed[key]
        if problem := problem_with_name(name):
            raise UsageError(f"{where}: {problem}")
        if first != name:
            raise UsageError(f'{where}: "{name}" differs from "{first}" only in case; pick one')
        return name
