"""A model's scores as text."""

from collections.abc import Sequence

from dlsm_live.cli.display.tables import table
from dlsm_live.cli.display.terminal import printable
from dlsm_live.evaluation.report import Report
from dlsm_live.model.labels import RESERVED
lazy from dlsm_live.learning.extending import Change


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _milliseconds(seconds: float | None) -> str:
    return "-" if seconds is None else f"{1000 * seconds:.0f} ms"


def answers_given(report: Report) -> list[str]:
    rows = list(report.confusion.values())
    return [name for name in rows[0] if name not in RESERVED or any(row[name] for row in rows)]


def as_text(report: Report) -> str:
    answers = answers_given(report)
    confusion = [[truth, *(row[a] for a in answers)] for truth, row in report.confusion.items()]
    classes = [
        [
            truth if truth == score.expected else f"{truth} (as {score.expected})",
            _percent(score.recall),
            f"{score.recordings_right} of {score.recordings}",
            _milliseconds(score.delay_seconds),
        ]
        for truth, score in report.classes.items()
    ]
    presence = [
        [label, _percent(score.recall), _percent(score.false_rate), _percent(score.auc)]
        for label, score in report.presence.items()
        if score.windows or score.false_rate
    ]
    presence_table = table(["presence", "found", "falsely found", "ROC area"], presence)
    unscored = ", ".join(truth for truth, score in report.classes.items() if not score.windows)
    caveat = unscored and f", without {unscored}, which gave no whole window"
    return "\n".join(
        [
            table(["windows heard as", *answers], confusion),
            "",
            table(["class", "recall", "recordings right", "delay"], classes),
            "",
            *([presence_table, ""] if presence else []),
            printable(f"Mean recall: {_percent(report.mean_recall)}{caveat}"),
            f"Median delay to the first right snapshot: {_milliseconds(report.delay_seconds)}",
            f"False events: {report.false_events} in {report.seconds / 60:.1f} min, "
            f"or {report.false_events_per_hour:.1f} an hour",
            *map(printable, report.remarks),
        ]
    )


def before_and_after(
    changes: Sequence[Change], held_out: Sequence[Report], learnt: Sequence[Report]
) -> str:
    """Of an extension. The reports come in pairs: the base's, and the extended model's."""
    rows = [
        [change.label, "remembered", change.windows, *map(_percent, (change.before, change.after))]
        for change in changes
    ]
    for where, (before, after) in (("yours, held out", held_out), ("yours, learnt", learnt)):
        for truth, now in after.classes.items():
            then = before.classes.get(truth)
            recall = then.recall if then and then.expected == now.expected else None
            rows.append([truth, where, now.windows, _percent(recall), _percent(now.recall)])
    before, after = learnt
    return (
        f"{table(['recall of', 'on sound that is', 'windows', 'before', 'after'], rows)}\n\n"
        f"False events in your recordings: {before.false_events} before, {after.false_events} after"
    )
