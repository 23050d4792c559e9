"""Render the demo clip: our own tune for flute, then a bass line, then a duet.

Needs Debian's fluidsynth and fluid-soundfont-gm. Run: python scripts/render_demo.py
"""

import struct
import subprocess
import tempfile
from pathlib import Path

import av
import numpy as np

from dlsm_live.audio.files import AudioFile
from dlsm_live.demo import CLIP, DUET, SECONDS, SOLOS

SOUND_FONT = "/usr/share/sounds/sf2/FluidR3_GM.sf2"
RATE = 22_050
PROGRAMS = {"flute": 73, "bass": 33}
# (MIDI note, beats); each tune is stretched to fill its passage.
SOLO_TUNES = {
    "flute": [(74, 2), (77, 1), (81, 1), (79, 2), (76, 1), (72, 1), (77, 1), (76, 1), (74, 4)],
    "bass": [(38, 2), (38, 1), (41, 1), (43, 2), (45, 1), (36, 1), (33, 2), (38, 4)],
}
DUET_TUNES = {
    "flute": [(81, 2), (79, 1), (77, 1), (79, 2), (82, 2), (81, 1), (79, 1), (76, 2), (74, 4)],
    "bass": [(38, 2), (41, 2), (43, 2), (43, 1), (40, 1), (45, 2), (33, 2), (38, 4)],
}
TICKS_PER_SECOND = 1000  # 500 a beat, at MIDI's default of two beats a second


def midi_file() -> bytes:
    events = []
    for channel, (instrument, program) in enumerate(PROGRAMS.items()):
        events.append((0.0, bytes([0xC0 + channel, program])))
        for tunes, (start, end) in ((SOLO_TUNES, SOLOS[instrument]), (DUET_TUNES, DUET)):
            beat = (end - start) / sum(beats for _, beats in tunes[instrument])
            for note, beats in tunes[instrument]:
                events.append((start, bytes([0x90 + channel, note, 96])))
                start += beats * beat
                events.append((start - 0.02, bytes([0x80 + channel, note, 0])))
    events.append((SECONDS, b"\xff\x2f\x00"))
    track, now = b"", 0
    for seconds, event in sorted(events):
        wait = round(seconds * TICKS_PER_SECOND) - now
        track += bytes([0x80 | wait >> 7, wait & 0x7F]) + event
        now += wait
    header = struct.pack(">4sIHHH4sI", b"MThd", 6, 0, 1, TICKS_PER_SECOND // 2, b"MTrk", len(track))
    return header + track


def render() -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        score, sound = Path(folder, "demo.mid"), Path(folder, "demo.wav")
        score.write_bytes(midi_file())
        options = ["-niq", "-R0", "-C0", "-Ofloat", f"-r{RATE}", "-F", sound]
        subprocess.run(["fluidsynth", *options, SOUND_FONT, score], check=True)
        with AudioFile(sound) as audio:
            samples = np.concatenate(list(audio.blocks())).mean(axis=1)[: int(SECONDS * RATE)]
    # A faint hiss, as from any microphone: exact zeros would read as a dead input.
    hiss = np.random.default_rng(0).normal(0, 3e-5, len(samples))
    solo_peak = np.abs(samples[: int(DUET[0] * RATE)]).max()
    return np.round((0.5 * samples / solo_peak + hiss) * 32767).astype(np.int16)


if __name__ == "__main__":
    frame = av.AudioFrame.from_ndarray(render()[None], format="s16", layout="mono")
    frame.sample_rate = RATE
    with av.open(CLIP, "w") as output:
        stream = output.add_stream("flac", RATE, layout="mono")
        output.mux(stream.encode(frame) + stream.encode(None))
