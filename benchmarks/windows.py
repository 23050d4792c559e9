"""The one-second windows that accuracy is measured on, clean and in a room."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlsm_live.engine.model import RATE, Floats
from scripts import corpus

_PLAYING_DB, _QUIETEST_DB, _NOISE_DB = -26, -60, -20
CONDITIONS = ("clean", "room")


class Windows(NamedTuple):
    samples: Floats  # (conditions, windows, RATE)
    clips: list[corpus.Clip]  # one per window

    def column(self, name: str) -> NDArray[np.generic]:
        return np.array([getattr(clip, name) for clip in self.clips])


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
    return Windows(np.array([clean, in_room], np.float32), clips)


def figures(windows: Windows, answers: NDArray[np.str_], scores: Floats) -> dict[str, float]:
    """Percentages for one condition. `scores` is (windows, 2), for bass and flute."""
    truth, kind, midi = (windows.column(name) for name in ("label", "kind", "midi"))
    instrument, middle = truth != "other", (midi >= 55) & (midi <= 69)
    # Equal scores, as in silence, count as wrong.
    forced = np.select(
        [scores[:, 0] > scores[:, 1], scores[:, 0] < scores[:, 1]], ["bass", "flute"], ""
    )
    alarm = np.isin(answers, ["bass", "flute"])
    named = np.where(alarm, answers, "other")

    def recall(given: NDArray[np.str_], among: NDArray[np.bool_]) -> float:
        right = given == truth
        return 100 * np.mean([right[among & (truth == c)].mean() for c in np.unique(truth[among])])

    return {
        "bass or flute": recall(forced, instrument),
        "MIDI 55-69": recall(forced, instrument & middle),
        "with other": recall(named, np.ones_like(alarm)),
        **{
            f"false: {k}": 100 * alarm[kind == k].mean()
            for k in ("speech", "ambient", "instrument")
        },
    }
