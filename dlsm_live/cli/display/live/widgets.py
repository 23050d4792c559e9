"""The meters and strips of the live view. Each is one line, and readable without colour."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from rich.text import Text

from dlsm_live.cli.display.live.board import Moment
from dlsm_live.cli.display.palette import colour
from dlsm_live.cli.display.terminal import printable
from dlsm_live.model.labels import SILENCE, UNDECIDED
from dlsm_live.stream.messages import Decision

FAINT = "#808080"
FLOOR_DB = -90.0
_CLIPPING_DB = -3.0
_HEIGHTS = " ▁▂▃▄▅▆▇█"
_MOST_VOTES = 32
_SHORTEST_NAME = 6  # Cut to less, a name reads worse than its initial.


def text(content: object, style: str = "", width: int | None = None) -> Text:
    """Anything at all as inert text, cut or padded to a width if one is given."""
    result = Text(printable(content))
    result.stylize(style)
    if width is not None:
        result.truncate(max(width, 1), overflow="ellipsis", pad=True)
    return result


def badge(label: str, labels: Sequence[str]) -> Text:
    return text(f" {label} ", f"bold reverse {colour(label, labels)}")


def badges(names: Sequence[str], labels: Sequence[str], width: int) -> Text:
    """As many as fit, and a count of the rest."""
    for shown in range(len(names), 0, -1):
        line = Text().join(badge(name, labels) for name in names[:shown])
        line.append(f" +{len(names) - shown}" if shown < len(names) else "")
        if line.cell_len <= width:
            break
    line.truncate(width, overflow="ellipsis", pad=True)
    return line


def bar(share: float, width: int, style: str) -> Text:
    filled = _steps(share, width)
    return Text.assemble(("━" * filled, style), ("·" * (width - filled), FAINT))


def meter(level_db: float, gate_db: float | None, width: int) -> Text:
    """A level bar, with a mark at the gate below which all is silence."""
    style = "red" if level_db > _CLIPPING_DB else "green"
    if gate_db is None:
        return bar(1 - level_db / FLOOR_DB, width, style)
    line = bar(1 - level_db / FLOOR_DB, width, style if level_db >= gate_db else FAINT)
    gate = _steps(1 - gate_db / FLOOR_DB, width - 1)
    return Text.assemble(line[:gate], ("┃", "bold"), line[gate + 1 :])


def votes(decision: Decision, gap: str = "") -> Text:
    """A dot for each liquid: filled for those that chose the decision."""
    labels = list(decision.scores)
    return _strip(
        (("●" if name == decision.label else "○") + gap, colour(name, labels))
        for name, count in decision.votes.items()
        for _ in range(min(count, _MOST_VOTES))
    )


def lane(label: str, moments: Sequence[Moment], labels: Sequence[str], width: int) -> Text:
    """One class's presence over time: in its colour during its events."""
    playing = colour(label, labels)
    cells = []
    for moment in moments[-width:]:
        height = _steps(moment.presence.get(label, 0), len(_HEIGHTS) - 2)
        is_open = label in moment.playing
        cells.append((_HEIGHTS[max(height, 1)], playing) if is_open else (_HEIGHTS[height], FAINT))
    return _timeline(cells, width)


def decisions(moments: Sequence[Moment], labels: Sequence[str], width: int) -> Text:
    """The leading sound over time, as stretches that bear their names."""
    line = Text(" " * max(0, width - len(moments)))
    for label, stretch in groupby(moment.label for moment in moments[-width:]):
        length = len(list(stretch))
        if label in (SILENCE, UNDECIDED):
            line.append(("·" if label == SILENCE else "?") * length, FAINT)
        else:
            fits = length >= min(len(label), _SHORTEST_NAME)
            name = text(label if fits else label[:1], width=length)
            line.append(name.plain, f"reverse {colour(label, labels)}")
    return line


def _steps(share: float, steps: int) -> int:
    return round(min(max(share, 0), 1) * steps)


def _timeline(cells: list[tuple[str, str]], width: int) -> Text:
    return _strip([(" " * (width - len(cells)), ""), *cells])


def _strip(cells: Iterable[tuple[str, str]]) -> Text:
    """Cells joined into as few spans as possible, since rendering costs by the span."""
    runs = groupby(cells, key=lambda cell: cell[1])
    return Text.assemble(*(("".join(cell[0] for cell in run), style) for style, run in runs))
