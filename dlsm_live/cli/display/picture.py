"""The picture of one file: spectrum, spikes, votes and decisions on one time axis."""

from array import array
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from dlsm_live.audio.conversion import Converter
from dlsm_live.audio.files import Samples
from dlsm_live.cli.display.label_track import Passage
from dlsm_live.cli.display.palette import colour
from dlsm_live.cli.display.plots import picture
from dlsm_live.cli.display.terminal import printable
from dlsm_live.engine.stepper import Stepper
from dlsm_live.listening.classifier import Heard
from dlsm_live.listening.files import Observer
from dlsm_live.model.labels import RESERVED, SILENCE, UNDECIDED
from dlsm_live.model.parts import (
    HOP,
    RATE,
    SNAPSHOT_SECONDS,
    SNAPSHOT_TICKS,
    WINDOW_SNAPSHOTS,
    Model,
)
from dlsm_live.stream.messages import Snapshot, Window

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_COLUMNS = 2400
_NO_CLASS = {SILENCE: "#eeeeee", UNDECIDED: "#333333"}


class Trace(Observer):
    """What the picture shows. Of a long file it keeps only every `stride`th tick."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.stepper = Stepper(model, record=True)
        self.stride = 1
        self.neurons = model.liquids.leak.shape[1]  # Of one liquid: more would be a blur.
        self.bands: list[Samples] = []
        self.spikes: list[NDArray[np.bool_]] = []
        self.votes = array("H")
        self.decisions: dict[type, list[str]] = {Snapshot: [], Window: []}
        self._converter: Converter | None = None

    def hear(self, block: Samples, rate: int) -> None:
        self._converter = self._converter or Converter(rate, RATE)
        for number in self.stepper.snapshots(self._converter.convert(block)):
            spikes = self.stepper.spikes[:, : self.neurons]
            for row in range(SNAPSHOT_TICKS):
                if (number - 1) * SNAPSHOT_TICKS + row == len(self.bands) * self.stride:
                    self._add_column(self.stepper.bands[row].copy(), spikes[row].copy())

    def add(self, messages: list[Heard]) -> None:
        for message in messages:
            if isinstance(message, Snapshot | Window):
                self.decisions[type(message)].append(message.label)
            if isinstance(message, Snapshot):
                self.votes.extend(message.votes.values())

    def _add_column(self, bands: Samples, spikes: NDArray[np.bool_]) -> None:
        self.bands.append(bands)
        self.spikes.append(spikes)
        if len(self.bands) == _MOST_COLUMNS:
            self.bands, self.spikes = self.bands[::2], self.spikes[::2]
            self.stride *= 2


def draw(path: Path, trace: Trace, passages: list[Passage], title: str) -> None:
    labels = trace.model.labels
    colours = {label: colour(label, labels) for label in labels} | _NO_CLASS
    seconds = len(trace.bands) * trace.stride * HOP / RATE
    with picture(path, 12, 8.5) as figure:
        from matplotlib.patches import Patch

        panels = figure.subplots(4, sharex=True, height_ratios=[3, 3, 1.6, 1.3])
        _spectrum(panels[0], trace, seconds)
        _raster(panels[1], trace, seconds)
        _votes(panels[2], trace, colours)
        _decisions(panels[3], trace, passages, colours)
        panels[3].set(xlim=(0, trace.stepper.taken / RATE), xlabel="seconds")
        names = [*labels, *RESERVED]
        figure.legend(
            [Patch(facecolor=colours[name], edgecolor="#888888") for name in names],
            [printable(name) for name in names],
            loc="outside lower center",
            ncols=min(8, len(names)),
            frameon=False,
        )
        figure.align_ylabels()
        figure.suptitle(printable(title))


def _spectrum(axes: Axes, trace: Trace, seconds: float) -> None:
    hertz = trace.stepper.band_hz
    extent = (0, seconds, -0.5, len(hertz) - 0.5)
    image = np.transpose(trace.bands)
    axes.imshow(image, "magma", vmin=0, vmax=1, origin="lower", aspect="auto", extent=extent)
    rows = np.linspace(0, len(hertz) - 1, 8).round().astype(int)
    axes.set_yticks(rows, [f"{float(f'{hertz[row]:.2g}'):.0f}" for row in rows])
    axes.set_ylabel("spectrum, Hz")


def _raster(axes: Axes, trace: Trace, seconds: float) -> None:
    fired = np.transpose(trace.spikes).astype(np.float32)
    extent = (0, seconds, -0.5, trace.neurons - 0.5)
    axes.imshow(fired, "Greys", vmin=0, vmax=0.6, origin="lower", aspect="auto", extent=extent)
    sampled = f"\n(one tick in {trace.stride})" if trace.stride > 1 else ""
    axes.set_ylabel(f"spikes in liquid 1, by neuron{sampled}")


def _votes(axes: Axes, trace: Trace, colours: dict[str, str]) -> None:
    votes = np.reshape(trace.votes, (-1, len(trace.model.labels)))
    # Snapshots narrower than a pixel are averaged.
    firsts = np.arange(0, len(votes), -(-len(votes) // _MOST_COLUMNS))
    edges = np.append(firsts, len(votes))
    means = np.add.reduceat(votes.astype(float), firsts) / np.diff(edges)[:, None]
    shades = [colours[label] for label in trace.model.labels]
    heights = np.vstack([means, means[-1]]).T
    axes.stackplot(edges * SNAPSHOT_SECONDS, heights, colors=shades, step="post", linewidth=0)
    liquids = len(trace.model.liquids.leak)
    axes.set(ylim=(0, liquids), yticks=[0, liquids // 2, liquids], ylabel="votes")


def _decisions(axes: Axes, trace: Trace, passages: list[Passage], colours: dict[str, str]) -> None:
    rows = {
        "event": passages,
        "window": _stretches(trace.decisions[Window], first=WINDOW_SNAPSHOTS - 1),
        "snapshot": _stretches(trace.decisions[Snapshot], first=0),
    }
    for row, stretches in enumerate(rows.values()):
        spans = [(start, end - start) for start, end, _ in stretches]
        shades = [colours[stretch.label] for stretch in stretches]
        axes.broken_barh(spans, (row - 0.4, 0.8), facecolors=shades, linewidth=0)
    for start, end, label in passages:
        if (end - start) * RATE > trace.stepper.taken * (len(label) + 1) / 130:
            axes.text((start + end) / 2, 0, printable(label), ha="center", va="center_baseline")
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(ylim=(-0.6, len(rows) - 0.4), ylabel="decisions")


def _stretches(labels: list[str], first: int) -> list[Passage]:
    stretches = []
    for label, run in groupby(labels):
        after = first + len(list(run))
        stretches.append(Passage(first * SNAPSHOT_SECONDS, after * SNAPSHOT_SECONDS, label))
        first = after
    return stretches
