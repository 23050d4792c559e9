"""Test sounds, and ways to run the program and wait for it."""

import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import av
import numpy as np
import soxr

from dlsm_live.audio.conversion import Converter
from dlsm_live.audio.files import AudioFile
from dlsm_live.demo import CLIP, SOLOS

RATE = 22_050
ROOT = Path(__file__).resolve().parents[1]
PROGRAM = [sys.executable, "-m", "dlsm_live"]
DEADLINE = 120  # Generous: a loaded machine may have to compile the kernels first.
CODECS = {
    ".wav": "pcm_s16le",
    ".aiff": "pcm_s16be",
    ".flac": "flac",
    ".mp3": "libmp3lame",
    ".ogg": "libopus",
    ".m4a": "aac",
}

# A shell's `&` and `nohup` make us ignore these, and so would every child. A handler that does
# nothing protects us as well, and is not inherited.
for number in (signal.SIGINT, signal.SIGHUP):
    if signal.getsignal(number) is signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def to_mono(block):
    return Converter(RATE, RATE).convert(block)


def read_audio(path):
    """All of a file, as (frames, channels)."""
    with AudioFile(path) as audio:
        return np.concatenate(list(audio.blocks()))


@cache
def _passage(instrument, rate):
    start, end = SOLOS[instrument]
    return soxr.resample(read_audio(CLIP)[int(start * RATE) : int(end * RATE), 0], RATE, rate)


def sound(instrument, seconds=4.0, rate=RATE):
    """The `flute` or `bass` solo of the demo clip, repeated to any length, as mono float32."""
    return np.resize(_passage(instrument, rate), round(seconds * rate))


def write_audio(path, samples, rate=RATE, codec=None, repeat=1):
    """Save (frames,) or (frames, channels) in the format that the path's suffix names."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    samples = np.asarray(samples, np.float32)
    layout = f"{samples.shape[1] if samples.ndim == 2 else 1}c"
    with path.open("wb") as file, av.open(file, "w") as output:
        stream = output.add_stream(codec or CODECS[path.suffix.lower()], rate, layout=layout)
        output.start_encoding()
        for _ in range(repeat if samples.size else 0):
            frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), format="flt", layout=layout)
            frame.sample_rate = rate
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path


def run_cli(*arguments, **options):
    """Run `dlsm-live` to its end, and return the CompletedProcess with its output as text."""
    options = {"capture_output": True, "text": True, "timeout": DEADLINE} | options
    return subprocess.run([*PROGRAM, *map(str, arguments)], **options)


@contextmanager
def started(command, **options):
    """A process with its output piped, killed at the end of the block if it still runs."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def error_line(result, exit_code=1):
    """The one line with which a finished command refused its input."""
    assert result.returncode == exit_code, result.stderr
    (line,) = result.stderr.splitlines()
    return line


def free_endpoint():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


def wait_until(condition, seconds=DEADLINE):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result
