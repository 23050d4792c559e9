"""`dlsm-live explain`."""

from pathlib import Path
lazy import json

import click
lazy import msgspec

from dlsm_live.cli.display.progress import ProgressBar
from dlsm_live.cli.options import model_option
lazy from dlsm_live.cli.display.explanation import as_text, plot_explanation
lazy from dlsm_live.cli.display.plots import check_plot
lazy from dlsm_live.evaluation.explain import explain


@click.command("explain")
@click.argument("data", type=Path)
@model_option
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option("--plot", metavar="FILE.png", type=Path, help="Draw a map for each class.")
def command(data: Path, model: str, as_json: bool, plot: Path | None) -> int:
    """Show what a model's liquids attend to.

    It takes bands, harmonics, attacks and sustains out of the sound, one at a time, and shows how
    far each liquid's belief in the right class falls. DATA is as for `evaluate`.
    """
    if plot:
        check_plot(plot)
    with ProgressBar(announce=False) as bar:
        explanation = explain(data, model, progress=bar, warn=bar.warn)
    print(json.dumps(msgspec.to_builtins(explanation)) if as_json else as_text(explanation))
    if plot:
        plot_explanation(plot, explanation)
    return 1 if bar.warnings else 0
