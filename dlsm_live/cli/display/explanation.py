"""What a model's liquids attend to, as text and as a picture."""

import math
from pathlib import Path

import numpy as np

from dlsm_live.cli.display.plots import picture
from dlsm_live.cli.display.tables import table
from dlsm_live.cli.display.terminal import printable
from dlsm_live.evaluation.explain import ClassReliance, Explanation, Reliance

_MEANING = "Points of belief in the right answer that are lost without each part"
_NOTICEABLE = 0.05


def _columns(found: ClassReliance) -> dict[str, Reliance]:
    return {"all": found} | {str(n): liquid for n, liquid in enumerate(found.liquids, 1)}


def as_text(explanation: Explanation) -> str:
    sections = [f"{_MEANING}, for all liquids and for each."]
    for label, found in explanation.classes.items():
        columns = _columns(found)
        rows = [
            [part, *(round(100 * each.drops[part]) for each in columns.values())]
            for part in explanation.parts
        ]
        whole = ["belief with all parts, %", *(round(100 * e.belief) for e in columns.values())]
        noticeable = found.drops[found.strongest] >= _NOTICEABLE
        finding = f"rests most on: {found.strongest}" if noticeable else "rests on no single part"
        heading = printable(f"{label} ({found.seconds:g} s) {finding}")
        sections.append(f"{heading}\n{table(['liquid', *columns], [whole, *rows])}")
    return "\n\n".join([*sections, *map(printable, explanation.remarks)])


def plot_explanation(path: Path, explanation: Explanation) -> None:
    parts, across = explanation.parts, math.ceil(len(explanation.classes) ** 0.5)
    down = math.ceil(len(explanation.classes) / across)
    with picture(path, 4 + 3.4 * across, 1 + 3.6 * down) as figure:
        for place, (label, found) in enumerate(explanation.classes.items()):
            axes, columns = figure.add_subplot(down, across, place + 1), _columns(found)
            drops = np.array([[each.drops[part] for each in columns.values()] for part in parts])
            image = axes.imshow(100 * drops, cmap="RdBu_r", vmin=-100, vmax=100, aspect="auto")
            axes.axvline(0.5, color="black", linewidth=1)
            axes.set_xticks(range(len(columns)), list(columns))
            axes.set_yticks(range(len(parts)), [""] * len(parts) if place % across else parts)
            axes.set(title=printable(f"{label}: {found.belief:.0%} with all"), xlabel="liquid")
        figure.colorbar(image, ax=figure.axes)
        figure.suptitle(_MEANING, wrap=True)
