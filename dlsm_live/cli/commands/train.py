"""`dlsm-live train`."""

from pathlib import Path

import click

from dlsm_live.cli.display.progress import ProgressBar
from dlsm_live.cli.display.terminal import printable
lazy from dlsm_live.cli.display.report import as_text, before_and_after
lazy from dlsm_live.evaluation.scoring import score
lazy from dlsm_live.learning.extending import refuse_forgetting
lazy from dlsm_live.learning.training import Trained, train_with_trial
lazy from dlsm_live.model.file import check_destination

_LEARNT = 0.5  # the recall of its own recordings below which an extension has failed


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
    "--allow-forgetting",
    is_flag=True,
    help="Write an extended model even if an old class loses over 2 points of recall.",
)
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
    allow_forgetting: bool,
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
        trained = train_with_trial(
            data,
            recipe,
            seed,
            extend=extend,
            other=other,
            memory=not no_memory,
            progress=bar,
            warn=bar.warn,
        )
        scores = _scores(trained, bar)
    refused = not allow_forgetting and any(change.forgotten for change in trained.changes)
    if not refused:  # before any output, which may go to a closed pipe
        trained.model.save(output)
    print(scores, end="")
    for remark in trained.remarks:
        print(printable(remark))
    if bar.warnings:
        print(f"{bar.warnings} of the files could not be used.")
    if refused:
        refuse_forgetting(trained.changes, "--allow-forgetting")
    print(printable(f"Wrote {output}, with the classes {', '.join(trained.model.labels)}."))


def _scores(trained: Trained, bar: ProgressBar) -> str:
    held = score(trained.trial, trained.held_out, bar, bar.warn)
    if trained.base is None:
        heading = "On held-out recordings, before it learnt those too:"
        return f"{heading}\n\n{as_text(held)}\n" if held.classes else ""
    whole = [(recording, 0.0) for recording in trained.recordings]
    trials = (trained.base, trained.held_out), (trained.base, whole), (trained.model, whole)
    held_before, *learnt = (score(*each, bar, lambda _: None) for each in trials)
    lines = [before_and_after(trained.changes, [held_before, held], learnt)]
    lines += (
        printable(f'Most of "{name}" was not learnt: it sounds too like another class.')
        for name, each in learnt[1].classes.items()
        if each.recall is not None and each.recall < _LEARNT
    )
    return "\n".join(lines) + "\n"
