"""The one-second windows that accuracy is measured on, clean and in a room."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlsm_live import Classifier
from dlsm_live.model.parts import RATE, Floats, Model
from dlsm_live.stream.messages import Window
from pretraining import corpus

_PLAYING_DB, _QUIETEST_DB, _NOISE_DB = -26, -60, -20


class Windows(NamedTuple):
    seconds: Floats  # (windows, RATE)
    clips: list[corpus.Clip]
    in_room: NDArray[np.bool_]

    def column(self, name: str) -> NDArray[np.generic]:
        return np.array([getattr(clip, name) for clip in self.clips])

    @property
    def parts(self) -> NDArray[np.generic]:
        return self.column("part")


class Answers(NamedTuple):
    labels: NDArray[np.str_]
    scores: Floats  # (windows, 2): bass and flute


def _level_db(windows: Floats) -> Floats:
    return 10 * np.log10(np.mean(windows**2, axis=-1, keepdims=True) + 1e-20)


def _seconds(samples: Floats) -> Floats:
    count = max(len(samples) // RATE, 1)
    return np.pad(samples, (0, RATE))[: count * RATE].reshape(count, RATE)


def through_room(samples: Floats, response: Floats, rng: np.random.Generator) -> Floats:
    """Then through a microphone that starts at 80 to 200 Hz and ends at 5 to 9 kHz."""
    size = 1 << (len(samples) + len(response)).bit_length()
    hertz = np.maximum(np.fft.rfftfreq(size, 1 / RATE), 1)
    loss = (1 + (rng.uniform(80, 200) / hertz) ** 4) * (1 + (hertz / rng.uniform(5e3, 9e3)) ** 4)
    response = response[max(int(abs(response).argmax()) - 50, 0) :]
    spectrum = np.fft.rfft(samples, size) * np.fft.rfft(response, size) / np.sqrt(loss)
    wet = np.fft.irfft(spectrum)[: len(samples)]
    return (wet * samples.std() / wet.std()).astype(np.float32)


def cut_windows(seed: int = 0) -> Windows:
    """Every whole second of every clip that is within 26 dB of the clip's loudest."""
    rng, rooms = np.random.default_rng(seed), corpus.responses(check=True)
    clean, in_room, clips = [], [], []
    for clip in corpus.manifest():
        if clip.kind == "room":
            continue
        dry = _seconds(clip.samples)
        wet = _seconds(through_room(clip.samples, rooms[rng.integers(len(rooms))], rng))
        levels = _level_db(dry)[:, 0]
        for index in np.flatnonzero(levels > max(levels.max() + _PLAYING_DB, _QUIETEST_DB)):
            noises = corpus.noises(clip.part)
            noise = noises[rng.integers(len(noises))]
            noise = np.resize(np.roll(noise, -rng.integers(len(noise))), RATE)
            gain_db = _level_db(wet[index]) + _NOISE_DB - _level_db(noise)
            clean.append(dry[index])
            in_room.append(wet[index] + noise * 10 ** (gain_db / 20))
            clips.append(clip)
    return Windows(np.float32(clean + in_room), 2 * clips, np.repeat([False, True], len(clips)))


def last_window(model: Model, samples: Floats) -> Window:
    return [m for m in Classifier(model).process(samples) if m.topic == "window"][-1]


def live_answers(
    models: Sequence[Model], windows: Windows, change=lambda second: second
) -> Answers:
    """Each second goes through a new Classifier, with the model for its part."""
    seconds, parts = windows.seconds, windows.parts
    heard = [
        last_window(models[p], change(second)) for p, second in zip(parts, seconds, strict=True)
    ]
    scores = [(window.scores["bass"], window.scores["flute"]) for window in heard]
    return Answers(np.array([window.label for window in heard]), np.array(scores))


def figures(
    windows: Windows, answers: Answers, chosen: NDArray[np.bool_]
) -> dict[str, list[float]]:
    """Percentages among the chosen seconds, for each condition."""
    truth, kind, midi = (windows.column(name) for name in ("label", "kind", "midi"))
    instrument, middle = truth != "other", (midi >= 55) & (midi <= 69)
    bass, flute = answers.scores.T
    forced = np.select([bass > flute, bass < flute], ["bass", "flute"], "")  # a tie is wrong
    alarm = np.isin(answers.labels, ["bass", "flute"])
    named = np.where(alarm, answers.labels, "other")
    conditions = [chosen & (windows.in_room == room) for room in (False, True)]

    def share(hits: NDArray[np.bool_], among: NDArray[np.bool_]) -> list[float]:
        """The mean over the classes, so that each counts equally."""
        return [
            100 * np.mean([hits[some & (truth == c)].mean() for c in set(truth[some])] or np.nan)
            for some in (among & condition for condition in conditions)
        ]

    return {
        "bass or flute": share(forced == truth, instrument),
        "MIDI 55-69": share(forced == truth, instrument & middle),
        "with other": share(named == truth, chosen),
        **{f"false: {k}": share(alarm, kind == k) for k in ("speech", "ambient", "instrument")},
    }
