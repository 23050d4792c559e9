"""The layout of the live view: one source in detail, or a row for each of several."""

import textwrap
from collections import Counter
from itertools import islice

from rich.cells import cell_len
from rich.text import Text

from dlsm_live.cli.display.live import lines, widgets
from dlsm_live.cli.display.live.board import Board, Moment, Station
from dlsm_live.cli.display.live.widgets import FAINT, text
from dlsm_live.cli.display.palette import colour
from dlsm_live.cli.display.terminal import printable
from dlsm_live.stream import connection

_MARGIN = 10
_EVENT_ROWS = 3  # Kept for the events, however many classes there are.
_GAP = Text()


def draw(board: Board, width: int, height: int) -> Text:
    """The whole view, never wider or taller than asked."""
    sources = sorted(board.sources.values(), key=_natural_order)
    troubles = [
        line
        for trouble in connection.troubles(board.connections)
        for line in _paragraph("", printable(trouble), "yellow", width)
    ][: height // 3]
    room = height - len(troubles) - 3
    if not sources:
        body = [] if troubles else [_GAP, _row("", "Waiting for the first message…")]
    elif len(sources) == 1:
        body = _detail(board, sources[0], width, room)
    else:
        body = _overview(board, sources, width, room)
    if troubles:
        body += [_GAP, *troubles]
    if sources:
        body += [_GAP, *_events(board, height - len(body) - 3, len(sources) > 1)]
    while len(body) > height - 2 and (gaps := [n for n, line in enumerate(body) if line is _GAP]):
        del body[gaps[0]]
    body = (body + [_GAP] * height)[: max(0, height - 2)]
    header = _rule(text("dlsm-live", "bold"), board.title, width)
    page = [header, *body, _footer(board, width)][:height]
    for line in page:
        line.truncate(width, overflow="ellipsis")
    return Text("\n", no_wrap=True, end="").join(page)


def _detail(board: Board, source: Station, width: int, room: int) -> list[Text]:
    status, decision = source.status, source.decision
    device = _short((status and status.device) or "no device")
    about = f"  {device} · model {_short(status.model)}" if status else ""
    page = [_GAP, _row("source", text(source.name, "bold"), text(about, FAINT))]
    page += _paragraph("state", *_health(board, source), width)
    if decision is None or not board.is_listening(source):
        return page
    held = f"  for {lines.duration(decision.offset - source.label_since)}" if source.window else ""
    leader = text(decision.label, colour(decision.label, source.labels))
    page += [_GAP, _row("playing", _playing(source, width - _MARGIN))]
    page.append(_row("leading", leader, (held, FAINT)))
    meter = _level(source, min(60, width - _MARGIN - 24))
    gate = f" · gate ┃ {status.gate_db:.0f}" if status else ""
    page.append(_row("level", meter, " dBFS", (gate, FAINT)))
    if status and len(status.levels_db) > 1:
        levels = (f"{number}: {level:.0f}" for number, level in enumerate(status.levels_db, 1))
        page.append(_row("channels", text("   ".join(levels))))
    tally = " · ".join(f"{name} {n}" for name, n in Counter(decision.votes).most_common() if n)
    page.append(
        _row("votes", widgets.votes(decision, " "), " " if tally else "none", text(tally, FAINT))
    )
    # A heading and the timeline need a line each. The first three classes come before the gaps.
    free = room - sum(line is not _GAP for line in page) - 2
    rows = max(1, min(3, free - 1), free - _EVENT_ROWS - 3)
    return [*page, _GAP, *_presence(source, width, rows)]


def _playing(source: Station, width: int) -> Text:
    """The open events, with their ages if there is room."""
    if not source.playing:
        return text("nothing", FAINT)
    line = Text("  ").join(
        widgets.badge(label, source.labels)
        + ("" if start is None else f" {lines.duration(max(0, source.offset - start))}")
        for label, start in source.playing.items()
    )
    fits = line.cell_len <= width
    return line if fits else widgets.badges(list(source.playing), source.labels, max(1, width))


def _presence(source: Station, width: int, rows: int) -> list[Text]:
    """Each class's presence now and over time, above the leading sound over time."""
    labels, presence = source.labels, source.presence
    names = min(16, max([_MARGIN - 2, *map(cell_len, labels)]))
    bar = max(4, width // 8)
    left = names + bar + 8
    span = max(1, width - left - 2)
    moments = list(source.moments)[-span:]
    shown = _most_present(source, moments, rows)
    heading = "presence" + (f", {len(shown)} of {len(presence)}" if len(presence) > rows else "")
    seconds = f"last {lines.duration(moments[-1].offset - moments[0].offset)}" if moments else ""
    page = [Text.assemble(" ", text(heading, FAINT, left), (f"{seconds:>{span}}", FAINT))]
    for label in shown:
        style, share = colour(label, labels), presence[label]
        now = (text(label, style, names), " ", widgets.bar(share, bar, style), f" {share:4.0%}  ")
        page.append(Text.assemble(" ", *now, widgets.lane(label, moments, labels, span)))
    timeline = widgets.decisions(moments, labels, span)
    page += [_GAP] if len(shown) < rows else []
    return [*page, Text.assemble(" ", text("timeline", FAINT, left), timeline)]


def _most_present(source: Station, moments: list[Moment], rows: int) -> list[str]:
    """In the model's order, and chosen by their peaks in view, so that rows seldom move."""
    presence = source.presence

    def claim(label: str) -> tuple[bool, bool, float]:
        peak = max([presence[label], *(moment.presence.get(label, 0) for moment in moments)])
        played = any(label in moment.playing for moment in moments)
        return label in source.playing, played, round(peak, 1)

    best = sorted(presence, key=claim, reverse=True)[:rows]
    return [label for label in presence if label in best]


def _overview(board: Board, sources: list[Station], width: int, room: int) -> list[Text]:
    alike = Counter(source.name for source in sources)
    names = [
        source.name if alike[source.name] == 1 else f"{source.name} at {source.endpoint[6:]}"
        for source in sources
    ]
    left = min(width // 3, max(_MARGIN - 2, *map(cell_len, names)))
    playing = max(12, width // 4)
    heading = f" {'source':{left}} {'playing':{playing}} {'level, dBFS':18}  {'votes':10} timeline"
    page = [_GAP, text(heading, FAINT)]
    shown = len(sources) if len(sources) < room else max(1, room - 2)
    for name, source in zip(names[:shown], sources, strict=False):
        summary = _summary(board, source, playing, width - left - 3)
        page.append(Text.assemble(" ", text(name, "bold", left), " ", summary))
    if shown < len(sources):
        page.append(text(f" and {len(sources) - shown} more in a taller window", FAINT))
    return page


def _summary(board: Board, source: Station, playing: int, width: int) -> Text:
    decision = source.decision
    if decision is None or not board.is_listening(source):
        return text(*_health(board, source))
    if source.playing:
        heard = widgets.badges(list(source.playing), source.labels, playing)
    else:
        heard = text(f"({decision.label})", FAINT, playing)
    votes = widgets.votes(decision)
    votes.truncate(10, overflow="crop", pad=True)
    now = Text.assemble(heard, " ", _level(source, 13), "  ", votes, " ")
    return now + widgets.decisions(list(source.moments), source.labels, max(1, width - len(now)))


def _level(source: Station, width: int) -> Text:
    newest = source.snapshot or source.decision
    level = newest.level_db if newest else widgets.FLOOR_DB
    gate = source.status.gate_db if source.status else None
    return widgets.meter(level, gate, max(width, 4)) + f" {level:4.0f}"


def _health(board: Board, source: Station) -> tuple[str, str]:
    """The state in words, and its style."""
    if board.is_stale(source):
        stopped = source.status and source.status.state == "stopping"
        quiet = lines.duration(board.now - source.heard_at)
        return f"{'stopped' if stopped else 'not publishing'}: no message for {quiet}", "red"
    status = source.status
    if status and status.state != "listening":
        return lines.state_and_reason(status), "yellow"
    # A reason from before the label changed would contradict it.
    if status is None or status.offset < source.label_since:
        return "listening", "green"
    return lines.state_and_reason(status), "green"


def _events(board: Board, rows: int, name_sources: bool) -> list[Text]:
    labels = {source.name: source.labels for source in board.sources.values()}
    page: list[Text] = []
    for event in islice(reversed(board.events), max(1, rows)):
        when = f"{lines.clock(event.time)}  {event.source + '  ' if name_sources else ''}"
        label = text(event.label, colour(event.label, labels.get(event.source, ())))
        what = f" {lines.what_happened(event)}"
        page.append(_row("" if page else "events", text(when, FAINT), label, what))
    return page or [_row("events", ("none yet", FAINT))]


def _footer(board: Board, width: int) -> Text:
    # The sources of one daemon share its counters.
    daemons = {s.endpoint: s.status for s in board.sources.values() if s.status}.values()
    losses = {
        "device overflows": sum(status.lost.device_overflows for status in daemons),
        "overrun samples": sum(status.lost.ring_overrun_samples for status in daemons),
        "stale samples": sum(status.lost.stale_samples for status in daemons),
        "samples in outages": sum(status.lost.outage_samples for status in daemons),
        "missed messages": board.missed,
    }
    if lost := " · ".join(f"{name} {count:,}" for name, count in losses.items() if count):
        health = text(lost, "yellow")
    elif daemons:
        tick = max(status.ticks.mean_us for status in daemons)
        health = text(f"nothing lost · {tick:.0f} µs a tick", FAINT)
    else:
        health = text("no status yet", FAINT)
    return _rule(health, "Ctrl-C quits", width)


def _rule(left: Text, right: str, width: int) -> Text:
    note = text(right, FAINT)
    fill = "─" * max(1, width - left.cell_len - note.cell_len - 4)
    return Text.assemble(" ", left, (f" {fill} ", FAINT), note)


def _row(heading: str, *parts: Text | str | tuple[str, str]) -> Text:
    return Text.assemble((f" {heading}".ljust(_MARGIN), FAINT), *parts)


def _paragraph(heading: str, words: str, style: str, width: int) -> list[Text]:
    wrapped = textwrap.wrap(printable(words), max(20, width - _MARGIN - 1), max_lines=4)
    return [_row("" if n else heading, text(line, style)) for n, line in enumerate(wrapped)]


def _short(name: str) -> str:
    """A device's name as it is, or a file's without its folders."""
    return name.rpartition("/")[2] if name.startswith("/") else name


def _natural_order(source: Station) -> tuple[str, str, int, str]:
    """Channel 2 before channel 10."""
    daemon, _, channel = source.name.partition("/")
    return daemon, source.endpoint, len(channel), channel
