"""The pretrained taggers on our windows: as they come, and with a linear head."""

import sys
from collections.abc import Iterator

import numpy as np

from benchmarks.windows import Answers, Windows
from dlsm_live.learning.windows import clear_snapshots
from dlsm_live.model.parts import RATE, SNAPSHOT_SAMPLES, WINDOW_SNAPSHOTS, Floats
from dlsm_live.parallel import in_parallel
from dlsm_live.scenes.staging import stage
from pretraining import corpus

sys.path.append(str(corpus.SHARED / "peers"))
from taggers import TAGGERS

NAMES = {"yamnet": "YAMNet", "mn04": "EfficientAT mn04"}
_THRESHOLD = 0.003  # under it in both classes, a tagger says other
_PENALTIES = (1e-4, 1e-3, 1e-2, 1e-1)


def _log_odds(samples: Floats) -> Floats:
    """(taggers, 527). The level is made the same, as the heads then do best."""
    samples = samples * np.float32(0.05 / (samples.std() + 1e-9))
    scores = (np.clip(TAGGERS[name](samples)[0], 1e-12, 1 - 1e-6) for name in NAMES)
    return np.array([np.resize(np.log(each / (1 - each)), 527) for each in scores], np.float32)


def _training_set(count: int, seed: int) -> tuple[np.ndarray, ...]:
    """A second from each of that many scenes, made just as for our own model."""
    rng, sources = np.random.default_rng(seed), corpus.training_sources()
    rooms, shares = corpus.training_rooms(rng), np.array([source.weight for source in sources])

    def one(rng: np.random.Generator) -> tuple[Floats, int, int]:
        while True:
            source = sources[rng.choice(len(sources), p=shares / shares.sum())]
            scene = stage(source, rooms, rng)
            clear = np.convolve(clear_snapshots(scene, source), np.ones(WINDOW_SNAPSHOTS), "valid")
            if len(starts := np.flatnonzero(clear[:-1] >= 2)):
                second = scene.samples[rng.choice(starts) * SNAPSHOT_SAMPLES :][:RATE]
                return _log_odds(second), corpus.LABELS.index(source.label), source.part

    return tuple(map(np.array, zip(*in_parallel(one, rng.spawn(count)), strict=True)))


def _head(inputs: Floats, classes: np.ndarray, penalty: float, tests: Floats) -> Floats:
    """Logistic regression with equal classes, solved with a fixed bound on its curvature."""
    centre, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-3
    inputs, tests = (
        np.pad((each - centre) / spread, ((0, 0), (0, 1)), constant_values=1)
        for each in (inputs, tests)
    )
    weighted = inputs.T * np.float32(1 / 3 / np.bincount(classes)[classes])
    step = np.linalg.inv(0.5 * weighted @ inputs + penalty * np.eye(inputs.shape[1]))
    weights = before = np.zeros((inputs.shape[1], 3))

    def beliefs(values: Floats, weights: np.ndarray) -> Floats:
        drive = values @ weights.astype(np.float32)
        odds = np.exp(drive - drive.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    for _ in range(60):
        ahead, before = weights + 0.7 * (weights - before), weights
        errors = beliefs(inputs, ahead) - np.eye(3, dtype=np.float32)[classes]
        weights = ahead - step @ (weighted @ errors + penalty * ahead)
    return beliefs(tests, weights)


def peer_answers(windows: Windows, scenes: int, seed: int) -> Iterator[tuple[str, list[Answers]]]:
    """For a head, one answer per penalty: the table gives each peer its best in every cell."""
    seconds, parts = windows.seconds, windows.parts
    for name, title in NAMES.items():
        results = in_parallel(TAGGERS[name], seconds)
        scores = np.array([(each[bass], each[flute]) for each, flute, bass in results])
        labels = np.where(scores.max(axis=1) < _THRESHOLD, 2, scores.argmax(axis=1))
        yield f"{title} as it comes", [Answers(np.array(corpus.LABELS)[labels], scores)]

    tests = np.array(list(in_parallel(_log_odds, seconds)))
    inputs, classes, folds = _training_set(scenes, seed)
    for index, title in enumerate(NAMES.values()):

        def with_penalty(penalty: float, index: int = index) -> Answers:
            beliefs = np.zeros((len(seconds), 3))
            for part in range(corpus.CHECK + 1):
                used, asked = folds != part, parts == part
                beliefs[asked] = _head(
                    inputs[used, index], classes[used], penalty, tests[asked, index]
                )
            return Answers(np.array(corpus.LABELS)[beliefs.argmax(axis=1)], beliefs[:, :2])

        yield f"{title}, linear head", list(in_parallel(with_penalty, _PENALTIES))
