"""Labels with a fixed meaning, whatever the model."""

import unicodedata
from collections.abc import Sequence

SILENCE = "silence"
UNDECIDED = "undecided"
RESERVED = (SILENCE, UNDECIDED)

# The class for sounds to ignore: it is voted on like any other, but starts no event.
OTHER = "other"

MOST_CLASSES = 256
_LONGEST_NAME = 200


def problem_with_name(name: str) -> str | None:
    """Why this cannot be the name of a class, if it cannot."""
    if name.casefold() in RESERVED:
        return f'the class name "{name}" is reserved; rename it, to "{OTHER}" for sounds to ignore'
    if not name or len(name) > _LONGEST_NAME:
        return f"a class name must have 1 to {_LONGEST_NAME} characters"
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        return f"the class name {name!a} is not plain text; rename it"
    return None


def problem_with_count(classes: int) -> str | None:
    if not 2 <= classes <= MOST_CLASSES:
        return f"a model needs 2 to {MOST_CLASSES} classes, not {classes}"
    return None


def problem_with(names: Sequence[str]) -> str | None:
    """Why these cannot be the classes of a model, if they cannot."""
    if len(set(names)) < len(names):
        return "a model needs different names for its classes"
    problems = problem_with_count(len(names)), *map(problem_with_name, names)
    return next(filter(None, problems), None)
