"""Accuracy on unheard instruments, beside the peers: python -m benchmarks.accuracy

Each fold is scored by models tuned without it, and the check part by the bundled ones. Needs
what pretraining needs. What is done is kept in its work folder, so a stopped run goes on.
"""

import argparse
import functools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from benchmarks import peers
from benchmarks.figures import Answers, figures, from_beliefs, live_answers
from benchmarks.tables import print_table
from benchmarks.windows import Windows, cut_windows
from dlsm_live.engine.stepper import Stepper
from dlsm_live.model.file import load_model
from dlsm_live.model.parts import Model
from pretraining import build, corpus, library
from pretraining.export import to_model
from pretraining.front_end import deaf_model
from pretraining.network import Network
from pretraining.tuning import Schedule, tune

FOLD_STEPS = 3000


def fold_network(options: argparse.Namespace, fold: int, *, liquids: bool = True) -> Network:
    name = f"{'fold' if liquids else 'no-liquids'}-{fold}-{build.prepare(options)}.pt"
    shelves, schedule = (
        library.open_library(options.work, options.seed, options.shelves),
        Schedule(options.steps),
    )
    return tune(shelves, options.work / name, schedule, options.seed, without=fold, liquids=liquids)


def fold_models(options: argparse.Namespace, part: int) -> tuple[Model, Model]:
    """`default` and `instruments`, as they are when that part is unheard."""
    if part == corpus.CHECK:
        return load_model("default"), load_model("instruments")
    network = fold_network(options, part)
    return to_model(network, corpus.LABELS), to_model(network, corpus.CLASSES)


def _without_synapses(model: Model) -> Model:
    slow = model.feed.slow._replace(weights=0 * model.feed.slow.weights)
    return replace(model, feed=model.feed._replace(slow=slow))


@torch.no_grad()
def _answers_without_liquids(network: Network, windows: Windows) -> Answers:
    """The engine has no such model, so PyTorch runs it on the live front end's channels."""
    front_end, beliefs = deaf_model(), []
    for seconds in np.array_split(windows.seconds, 50):
        heard = (library.hear(Stepper(front_end, record=True), second) for second in seconds)
        channels, audible = (torch.tensor(np.array(each)) for each in zip(*heard, strict=True))
        outputs = network(channels * library.CHANNEL_STEPS, audible)
        each = (
            outputs.leading_label.softmax(-1),
            outputs.leading.softmax(-1),
            outputs.present.sigmoid(),
        )
        beliefs.append([values[:, :, -1, 1].mean(0).numpy() for values in each])
    return from_beliefs(*map(np.concatenate, zip(*beliefs, strict=True)))


def _systems(
    options: argparse.Namespace, part: int, windows: Windows
) -> dict[str, Callable[[], list[Answers]]]:
    """Where a system has several answers, the table gives their mean figure."""
    models = functools.cache(lambda: fold_models(options, part))
    live = functools.cache(lambda: live_answers(*models(), windows))

    def peer(name: str) -> list[Answers]:
        heard = peers.heard_shelves(options.work, options.seed, options.peer_shelves)
        return [peers.peer_answers(name, heard, part, peers.log_odds(name, windows.seconds))]

    systems = {"vote": lambda: live()[:1], "one-liquid": lambda: live()[1:]}
    if part != corpus.CHECK:
        systems |= {
            "no-synapses": lambda: live_answers(*map(_without_synapses, models()), windows)[:1],
            "no-liquids": lambda: [
                _answers_without_liquids(fold_network(options, part, liquids=False), windows)
            ],
        }
    return systems | {name: functools.partial(peer, name) for name in peers.NAMES}


def _print(title: str, parts: list[Windows], answers: dict[str, list[list[Answers]]]) -> None:
    windows = Windows(np.zeros(0, np.float32), [take for part in parts for take in part.takes])
    columns = [
        [
            figures(windows, Answers(*map(np.concatenate, zip(*one, strict=True))))
            for one in zip(*each, strict=True)
        ]
        for each in answers.values()
    ]
    rows = (
        [key, *("{:.1f} / {:.1f}".format(*np.mean([f[key] for f in c], axis=0)) for c in columns)]
        for key in columns[0][0]
    )
    print_table([f"{title}, {len(windows.takes) // 2:,} windows: % clean / room", *answers], rows)


def main() -> None:
    parser = build.common_options(__doc__, FOLD_STEPS)
    parser.add_argument("--peer-shelves", type=int, default=20)
    parser.add_argument("--only", nargs="+", metavar="SYSTEM", help="columns of the table")
    parser.add_argument("--parts", nargs="+", type=int, default=range(corpus.CHECK + 1))
    options = parser.parse_args()
    run = build.prepare(options)
    for title, among in (("Folds", range(corpus.FOLDS)), ("Check", [corpus.CHECK])):
        parts, answers = [], defaultdict(list)
        for part in (part for part in options.parts if part in among):
            parts.append(windows := cut_windows(part))
            for name, answer in _systems(options, part, windows).items():
                if options.only and name not in options.only:
                    continue
                size = options.peer_shelves if name in peers.NAMES else run
                kept = options.work / f"answers-{name}-{part}-{size}.npz"
                if not kept.exists() or part == corpus.CHECK:  # the bundled models may be new
                    np.savez(kept, *zip(*answer(), strict=True))
                answers[name].append(list(map(Answers, *np.load(kept).values(), strict=True)))
        if parts:
            _print(title, parts, answers)


if __name__ == "__main__":
    main()
