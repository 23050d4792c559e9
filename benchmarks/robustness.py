"""The default recipe at other levels, late in a stream, and on passages and speech.

python -m benchmarks.robustness     (after benchmarks.accuracy, whose fold models it uses)
"""

from collections import defaultdict
from functools import partial

import numpy as np

from benchmarks.accuracy import kept_models
from benchmarks.tables import print_table
from benchmarks.windows import Answers, cut_windows, figures, live_answers, through_room
from dlsm_live import Classifier
from dlsm_live.model.parts import RATE, SNAPSHOT_SAMPLES, WINDOW_SNAPSHOTS
from pretraining import corpus

WINDOW_SAMPLES = WINDOW_SNAPSHOTS * SNAPSHOT_SAMPLES


def in_one_stream(models, windows, rest):
    """After nine minutes of other windows, and then in random order, `rest` samples apart."""
    labels, scores = np.empty(len(windows.seconds), "U9"), np.zeros((len(windows.seconds), 2))
    for part, model in enumerate(models):
        order = np.random.default_rng(part).permutation(np.flatnonzero(windows.parts == part))
        classifier = Classifier(model)
        for index in [*np.resize(order[::-1], 550), *order]:
            messages = classifier.process(
                np.pad(windows.seconds[index, :WINDOW_SAMPLES], (rest, 0))
            )
            window = [message for message in messages if message.topic == "window"][-1]
            labels[index], scores[index] = window.label, list(window.scores.values())[:2]
    return Answers(labels, scores)


def recall_rows(models, windows):
    def at(level_db):
        return lambda second: second * (10 ** (level_db / 20) / second.std())

    cases = {"As recorded": lambda: live_answers(models, windows)}
    cases |= {
        f"At {db} dBFS": lambda db=db: live_answers(models, windows, at(db))
        for db in (-50, -30, -10)
    }
    for name, rest in (("0.2 s apart", SNAPSHOT_SAMPLES), ("with no gap", 0)):
        cases[f"From a stream's tenth minute on, {name}"] = partial(
            in_one_stream, models, windows, rest
        )
    for name, answer in cases.items():
        result = list(figures(windows, answer(), windows.parts >= 0).values())[:3]
        yield [name, *("{:.2f} / {:.2f}".format(*cell) for cell in result)]


def notes_as_they_sound(models):
    """The same notes' first and second seconds, heard without a break."""
    right = defaultdict(list)
    for clip in corpus.manifest():
        if clip.kind in ("bass", "flute") and clip.midi > 0:
            messages = Classifier(models[clip.part]).process(clip.samples[: 2 * WINDOW_SAMPLES])
            ends = [message for message in messages if message.topic == "window"][::5]
            if len(ends) == 2 and ends[1].level_db > ends[0].level_db - 26:
                right[clip.label].append([window.label == clip.label for window in ends])
    first, second = np.mean([100 * np.mean(each, axis=0) for each in right.values()], axis=0)
    count = sum(map(len, right.values()))
    print(
        f"\n{count} held notes: {first:.2f}% right in the first second, {second:.2f}% in the next"
    )


def starts(model, samples):
    messages = Classifier(model).process(samples)
    return [m.label for m in messages if m.topic == "event" and m.state == "start"]


def event_rows(models):
    rng, rooms = np.random.default_rng(0), corpus.responses(check=True)

    def both(samples):
        wet = through_room(samples, rooms[rng.integers(len(rooms))], rng)
        return samples, wet + rng.normal(0, wet.std() / 30, len(wet))

    for kind in ("speech", "ambient", "instrument"):
        clips = [clip for clip in corpus.manifest() if clip.kind == kind]
        counts = np.sum(
            [[len(starts(models[c.part], s)) for s in both(c.samples)] for c in clips], axis=0
        )
        minutes = sum(len(clip.samples) for clip in clips) / RATE / 60
        yield f"False events in {minutes:.0f} min of {kind}", "{} / {}".format(*counts)

    groups, low = defaultdict(list), []
    for clip in corpus.manifest():
        if clip.kind in ("bass", "flute") and clip.midi > 0:
            groups[clip.label, clip.part, clip.group].append(clip.samples)
            if clip.midi == 23:
                small = np.fft.rfft(clip.samples)
                hertz = np.fft.rfftfreq(len(clip.samples), 1 / RATE) + 1
                thin = np.fft.irfft(small / np.sqrt(1 + (200 / hertz) ** 8))
                low.append([starts(models[clip.part], each) == ["bass"] for each in both(thin)])
    yield (
        f"Low B found through a 200 Hz high-pass, of {len(low)}",
        "{} / {}".format(*np.sum(low, axis=0)),
    )
    passages = []
    for (label, part, _), notes in groups.items():
        for _ in range(5):
            played = [
                notes[i][: int(RATE * rng.uniform(0.3, 1))]
                for i in rng.integers(len(notes), size=15)
            ]
            rests = rng.integers(RATE // 3, size=15)
            tune = np.concatenate(
                [np.pad(n / n.std() / 30, (0, r)) for n, r in zip(played, rests, strict=True)]
            )
            passages.append([starts(models[part], each) == [label] for each in both(tune)])
    yield (
        f"Passages of 15 notes with just one event, of {len(passages)}",
        "{} / {}".format(*np.sum(passages, axis=0)),
    )


def main():
    def missing(_):
        raise SystemExit("run `python -m benchmarks.accuracy` first")

    models = kept_models("default", missing)
    rows = recall_rows(models, cut_windows())
    print_table(["% clean / room", "bass or flute", "MIDI 55-69", "with other"], rows)
    notes_as_they_sound(models)
    print_table(["Events", "Clean / room"], event_rows(models))


if __name__ == "__main__":
    main()
