"""A user's model against heads on the taggers, which learn from the same sound and scenes."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.peers import NAMES, log_odds
from dlsm_live.data.dataset import read_dataset
from dlsm_live.data.reading import load_recordings
from dlsm_live.engine.stepper import Stepper
from dlsm_live.engine.voting import WINDOW
from dlsm_live.learning.recipes.default import Course
from dlsm_live.model.parts import RATE, SNAPSHOT_SAMPLES, WINDOW_SNAPSHOTS
from dlsm_live.parallel import quietly
from dlsm_live.scenes.staging import stage
from dlsm_live.scenes.truth import truth_of

_TESTS_PER_CLASS, _PLAYING = 120, 0.1  # of the loudest second's amplitude
_STRENGTHS = (100, 10)


def _playing_seconds(sounds):
    for samples in sounds:
        count = max(len(samples) // RATE, 1)
        seconds = np.pad(samples, (0, RATE))[: count * RATE].reshape(count, RATE)
        yield from seconds[seconds.std(axis=1) >= _PLAYING * seconds.std(axis=1).max()]


def _lessons(data, labels, pretrained, rng):
    """Seconds with their classes: the recordings as they are, and a window from each scene."""
    loaded = load_recordings(read_dataset(data).recordings, rng, quietly, print)
    course = Course(loaded, labels, pretrained, rng)
    for samples, _, label in data:
        yield from ((second, labels.index(label)) for second in _playing_seconds([samples]))
    for cast in (cast for casts in course.casts() for cast in casts):
        scene = stage([actor.player for actor in cast], course.rooms, rng)
        truth = truth_of(scene, [actor.role[0] for actor in cast], len(labels), course.other)
        shares = truth.leading[WINDOW_SNAPSHOTS - 1 : -1, 1]  # the last is short of a second
        if len(clear := np.flatnonzero(shares.max(axis=1) > 0.65)):
            first = rng.choice(clear)
            yield scene.samples[first * SNAPSHOT_SAMPLES :][:RATE], shares[first].argmax()


def _scores(model, second):
    stepper = Stepper(model)
    for _ in stepper.snapshots(second):
        pass
    return stepper.ballot.votes[WINDOW] + stepper.ballot.scores[WINDOW] / 2


def errors_of_all(model, data, tests, pretrained):
    """Mean errors per class: when one of the classes must be chosen, and when `other` may be.

    Each tagger gets the best of its heads, as judged on the test itself.
    """
    rng, seconds, truth = np.random.default_rng(0), [], []
    for name, sounds in tests.items():
        some = rng.permutation(list(_playing_seconds(sounds)))[:_TESTS_PER_CLASS]
        seconds += list(some)
        truth += [model.labels.index(name)] * len(some)

    def errors(scores):
        wrong = np.array([scores[:, :-1].argmax(axis=1), scores.argmax(axis=1)]) != truth
        return np.mean([wrong[:, np.equal(truth, c)].mean(axis=1) for c in set(truth)], axis=0)

    results = {"dlsm-live": errors(np.array([_scores(model, second) for second in seconds]))}
    lessons, classes = zip(*_lessons(data, model.labels, pretrained, rng), strict=True)
    for name, title in NAMES.items():
        learnt, tested = np.split(log_odds(name, np.array([*lessons, *seconds])), [len(lessons)])
        heads = (
            make_pipeline(StandardScaler(), LogisticRegression(alpha=strength, max_iter=300))
            for strength in _STRENGTHS
        )
        tries = [errors(head.fit(learnt, classes).predict_proba(tested)) for head in heads]
        results[title] = np.min(tries, axis=0)
    return results
