"""Single notes from Debian's two MIT sound fonts, rendered once by FluidSynth."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import mido
import numpy as np

from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import RATE, Floats

FONTS = (
    Path("/usr/share/sounds/sf2/FluidR3_GM.sf2"),
    Path("/usr/share/sounds/sf3/MuseScore_General_Full.sf3"),
)
FOLD = 3  # of the corpus's own clips from the first font, from which the second derives
# A class, its General MIDI programs counted from 0, and its range.
_PROGRAMS = (
    ("bass", (33, 34, 35, 36), 26, 62),
    ("flute", (73,), 59, 96),
    ("guitar", (24, 25, 26, 27, 28, 29, 30), 40, 79),
    ("piano", (0, 1, 3), 28, 96),
    ("violin", (40, 110), 55, 96),
    ("cello", (42,), 36, 74),
    ("clarinet", (71,), 50, 89),
    ("oboe", (68,), 58, 89),
    ("oboe", (69,), 52, 79),
    ("bassoon", (70,), 34, 72),
    ("saxophone", (64, 65), 50, 84),
    ("saxophone", (66, 67), 38, 72),
    ("trumpet", (56, 59), 54, 84),
    ("trombone", (57,), 40, 72),
    ("horn", (60,), 41, 77),
    ("singing", (52, 53), 45, 79),
    (OTHER, (4, 6, 11, 12, 16, 18, 19, 20, 21, 22, 46, 80, 81, 89, 90, 104, 105, 114), 45, 87),
    (OTHER, (8, 9, 14, 78, 109), 69, 99),
    (OTHER, (58,), 29, 53),
)
_KITS = (0, 8, 16, 24, 25, 32, 40)
_DRUMS = (35, 36, 36, 35, 38, 40, 38, 37, 42, 44, 46, 42, 41, 45, 48, 49, 51, 54)
_DRUM_CHANNEL = 9
_HELD_SECONDS, _SLOT_SECONDS = 2.25, 2.5
_TICKS_PER_SECOND = 960  # at a MIDI file's default tempo


class Patch(NamedTuple):
    name: str
    program: int
    pitches: Floats
    notes: list[Floats]


def _patches() -> Iterator[tuple[str, int, list[int]]]:
    for name, programs, lowest, highest in _PROGRAMS:
        step = 1 if len(programs) == 1 and name != OTHER else 4 if name == OTHER else 2
        for program in programs:
            yield name, program, list(range(lowest, highest + 1, step))
    for kit in _KITS:
        yield "drums", kit, list(_DRUMS)


def _render(font: Path) -> Floats:
    """(notes, samples), at velocities from soft to loud."""
    track, rng = mido.MidiTrack(), np.random.default_rng(FONTS.index(font))
    held, rest = (
        int(s * _TICKS_PER_SECOND) for s in (_HELD_SECONDS, _SLOT_SECONDS - _HELD_SECONDS)
    )
    for name, program, pitches in _patches():
        on = {"channel": _DRUM_CHANNEL if name == "drums" else 0}
        track.append(mido.Message("program_change", program=program, **on))
        for pitch in pitches:
            velocity = int(rng.integers(45, 125))
            track.append(mido.Message("note_on", note=pitch, velocity=velocity, **on))
            track.append(mido.Message("note_off", note=pitch, time=held, **on))
            track.append(mido.Message("control_change", control=120, time=rest // 2, **on))
            track.append(mido.Message("control_change", control=123, time=rest // 2, **on))
    with tempfile.TemporaryDirectory() as folder:
        score, sound = Path(folder, "notes.mid"), Path(folder, "notes.raw")
        mido.MidiFile(tracks=[track]).save(score)
        options = f"-niq -R0 -C0 -r{RATE} -Ofloat -Traw -o synth.default-soundfont=".split()
        subprocess.run(["fluidsynth", *options, "-F", sound, font, score], check=True)
        stereo = np.fromfile(sound, np.float32).reshape(-1, 2)
    count, slot = sum(len(pitches) for *_, pitches in _patches()), int(_SLOT_SECONDS * RATE)
    return stereo[: count * slot].mean(axis=1).reshape(count, slot)[:, : int(_HELD_SECONDS * RATE)]


def _trimmed(note: Floats) -> Floats:
    heard = np.flatnonzero(abs(note) > 0.002 * abs(note).max())
    return note[heard[0] : max(heard[-1], heard[0] + 2000)].copy()


def patches(folder: Path) -> Iterator[Patch]:
    """The notes are kept in `folder`."""
    for font in FONTS:
        kept = folder / f"{font.stem}.npy"
        if not kept.exists():
            np.save(partial := kept.with_suffix(".partial.npy"), _render(font))
            partial.replace(kept)
        rendered = iter(np.load(kept, "r"))
        for name, program, pitches in _patches():
            notes = [(p, note) for p, note in zip(pitches, rendered, strict=False) if note.any()]
            sounding = np.array([pitch for pitch, _ in notes], np.float32)
            yield Patch(name, program, sounding, [_trimmed(np.array(note)) for _, note in notes])
