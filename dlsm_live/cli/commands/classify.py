"""`dlsm-live classify`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import click
from click.core import ParameterSource

from dlsm_live.audio.folders import describe_skipped, find_audio
from dlsm_live.audio.raw import FORMATS, Raw, format_name
from dlsm_live.cli.display.terminal import warn
from dlsm_live.cli.options import model_option
from dlsm_live.errors import DlsmError, UsageError
lazy from dlsm_live.cli.display import label_track, picture, plots, verdicts
lazy from dlsm_live.forking import in_processes
lazy from dlsm_live.listening.files import Observer, Outcome, classify_file
lazy from dlsm_live.model.events import EventRule
lazy from dlsm_live.model.file import load_model
lazy from dlsm_live.model.parts import Model
lazy from dlsm_live.parallel import in_parallel
lazy from dlsm_live.service.chosen_model import chosen_model
lazy from dlsm_live.service.settings import Settings
lazy from dlsm_live.settings_file import load

_WORTH_FORKING = 200  # files


@click.command("classify")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@model_option
@click.option("--gate-db", metavar="DBFS", help="Softer is silence.  [default: the model's]")
@click.option(
    "--config",
    metavar="FILE",
    type=Path,
    help="Take the model, gate and events from a daemon's settings. Flags win over it.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each file.")
@click.option("--timeline", is_flag=True, help="Print the messages that a daemon would publish.")
@click.option(
    "--plot",
    metavar="FILE.png",
    type=Path,
    help="Draw one file's spectrum, spikes, votes and events.",
)
@click.option(
    "--labels",
    metavar="FILE.txt",
    type=Path,
    help="Write one file's events as an Audacity label track.",
)
@click.option(
    "--raw",
    metavar="FORMAT",
    help="The files have no header: s16le, f32le and so on. Needs --sample-rate.",
)
@click.option(
    "--sample-rate", metavar="HZ", type=click.IntRange(1000, 768_000), help="The rate for --raw."
)
@click.option(
    "--channels",
    metavar="N",
    type=click.IntRange(1, 512),
    help="How many channels --raw interleaves.  [default: 1]",
)
def command(
    paths: tuple[str, ...],
    model: str,
    gate_db: str | None,
    config: Path | None,
    as_json: bool,
    timeline: bool,
    plot: Path | None,
    labels: Path | None,
    raw: str | None,
    sample_rate: int | None,
    channels: int | None,
) -> int:
    """Label audio files, and those in folders, as fast as possible. A PATH of - reads a pipe.

    A file that cannot be used is named, the rest go on, and the exit code is 1.
    """
    stated = _raw_format(raw, sample_rate, channels)
    files, complete = _find_files(paths, raw=bool(stated))
    if not files:
        return 1
    if (plot or labels) and len(files) > 1:
        raise UsageError(f"--plot and --labels take one audio file, but there are {len(files)}")
    if labels:
        label_track.check_destination(labels)
    if plot:
        plots.check_plot(plot)

    loaded, gate, events = _hearing(model, gate_db, config)
    track = label_track.LabelTrack(loaded, events)
    observers: list[Observer] = [verdicts.Timeline()] if timeline else []
    if plot or labels:
        observers.append(track)
    if plot:
        observers.append(trace := picture.Trace(loaded))
    classify = partial(
        classify_file, model=loaded, observers=observers, raw=stated, gate_db=gate, events=events
    )
    for outcome in _spread(classify, files, in_turn=bool(observers)):
        if outcome.verdict.snapshots:
            if not timeline:
                print((verdicts.as_json if as_json else verdicts.as_text)(outcome), flush=True)
            if labels:
                track.write(labels)
            if plot:
                title = f"{Path(outcome.file).name}: {outcome.verdict.label}"
                picture.draw(plot, trace, track.passages, title + verdicts.players(outcome.verdict))
        if outcome.problem:
            warn(outcome.problem)
            complete = False
    return 0 if complete else 1


def _spread(
    classify: Callable[[str], Outcome], files: list[str], *, in_turn: bool
) -> Iterator[Outcome]:
    # Observers need one file after another, and a pipe must stay within reach of Ctrl-C.
    if in_turn or len(files) == 1:
        return map(classify, files)
    forks = len(files) >= _WORTH_FORKING and "-" not in files
    return in_processes(classify, files) if forks else in_parallel(classify, files)


def _hearing(
    model: str, gate_db: str | None, config: Path | None
) -> tuple[Model, float | None, dict[str, EventRule]]:
    """The model, the gate and the events' rules, as a daemon would take them."""
    if config is None and gate_db is None:
        return load_model(model), None, {}
    flags = {} if gate_db is None else {"gate_db": gate_db}
    if click.get_current_context().get_parameter_source("model") != ParameterSource.DEFAULT:
        flags["model"] = model
    settings = load(Settings, config, flags)
    return chosen_model(settings, config, flags), settings.gate_db, settings.events


def _raw_format(raw: str | None, rate: int | None, channels: int | None) -> Raw | None:
    if raw is None:
        if rate or channels:
            raise UsageError("--sample-rate and --channels describe raw samples; give --raw too")
        return None
    if format_name(raw) not in FORMATS:
        raise UsageError(f"--raw must be one of {', '.join(FORMATS)}, not {raw!r}")
    if rate is None:
        raise UsageError("raw samples do not state their rate; give --sample-rate with --raw")
    return Raw(format_name(raw), rate, channels or 1)


def _find_files(paths: tuple[str, ...], *, raw: bool) -> tuple[list[str], bool]:
    """The files to read, and whether every folder could be used."""
    files: list[str] = []
    complete = True
    for path in paths:
        try:
            found = _in_folder(path, raw=raw) if Path(path).is_dir() else [path]
            files += found
        except DlsmError as error:
            warn(error)
            complete = False
    return files, complete


def _in_folder(folder: str, *, raw: bool) -> list[str]:
    skipped: list[Path] = []
    found = find_audio(folder, skipped, raw=raw)
    if not found:
        detail = f"; {describe_skipped(skipped)}" if skipped else ""
        raise DlsmError(f"{folder}: there are no audio files in this folder{detail}")
    if skipped:
        warn(f"{folder}: {describe_skipped(skipped)}")
    return list(map(str, found))
