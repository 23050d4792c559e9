"""What every picture shares, and the confusion matrix. matplotlib loads only when one is drawn."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy import matplotlib
lazy from matplotlib.figure import Figure

from dlsm_live.cli.display.own_pictures import MARK, is_our_picture
from dlsm_live.cli.display.terminal import printable
from dlsm_live.errors import DlsmError, UsageError

_JPEG = {"pil_kwargs": {"comment": MARK}}
# By suffix: how the mark gets into the file.
_MARKING: dict[str, dict[str, Any]] = {
    ".png": {"metadata": {"Software": MARK}},
    ".svg": {"metadata": {"Creator": MARK}},
    ".pdf": {"metadata": {"Creator": MARK}},
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
}


def check_plot(path: str | Path) -> None:
    """Fail now, and not after long work, if the picture cannot be made."""
    path = Path(path)
    if path.suffix.lower() not in _MARKING:
        raise UsageError(f"{path}: a picture's name must end in one of {', '.join(_MARKING)}")
    if find_spec("matplotlib") is None:
        raise DlsmError("--plot needs matplotlib: install it with `pip install matplotlib`")
    check_writable(path)
    if path.is_file() and path.stat().st_size and not is_our_picture(path):
        raise UsageError(f"{path}: exists and is no picture by dlsm-live; choose another name")


def check_writable(path: Path) -> None:
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise DlsmError(f"cannot write {path}: choose a file in a folder that you can write to")


@contextmanager
def picture(path: str | Path, width: float, height: float) -> Iterator[Figure]:
    """A figure, sized in inches, that is saved when the block ends."""
    check_plot(path)
    # By default, a name between dollar signs would be read as a formula.
    with matplotlib.rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        figure.savefig(path, dpi=130, **_MARKING[Path(path).suffix.lower()])


def plot_confusion(
    path: str | Path, truths: Sequence[str], answers: Sequence[str], counts: ArrayLike, title: str
) -> None:
    """Draw counts of shape (truths, answers), shaded by their share of each row."""
    table = np.asarray(counts)
    shares = table / np.maximum(table.sum(axis=1, keepdims=True), 1)
    with picture(path, 3 + 0.85 * len(answers), 2.2 + 0.7 * len(truths)) as figure:
        axes = figure.subplots()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for (row, column), share in np.ndenumerate(shares):
            if count := table[row, column]:
                colour = "white" if share > 0.55 else "black"
                text = f"{share:.1%}\n{count:,}"
                axes.text(column, row, text, ha="center", va="center", color=colour)
        names = [printable(answer) for answer in answers]
        axes.set_xticks(range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(truths)), [printable(truth) for truth in truths])
        axes.set(xlabel="answer", ylabel="truth")
        figure.suptitle(printable(title), wrap=True)
