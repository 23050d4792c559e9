"""The picture of one file: spectrum, spikes, votes, decisions and events on one time axis."""

from array import array
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.axes import Axes
lazy from matplotlib.patches import Patch

from dlsm_live.audio.conversion import Converter
from dlsm_live.audio.files import Samples
from dlsm_live.cli.display.label_track import Passage
from dlsm_live.cli.display.palette import colour
from dlsm_live.cli.display.plots import picture
from dlsm_live.cli.display.terminal import printable
from dlsm_live.engine.stepper import Stepper
from dlsm_live.listening.classifier import Heard
from dlsm_live.listening.files import Observer
from dlsm_live.model.labels import OTHER, RESERVED, SILENCE, UNDECIDED
from dlsm_live.model.parts import (
    HOP,
    RATE,
    SNAPSHOT_SECONDS,
    SNAPSHOT_TICKS,
    WINDOW_SNAPSHOTS,
    Model,
)
from dlsm_live.stream.messages import Snapshot, Window

_MOST_COLUMNS = 2400
_MOST_LANES = 16
_ALWAYS_SHOWN = 4  # With more classes than this, those that never sound are left out.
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
        self.presence = array("f")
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
                silent = message.label == SILENCE
                self.presence.extend(0 if silent else p for p in message.presence.values())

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
    lanes = _lanes(trace, passages)
    heights = [2.6, 2.2, 1.2, 0.7, max(1.0, 0.5 * len(lanes))]
    with picture(path, 12, 1.2 + sum(heights)) as figure:
        panels = figure.subplots(len(heights), sharex=True, height_ratios=heights)
        _spectrum(panels[0], trace, seconds)
        _raster(panels[1], trace, seconds)
        _votes(panels[2], trace, colours)
        _decisions(panels[3], trace, colours)
        _events(panels[4], lanes, passages, colours)
        panels[4].set(xlim=(0, trace.stepper.taken / RATE), xlabel="seconds")
        voted = np.reshape(trace.votes, (-1, len(labels))).any(axis=0)
        names = [label for label, any_vote in zip(labels, voted, strict=True) if any_vote]
        names += RESERVED
        figure.legend(
            [Patch(facecolor=colours[name], edgecolor="#888888") for name in names],
            [printable(name) for name in names],
            loc="outside lower center",
            ncols=min(8, len(names)),
            frameon=False,
        )
        figure.align_ylabels()
        figure.suptitle(printable(title), wrap=True)


def _lanes(trace: Trace, passages: list[Passage]) -> dict[str, Samples]:
    """Each snapshot's presence, for the classes that played or came near it."""
    named = [label for label in trace.model.labels if label != OTHER]
    presence = dict(zip(named, np.reshape(trace.presence, (-1, len(named))).T, strict=True))
    played = {passage.label for passage in passages}
    peaks = {label: presence[label].max() + (label in played) for label in named}
    best = sorted(named, key=peaks.__getitem__, reverse=True)[:_MOST_LANES]
    return {
        label: presence[label]
        for label in named
        if label in best and (peaks[label] >= 0.5 or len(named) <= _ALWAYS_SHOWN)
    }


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
    times, votes = _steps(np.reshape(trace.votes, (-1, len(trace.model.labels))))
    shades = [colours[label] for label in trace.model.labels]
    axes.stackplot(times, votes, colors=shades, step="post", linewidth=0)
    liquids = len(trace.model.liquids.leak)
    axes.set(ylim=(0, liquids), yticks=[0, liquids // 2, liquids], ylabel="votes")


def _decisions(axes: Axes, trace: Trace, colours: dict[str, str]) -> None:
    rows = {
        "window": _stretches(trace.decisions[Window], first=WINDOW_SNAPSHOTS - 1),
        "snapshot": _stretches(trace.decisions[Snapshot], first=0),
    }
    for row, stretches in enumerate(rows.values()):
        spans = [(start, end - start) for start, end, _ in stretches]
        shades = [colours[stretch.label] for stretch in stretches]
        axes.broken_barh(spans, (row - 0.4, 0.8), facecolors=shades, linewidth=0)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(ylim=(-0.6, len(rows) - 0.4), ylabel="decisions")


def _events(
    axes: Axes, lanes: dict[str, Samples], passages: list[Passage], colours: dict[str, str]
) -> None:
    """A lane for each class, from the top: its presence, pale, above a bar for each event."""
    for row, (label, presence) in enumerate(lanes.items()):
        times, (heights,) = _steps(presence[:, None])
        floor, shade = -row - 0.15, colours[label]
        axes.fill_between(
            times, floor, floor + 0.55 * heights, step="post", color=shade, alpha=0.4, linewidth=0
        )
        axes.axhline(floor, color=shade, linewidth=0.5)
        spans = [(start, end - start) for start, end, name in passages if name == label]
        axes.broken_barh(spans, (floor - 0.25, 0.25), facecolors=shade, linewidth=0)
    axes.set_yticks(-np.arange(len(lanes)), [printable(label) for label in lanes])
    axes.set(ylim=(0.45 - max(1, len(lanes)), 0.55), ylabel="presence\nand events")


def _steps(values: NDArray[np.number]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Times and a series for each column of (snapshots, columns), averaged within a pixel."""
    firsts = np.arange(0, len(values), -(-len(values) // _MOST_COLUMNS))
    edges = np.append(firsts, len(values))
    means = np.add.reduceat(values.astype(float), firsts) / np.diff(edges)[:, None]
    return edges * SNAPSHOT_SECONDS, np.vstack([means, means[-1]]).T


def _stretches(labels: list[str], first: int) -> list[Passage]:
    stretches = []
    for label, run in groupby(labels):
        after = first + len(list(run))
        stretches.append(Passage(first * SNAPSHOT_SECONDS, after * SNAPSHOT_SECONDS, label))
        first = after
    return stretches
