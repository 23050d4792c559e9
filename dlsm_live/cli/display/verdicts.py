"""What `classify` prints."""

import json
import sys

from dlsm_live.cli.display.live.lines import json_line
from dlsm_live.cli.display.terminal import printable
from dlsm_live.listening.classifier import Heard
from dlsm_live.listening.files import Observer, Outcome
from dlsm_live.model.labels import RESERVED


class Timeline(Observer):
    def add(self, messages: list[Heard]) -> None:
        sys.stdout.write("".join(f"{json_line(message)}\n" for message in messages))
        sys.stdout.flush()


def as_json(outcome: Outcome) -> str:
    scores = {label: round(score, 6) for label, score in outcome.verdict.scores.items()}
    return json.dumps({"file": outcome.file, "label": outcome.verdict.label, "scores": scores})


def as_text(outcome: Outcome) -> str:
    label, scores = outcome.verdict.label, outcome.verdict.scores
    width = max(map(len, (*scores, *RESERVED)))
    score = f"{scores[label]:.0%}" if label in scores else ""
    return printable(f"{label:{width}} {score:>4}  {outcome.file}")
