"""`dlsm-live classify`."""

from functools import partial
from pathlib import Path

import click

from dlsm_live.cli.display.terminal import warn
from dlsm_live.cli.options import model_option
from dlsm_live.errors import DlsmError, UsageError


@click.command("classify")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@model_option
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each file.")
@click.option("--timeline", is_flag=True, help="Print the messages that a daemon would publish.")
@click.option(
    "--plot",
    metavar="FILE.png",
    type=Path,
    help="Draw one file's spectrum, spikes, votes and decisions.",
)
@click.option(
    "--labels",
    metavar="FILE.txt",
    type=Path,
    help="Write one file's events as an Audacity label track.",
)
def command(
    paths: tuple[str, ...],
    model: str,
    as_json: bool,
    timeline: bool,
    plot: Path | None,
    labels: Path | None,
) -> int:
    """Label audio files, and those in folders, as fast as possible. A PATH of - reads a pipe.

    A file that cannot be used is named, the rest go on, and the exit code is 1.
    """
    files, complete = _find_files(paths)
    if not files:
        return 1
    if (plot or labels) and len(files) > 1:
        raise UsageError(f"--plot and --labels take one audio file, but there are {len(files)}")
    if labels and labels.suffix.lower() != ".txt":  # Also keeps a recording from being overwritten.
        raise UsageError(f"{labels}: a label track's name must end in .txt")

    from dlsm_live.cli.display import plots

    if plot:
        plots.check_plot(plot)
    if labels:
        plots.check_writable(labels)

    from dlsm_live.cli.display import label_track, picture, verdicts
    from dlsm_live.listening.files import Observer, classify_file
    from dlsm_live.model.file import load_model
    from dlsm_live.parallel import in_parallel

    loaded = load_model(model)
    track = label_track.LabelTrack(loaded)
    observers: list[Observer] = [verdicts.Timeline()] if timeline else []
    if plot or labels:
        observers.append(track)
    if plot:
        observers.append(trace := picture.Trace(loaded))
    classify = partial(classify_file, model=loaded, observers=observers)
    # Observers need one file after another, and a pipe must stay within reach of Ctrl-C.
    in_turn = observers or len(files) == 1
    for outcome in map(classify, files) if in_turn else in_parallel(classify, files):
        if outcome.verdict.snapshots:
            if not timeline:
                print((verdicts.as_json if as_json else verdicts.as_text)(outcome), flush=True)
            if labels:
                track.write(labels)
            if plot:
                title = f"{Path(outcome.file).name}: {outcome.verdict.label}"
                picture.draw(plot, trace, track.passages, title)
        if outcome.problem:
            warn(outcome.problem)
            complete = False
    return 0 if complete else 1


def _find_files(paths: tuple[str, ...]) -> tuple[list[str], bool]:
    """The files to read, and whether every folder could be used."""
    from dlsm_live.audio.files import find_audio

    files: list[str] = []
    complete = True
    for path in paths:
        try:
            found = list(map(str, find_audio(path))) if Path(path).is_dir() else [path]
            if not found:
                raise DlsmError(f"{path}: there are no audio files in this folder")
            files += found
        except DlsmError as error:
            warn(error)
            complete = False
    return files, complete
