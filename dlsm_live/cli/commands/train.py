"""`dlsm-live train`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dlsm_live.cli.display.progress import ProgressBar
from dlsm_live.cli.display.terminal import printable
from dlsm_live.errors import UsageError
from dlsm_live.model.labels import OTHER, problem_with

if TYPE_CHECKING:
    from dlsm_live.data.holdout import Lesson


@click.command("train")
@click.argument("data", type=Path)
@click.option(
    "-o", "--output", metavar="MODEL", type=Path, required=True, help="The file to write."
)
@click.option(
    "--recipe", type=click.Choice(["default", "paper"]), default="default", show_default=True
)
@click.option("--extend", metavar="NAME|PATH", help="Add to this model, and keep its classes.")
@click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), metavar="N", default=0, show_default=True
)
def command(data: Path, output: Path, recipe: str, extend: str | None, seed: int) -> None:
    """Make a model from recordings, and score it on some that it held out.

    DATA is a folder with a subfolder for each class, or a CSV with path and label columns.
    Sounds to ignore go in the class `other`.
    """
    import numpy as np

    from dlsm_live.cli.display.report import as_text
    from dlsm_live.data.dataset import read_dataset
    from dlsm_live.data.holdout import hold_out, read_lessons
    from dlsm_live.evaluation.scoring import evaluate
    from dlsm_live.learning import training
    from dlsm_live.model.file import check_destination, save_model

    if extend and recipe == "paper":
        raise UsageError("--extend works only with the default recipe")
    check_destination(output)
    base = training.load_base(extend) if extend else None
    known = base.labels if base else ()
    dataset = read_dataset(data, known)
    if len(labels := {*known, *dataset.labels}) == 1:
        raise UsageError(
            f'{data}: has only the class "{labels.pop()}"; add a second, such as "{OTHER}" for '
            "sounds to ignore, or add it to the bundled model with --extend default"
        )
    if problem := problem_with(list(labels | {OTHER} if recipe == "default" else labels)):
        raise UsageError(f"{data}: {problem}")

    rng = np.random.default_rng(seed)
    with ProgressBar(announce=True) as bar:
        for note in dataset.notes:
            bar.warn(note)
        lessons = hold_out(read_lessons(dataset.recordings, rng, bar, bar.warn), rng)
        stages = (
            training.teach_paper(lessons, rng, bar)
            if recipe == "paper"
            else training.teach_default(lessons, rng, bar, base)
        )
        takes = [(each.recording, each.held_from) for each in lessons if each.held_from < np.inf]
        report = evaluate(next(stages), takes, bar, bar.warn)
        model = next(stages)
    facts = {"recipe": recipe, "seed": seed, "recordings": len(lessons), "extended": bool(base)}
    save_model(output, model.described(**facts))

    print(printable(f"Wrote {output}, with the classes {', '.join(model.labels)}."))
    if bar.warnings:
        print(f"{bar.warnings} of the files could not be used.")
    if report.classes:
        print("\nOn held-out recordings, before it learnt those too:\n", as_text(report), sep="\n")
    for remark in _remarks(lessons):
        print(printable(remark))


def _remarks(lessons: list[Lesson]) -> list[str]:
    """Where the score is missing, or says less than it seems to."""
    held = [lesson for lesson in lessons if lesson.held_from < float("inf")]
    learnt = {lesson.recording[1:] for lesson in lessons if lesson.held_from}
    doubts = {
        "Too little to hold any out, so no score": (
            {lesson.recording.label for lesson in lessons} - {each.recording.label for each in held}
        ),
        "Scored on the end of their only long recording, which flatters them": (
            {lesson.recording.label for lesson in held if lesson.held_from}
        ),
        "Scored on a group that was also trained on, which flatters them": {
            lesson.recording.label
            for lesson in held
            if lesson.recording.group and not lesson.held_from and lesson.recording[1:] in learnt
        },
    }
    return [f"{doubt}: {', '.join(sorted(names))}." for doubt, names in doubts.items() if names]
