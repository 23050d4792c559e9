"""`dlsm-live evaluate`."""

from pathlib import Path
lazy import json

import click
lazy import msgspec

from dlsm_live.cli.display.progress import ProgressBar
from dlsm_live.cli.options import model_option
lazy from dlsm_live.cli.display.plots import check_plot, plot_confusion
lazy from dlsm_live.cli.display.report import answers_given, as_text
lazy from dlsm_live.evaluation.scoring import evaluate


@click.command("evaluate")
@click.argument("data", type=Path)
@model_option
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option("--plot", metavar="FILE.png", type=Path, help="Draw the confusion matrix.")
def command(data: Path, model: str, as_json: bool, plot: Path | None) -> int:
    """Score a model through the live code.

    DATA is a folder with a subfolder for each class, or a CSV with path and label columns.
    A file that cannot be used is named, the rest go on, and the exit code is 1.
    """
    if plot:
        check_plot(plot)
    with ProgressBar(announce=False) as bar:
        report = evaluate(data, model, progress=bar, warn=bar.warn)
    print(json.dumps(msgspec.to_builtins(report)) if as_json else as_text(report))
    if plot:
        answers = answers_given(report)
        counts = [[row[answer] for answer in answers] for row in report.confusion.values()]
        title = f"Windows of {data.resolve().name}, heard by {Path(model).name}"
        plot_confusion(plot, list(report.confusion), answers, counts, title)
    return 1 if bar.warnings else 0
