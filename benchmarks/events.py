"""Events on unheard instruments, and accuracy in a long stream: python -m benchmarks.events

It uses the fold models of benchmarks.accuracy, and takes the same options.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy import FOLD_STEPS, fold_models
from benchmarks.tables import print_table
from benchmarks.windows import cut_windows, through_room, with_noise
from dlsm_live import Classifier
from dlsm_live.model.parts import RATE, SNAPSHOT_SAMPLES, WINDOW_SNAPSHOTS, Floats, Model
from pretraining import build, corpus

_NOTES, _PASSAGES = 15, 5
_LEAD_IN, _LEAD_OUT = 1.5, 3.0
_FADE = np.linspace(1, 0, 400, dtype=np.float32)


class Sound(NamedTuple):
    kind: str  # passage, duet, or a kind of clip that should start no event
    samples: Floats
    in_room: bool
    playing: dict[str, tuple[float, float]]  # from the first note's start to the last one's end


class Heard(NamedTuple):
    sound: Sound
    spans: dict[str, list[tuple[float, float]]]  # between each event's two messages
    first_right: float  # the first snapshot, once the sound has begun, whose label is right


def _passage(notes: Sequence[Floats], rng: np.random.Generator) -> Floats:
    """Notes of 0.3 to 1 s, with rests of up to a third of a second."""
    played = []
    for index in rng.integers(len(notes), size=_NOTES):
        note = notes[index][: int(RATE * rng.uniform(0.3, 1))].copy()
        note[-len(_FADE) :] *= _FADE
        played += [np.zeros(rng.integers(RATE // 3), np.float32), note / note.std() / 30]
    return np.concatenate(played[1:])


def sounds_of(part: int) -> Iterator[Sound]:
    rng, rooms = np.random.default_rng(part), corpus.responses(check=True)

    def both(kind: str, dry: Floats, playing: dict[str, tuple[float, float]]) -> Iterator[Sound]:
        wet = through_room(dry, rooms[rng.integers(len(rooms))], rng)
        yield Sound(kind, dry, False, playing)
        yield Sound(kind, with_noise(wet, part, rng), True, playing)

    def together(kind: str, tunes: dict[str, Floats]) -> Iterator[Sound]:
        start = int(_LEAD_IN * RATE + rng.integers(SNAPSHOT_SAMPLES))
        dry = np.zeros(start + max(map(len, tunes.values())) + int(_LEAD_OUT * RATE), np.float32)
        for tune in tunes.values():
            dry[start : start + len(tune)] += tune
        return both(
            kind, dry, {n: (start / RATE, (start + len(t)) / RATE) for n, t in tunes.items()}
        )

    groups = {name: defaultdict(list) for name in corpus.LABELS[:2]}
    for clip in (clip for clip in corpus.manifest() if clip.part == part):
        if clip.kind in ("speech", "ambient", "instrument"):
            yield from both(clip.kind, clip.samples, {})
        elif clip.kind != "room" and clip.midi > 0:
            groups[clip.label][clip.group].append(clip.samples)
    for name, instruments in groups.items():
        for notes in list(instruments.values()) * _PASSAGES:
            yield from together("passage", {name: _passage(notes, rng)})
    for _ in range(3 * _PASSAGES):
        players = {
            name: list(each.values())[rng.integers(len(each))] for name, each in groups.items()
        }
        yield from together("duet", {name: _passage(notes, rng) for name, notes in players.items()})


def listen(model: Model, sound: Sound) -> Heard:
    classifier, spans, began = Classifier(model, source=""), defaultdict(list), {}
    first_right = np.inf
    for message in classifier.process(sound.samples) + classifier.flush():
        if message.topic == "event" and message.state == "start":
            began[message.label] = message.offset
        elif message.topic == "event":
            spans[message.label].append((began[message.label], message.offset))
        elif message.topic == "snapshot" and message.label in sound.playing:
            delay = message.offset - sound.playing[message.label][0]
            first_right = min(first_right, delay if delay > 0 else np.inf)
    return Heard(sound, spans, first_right)


def event_figures(heard: Sequence[Heard]) -> Iterator[tuple[str, str]]:
    def of(kind: str) -> list[Heard]:
        return [each for each in heard if each.sound.kind == kind]

    passages = [(each, *item) for each in of("passage") for item in each.sound.playing.items()]
    found = [(each.spans[name], played) for each, name, played in passages if each.spans.get(name)]
    single = sum(len(h.spans.get(name, ())) == 1 == len(h.spans) for h, name, _ in passages)
    yield f"Passages found, of {len(passages)}", str(len(found))
    yield "With just one event", str(single)
    yield (
        "Onset to the first right snapshot, s",
        f"{np.median([h.first_right for h, *_ in passages]):.3f}",
    )
    yield "First note to the start, s", f"{np.median([s[0][0] - p[0] for s, p in found]):.2f}"
    yield "Last note to the end, s", f"{np.median([s[-1][1] - p[1] for s, p in found]):.2f}"
    for name in corpus.LABELS[:2]:
        covered = [
            sum(
                max(min(last, end) - max(first, start), 0)
                for start, end in each.spans.get(name, ())
            )
            / (last - first)
            for each in of("duet")
            for first, last in [each.sound.playing[name]]
        ]
        yield f"Of the {name}'s playing in a duet, % covered", f"{100 * np.mean(covered):.0f}"
    for kind in ("speech", "ambient", "instrument"):
        count = sum(len(spans) for each in of(kind) for spans in each.spans.values())
        hours = sum(len(each.sound.samples) for each in of(kind)) / RATE / 3600
        yield (
            f"False events in {60 * hours:.0f} min of {kind} (an hour)",
            f"{count} ({count / hours:.0f})",
        )


def in_a_long_stream(model: Model, part: int) -> np.ndarray:
    """(windows, 3): whether the label is right alone, at -55 dBFS, and after ten minutes."""
    windows, rng = cut_windows(part), np.random.default_rng(part)
    solos = rng.permutation(np.flatnonzero(windows.column("form") == "solo"))[:800]
    stream, length, right = Classifier(model), WINDOW_SNAPSHOTS * SNAPSHOT_SAMPLES, []
    stream.process(windows.seconds[np.resize(solos[::-1], 600), :length].ravel())
    for row in solos:
        second, label = windows.seconds[row, :length], windows.takes[row].clip.label
        answers = (
            Classifier(model).process(second),
            Classifier(model).process(second * (10 ** (-55 / 20) / second.std())),
            stream.process(second),
        )
        right.append(
            [[m for m in each if m.topic == "window"][-1].label == label for each in answers]
        )
    return np.array(right)


def main() -> None:
    options = build.common_options(__doc__, FOLD_STEPS).parse_args()
    models = [fold_models(options, part)[0] for part in range(corpus.CHECK + 1)]
    heard = [listen(model, sound) for part, model in enumerate(models) for sound in sounds_of(part)]
    clean, in_room = (
        dict(event_figures([each for each in heard if each.sound.in_room == room]))
        for room in (False, True)
    )
    print_table(["Events", "Clean", "Room"], ([key, clean[key], in_room[key]] for key in clean))
    right = np.concatenate(list(map(in_a_long_stream, models, range(len(models)), strict=True)))
    titles = "Alone", "At -55 dBFS", "Butted together, after ten minutes"
    print_table(
        ["Windows", "% right"], zip(titles, np.round(100 * right.mean(axis=0), 1), strict=True)
    )


if __name__ == "__main__":
    main()
