"""What `classify` prints."""

import json
import sys

from dlsm_live.cli.display.live.lines import duration, json_line
from dlsm_live.cli.display.terminal import printable
from dlsm_live.listening.classifier import Heard
from dlsm_live.listening.files import Observer, Outcome
from dlsm_live.listening.verdict import Verdict
from dlsm_live.model.labels import RESERVED


class Timeline(Observer):
    def add(self, messages: list[Heard]) -> None:
        sys.stdout.write("".join(f"{json_line(message)}\n" for message in messages))
        sys.stdout.flush()


def as_json(outcome: Outcome) -> str:
    verdict = outcome.verdict
    scores = {label: round(score, 6) for label, score in verdict.scores.items()}
    seconds = {label: round(played, 2) for label, played in verdict.seconds.items()}
    return json.dumps(
        {"file": outcome.file, "label": verdict.label, "scores": scores, "seconds": seconds}
    )


def as_text(outcome: Outcome) -> str:
    label, scores = outcome.verdict.label, outcome.verdict.scores
    width = max(map(len, (*scores, *RESERVED)))
    score = f"{scores[label]:.0%}" if label in scores else ""
    return printable(f"{label:{width}} {score:>4}  {outcome.file}{players(outcome.verdict)}")


def players(verdict: Verdict) -> str:
    """Who played for how long, unless the label says it all."""
    played = {label: seconds for label, seconds in verdict.seconds.items() if seconds}
    if played.keys() <= {verdict.label}:
        return ""
    longest = sorted(played, key=played.__getitem__, reverse=True)
    return f"  ({', '.join(f'{label} {duration(played[label])}' for label in longest)})"
