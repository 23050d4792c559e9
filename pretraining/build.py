"""Builds `default` and `instruments` from the corpus: python -m pretraining.build

Run it again after a stop, and it goes on where it was. Needs the pretrain extra, FluidSynth and
its two sound fonts, and 8 GB of disk.
"""

import argparse
import zlib
from dataclasses import replace
from pathlib import Path

import torch

from pretraining import library, memory
from pretraining.casting import Troupe
from pretraining.corpus import CLASSES, CORPUS, LABELS
from pretraining.export import to_model
from pretraining.tuning import Schedule, tune

ROOT = Path(__file__).parents[1]
SHELVES = 130
_SHAPING = ["pretraining"]
_SHAPING += [f"dlsm_live/{name}" for name in ("learning", "scenes", "audio", "engine", "model")]


def work_folder() -> Path:
    """Named for the code and the corpus, so that nothing is reused after either has changed."""
    sources = [path for folder in _SHAPING for path in sorted((ROOT / folder).rglob("*.py"))]
    checksum = zlib.crc32(b"".join(map(Path.read_bytes, [*sources, CORPUS / "manifest.csv"])))
    return ROOT / f"build/pretraining-{checksum:08x}"


def common_options(description: str | None, steps: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--shelves", type=int, default=SHELVES, help="thousands of scenes")
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--work", type=Path, help="where scenes and checkpoints are kept")
    return parser


def prepare(options: argparse.Namespace) -> str:
    """Makes the work folder. Returns what checkpoints of these options are named."""
    torch.set_num_threads(1)  # a second thread gains little on layers this small
    options.work = options.work or work_folder()
    options.work.mkdir(parents=True, exist_ok=True)
    return f"{options.seed}-{options.shelves}-{options.steps}"


def main() -> None:
    parser = common_options(__doc__, Schedule().steps)
    parser.add_argument("--folder", type=Path, default=ROOT / "models")
    options = parser.parse_args()
    name = prepare(options)
    shelves = library.open_library(options.work, options.seed, options.shelves)
    network = tune(shelves, options.work / f"all-{name}.pt", Schedule(options.steps), options.seed)
    instruments, default = to_model(network, CLASSES), to_model(network, LABELS)
    remembered = memory.remember(instruments, Troupe(options.work), options.seed)
    facts = {"recipe": "default", "data": "corpus/train", "seed": options.seed}
    facts |= {"scenes": options.shelves * library.SHELF, "steps": options.steps}
    for title, model in (
        ("instruments", replace(instruments, memory=remembered)),
        ("default", replace(default, memory=memory.among_labels(remembered))),
    ):
        model.described(**facts).save(options.folder / f"{title}.npz")


if __name__ == "__main__":
    main()
