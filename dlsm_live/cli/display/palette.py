"""A colour for each label, the same in the live view and in pictures."""

from collections.abc import Sequence

from dlsm_live.model.labels import OTHER

# For dark and light backgrounds. The first eight are told apart with the common kinds of colour
# blindness; sixteen cannot be, so a name always stands beside its colour.
_CLASSES = (
    *("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#d55e00", "#5f7fff", "#b5b52a", "#af5fff"),
    *("#e8486b", "#19b5bd", "#6cb33f", "#a9763f", "#8c8fd9", "#e457d2", "#f08f7c", "#4e8f93"),
)
_OTHER = "#9e9e9e"
_NO_CLASS = "#767676"


def colour(label: str, labels: Sequence[str]) -> str:
    if label == OTHER:
        return _OTHER
    return _CLASSES[labels.index(label) % len(_CLASSES)] if label in labels else _NO_CLASS
