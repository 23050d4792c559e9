"""`dlsm-live train`."""

from pathlib import Path

import click

from dlsm_live.cli.display.progress import ProgressBar
from dlsm_live.cli.display.terminal import printable
lazy from dlsm_live.cli.display.report import as_text
lazy from dlsm_live.evaluation.scoring import score
lazy from dlsm_live.learning.teaching import teach
lazy from dlsm_live.model.file import check_destination


@click.command("train")
@click.argument("data", type=Path)
@click.option(
    "-o", "--output", metavar="MODEL", type=Path, required=True, help="The file to write."
)
@click.option(
    "--recipe",
    metavar="NAME|FILE.toml",
    default="default",
    show_default=True,
    help="default, paper, or a file of changes to either.",
)
@click.option("--extend", metavar="NAME|PATH", help="Add to this model, and keep its classes.")
@click.option(
    "--other", metavar="CLASS", multiple=True, help="This class is sound to ignore. Repeatable."
)
@click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), metavar="N", default=0, show_default=True
)
@click.option(
    "--no-memory",
    is_flag=True,
    help="Keep no examples of the recordings in the model. It then cannot be extended.",
)
def command(
    data: Path,
    output: Path,
    recipe: str,
    extend: str | None,
    other: tuple[str, ...],
    seed: int,
    no_memory: bool,
) -> None:
    """Make a model from recordings, and score it on some that it held out.

    DATA is a folder with a subfolder for each class, or a CSV with path and label columns.
    Sounds to ignore go in the class `other`.
    """
    check_destination(output)
    with ProgressBar(announce=True) as bar:
        model, trial, held_out, remarks = teach(
            data,
            recipe,
            seed,
            extend=extend,
            other=other,
            memory=not no_memory,
            progress=bar,
            warn=bar.warn,
        )
        report = score(trial, held_out, bar, bar.warn)
    model.save(output)

    print(printable(f"Wrote {output}, with the classes {', '.join(model.labels)}."))
    if bar.warnings:
        print(f"{bar.warnings} of the files could not be used.")
    if report.classes:
        print("\nOn held-out recordings, before it learnt those too:\n", as_text(report), sep="\n")
    for remark in remarks:
        print(printable(remark))
