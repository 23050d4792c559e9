"""Where the data that ships with the package lives."""

from pathlib import Path

BUNDLED = ("default", "instruments", "paper")  # the models
_PACKAGE = Path(__file__).parents[1]


def bundled_folder(name: str) -> Path:
    """`models` or `systemd`: inside the package in a wheel, beside it in a checkout."""
    inside = _PACKAGE / name
    return inside if inside.is_dir() else _PACKAGE.parent / name
