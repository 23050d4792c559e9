"""`dlsm-live evaluate`."""

from pathlib import Path

import click

from dlsm_live.cli.display.progress import ProgressBar
from dlsm_live.cli.options import model_option
from dlsm_live.errors import DlsmError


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
    import json

    import msgspec

    from dlsm_live.cli.display import plots
    from dlsm_live.cli.display.report import answers_given, as_text
    from dlsm_live.data.dataset import read_dataset
    from dlsm_live.evaluation.scoring import evaluate
    from dlsm_live.model.file import load_model

    if plot:
        plots.check_plot(plot)
    loaded = load_model(model)
    dataset = read_dataset(data, loaded.labels)
    with ProgressBar(announce=False) as bar:
        for note in dataset.notes:
            bar.warn(note)
        report = evaluate(loaded, [(each, 0.0) for each in dataset.recordings], bar, bar.warn)
    if not report.classes:
        raise DlsmError(f"{data}: none of its recordings could be used")
    print(json.dumps(msgspec.to_builtins(report)) if as_json else as_text(report))
    if plot:
        answers = answers_given(report)
        counts = [[row[answer] for answer in answers] for row in report.confusion.values()]
        title = f"Windows of {data.resolve().name}, heard by {Path(model).name}"
        plots.plot_confusion(plot, list(report.confusion), answers, counts, title)
    return 1 if bar.warnings else 0
