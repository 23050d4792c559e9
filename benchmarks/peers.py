"""The pretrained taggers, with a head trained on our own scenes. They run in their own Python."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from benchmarks.figures import Answers, from_beliefs
from dlsm_live.model.parts import RATE, SNAPSHOT_SAMPLES, WINDOW_SNAPSHOTS, Floats
from pretraining import corpus, library
from pretraining.casting import Troupe
from pretraining.network import FAVOUR

NAMES = {"yamnet": "YAMNet", "mn04": "EfficientAT mn04"}
_PEERS = corpus.SHARED / "peers"
_STEPS, _BATCH, _UNITS = 2500, 256, 256


def log_odds(name: str, seconds: Floats) -> Floats:
    """A tagger's outputs for each second. The level is made the same, as the heads then do best."""
    with tempfile.TemporaryDirectory() as folder:
        given, taken = Path(folder, "in.npy"), Path(folder, "out.npy")
        np.save(given, seconds * (0.05 / (seconds.std(axis=1, keepdims=True) + 1e-9)))
        subprocess.run([_PEERS / "python", _PEERS / "taggers.py", name, given, taken], check=True)
        scores = np.clip(np.load(taken), 1e-12, 1 - 1e-6)
    return np.log(scores / (1 - scores), dtype=np.float32)


def heard_shelves(work: Path, seed: int, count: int) -> dict[str, np.ndarray]:
    """Both taggers on a window from each scene of the first shelves, with its truth."""
    paths, troupe = [work / f"peers-{seed}-{shelf}.npz" for shelf in range(count)], None
    for shelf, path in enumerate(paths):
        if not path.exists():
            troupe, rows = troupe or Troupe(work), []
            for index, (scene, members, truth) in enumerate(library.scenes_of(troupe, seed, shelf)):
                first = index % WINDOW_SNAPSHOTS
                second = scene.samples[first * SNAPSHOT_SAMPLES :][:RATE]
                window = (each[first + WINDOW_SNAPSHOTS - 1, 1] for each in truth)
                rows.append((second, *window, library.folds_of(members)))
            seconds, leading, present, folds = map(np.array, zip(*rows, strict=True))
            outputs = {name: log_odds(name, seconds) for name in NAMES}
            np.savez(path, leading=leading, present=present, folds=folds, **outputs)
    shelves = [dict(np.load(path)) for path in paths]
    return {key: np.concatenate([shelf[key] for shelf in shelves]) for key in shelves[0]}


def peer_answers(name: str, heard: dict[str, np.ndarray], without: int, tests: Floats) -> Answers:
    """From a head with one hidden layer, which says which classes sound and which one leads."""
    used = heard["folds"] & 1 << without == 0
    inputs, leading, present = (torch.tensor(heard[k][used]) for k in (name, "leading", "present"))
    centre, spread, classes = inputs.mean(0), inputs.std(0) + 1e-3, len(corpus.CLASSES)
    torch.manual_seed(0)
    layers = nn.Linear(len(centre), _UNITS), nn.ReLU(), nn.Dropout(0.3)
    head = nn.Sequential(*layers, nn.Linear(_UNITS, 2 * classes))
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
    plan = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=_STEPS, pct_start=0.1)
    for rows in torch.randint(len(inputs), (_STEPS, _BATCH)):
        leads, sounds = head((inputs[rows] - centre) / spread).split(classes, -1)
        truth = (present[rows] == 1).float(), (present[rows] >= 0).float()
        loss = 8 * functional.binary_cross_entropy_with_logits(sounds, *truth)
        optimiser.zero_grad()
        (loss + functional.cross_entropy(leads, leading[rows])).backward()
        optimiser.step()
        plan.step()
    with torch.no_grad():
        leads, sounds = head.eval()((torch.tensor(tests) - centre) / spread).split(classes, -1)
    # The factors that our own classes get.
    beliefs, named = (leads + FAVOUR[:classes]).softmax(-1).numpy(), leads.softmax(-1).numpy()
    labels = np.column_stack([named[:, :2], named[:, 2:].sum(axis=1)]) * FAVOUR[-3:].exp().numpy()
    return from_beliefs(labels, beliefs, sounds.sigmoid().numpy())
