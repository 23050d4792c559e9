"""Accuracy on unheard instruments, beside the peers: python -m benchmarks.accuracy

Each fold is scored by a model trained without it, and the check part by the bundled model.
Needs the corpus and the bench extra.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.tables import print_table
from benchmarks.windows import Answers, Windows, cut_windows, figures, live_answers
from dlsm_live.model.file import load_model, save_model
from dlsm_live.model.parts import Layer, Model, Readouts
from pretraining import build as build_models
from pretraining import corpus
from pretraining.paper import fit_paper

KEPT = Path(__file__).parents[1] / "build/folds"


def kept_models(name: str, train: Callable[[int], Model], bundled: bool = True) -> list[Model]:
    """A model for each part, trained once and then kept under build/."""
    KEPT.mkdir(parents=True, exist_ok=True)
    paths = [KEPT / f"{name}-{part}.npz" for part in range(corpus.CHECK + (not bundled))]
    for part, path in enumerate(paths):
        if not path.exists():
            save_model(path, train(part))
    return [load_model(path) for path in paths] + ([load_model(name)] if bundled else [])


def alone(model: Model, liquid: int) -> Model:
    """The model in which all ten votes are one liquid's."""
    units, *parts = vars(model.readouts).values()
    copies = [liquid] * len(model.liquids.leak)
    parts = [Layer(*(a[copies] for a in p)) if isinstance(p, Layer) else p[copies] for p in parts]
    return replace(model, readouts=Readouts(units, *parts))


def our_answers(windows: Windows, options) -> Iterator[tuple[str, list[Answers]]]:
    listened = functools.cache(lambda: build_models.listen_to_corpus(options.seed, options.scenes))

    def train(part: int, liquids: bool = True) -> Model:
        model = listened().model
        channels = np.arange(model.layout.channels, dtype=np.int32)
        inputs = None if liquids else np.tile(channels, (len(model.liquids.leak), 1))
        return build_models.fit_default(listened(), options.seed, options.steps, part, inputs)

    default = kept_models("default", train)
    yield "**default**", [live_answers(default, windows)]
    singles = ([alone(model, liquid) for model in default] for liquid in range(0, 10, 2))
    yield "One liquid alone", [live_answers(models, windows) for models in singles]
    bare = kept_models("no-liquid", functools.partial(train, liquids=False), bundled=False)
    yield "Ten read-outs, no liquid", [live_answers(bare, windows)]
    paper = kept_models("paper", functools.partial(fit_paper, options.seed))
    yield "paper", [live_answers(paper, windows)]


def main() -> None:
    parser = build_models.recipe_options(__doc__)
    parser.add_argument("--peer-scenes", type=int, default=20_000, help="0 leaves the peers out")
    options, windows = parser.parse_args(), cut_windows()
    systems = [(name, answers, np.mean) for name, answers in our_answers(windows, options)]
    if options.peer_scenes:
        from benchmarks.peers import peer_answers

        peers = peer_answers(windows, options.peer_scenes, options.seed)
        systems += [(name, answers, None) for name, answers in peers]

    for title, chosen in (("All", windows.parts >= 0), ("Check", windows.parts == corpus.CHECK)):
        rows = []
        for name, answers, combine in systems:
            every = [figures(windows, each, chosen) for each in answers]
            cells = [
                (combine or (np.min if "false" in key else np.max))([e[key] for e in every], axis=0)
                for key in every[0]
            ]
            rows.append([name, *("{:.2f} / {:.2f}".format(*cell) for cell in cells)])
        print_table([f"{title}, {chosen.sum() // 2} windows: % clean / room", *every[0]], rows)


if __name__ == "__main__":
    main()
