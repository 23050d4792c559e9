"""Real sound servers, private to one test or benchmark."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.helpers import DEADLINE, RATE, started, wait_until

TOOLS = Path(__file__).parent

# Loops a stereo file into JACK, where it appears as an input device called "PortAudio".
JACK_PLAYER = """
import sys, numpy, sounddevice
sounddevice.play(numpy.load(sys.argv[1]), int(sys.argv[2]), device="system", loop=True)
print(flush=True)
sys.stdin.read()
"""


def need(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"needs {', '.join(missing)}")


def _positions(channels):
    """The inputs of a large interface have no place in a room."""
    numbered = ",".join(f"aux{index}" for index in range(channels))
    return {1: "mono", 2: "front-left,front-right"}.get(channels, numbered)


class SoundServer:
    """PulseAudio or PipeWire. Give `env` to its clients."""

    def __init__(self, env, rate):
        self.env, self.rate = env, rate

    def pactl(self, *arguments):
        command = ["pactl", *arguments]
        return subprocess.check_output(command, env=self.env, text=True, timeout=DEADLINE).strip()

    def plug_in(self, sink):
        """Add another microphone, and return a function that unplugs it."""
        module = self.pactl("load-module", "module-null-sink", f"sink_name={sink}", "norewinds=1")
        return lambda: self.pactl("unload-module", module)

    def plug_in_source(self, name, channels=1):
        """Add a source that is no monitor, and hears the sink `NAME-in`. Returns its unplugging."""
        shape = [f"channels={channels}", f"channel_map={_positions(channels)}"]
        sink = self.pactl(
            "load-module", "module-null-sink", f"sink_name={name}-in", "norewinds=1", *shape
        )
        remap = ["module-remap-source", f"master={name}-in.monitor", f"source_name={name}"]
        remap += [f"master_channel_map={_positions(channels)}", "remix=no"]
        remap += [f"source_properties=device.description={name.title()}-Microphone"]
        source = self.pactl("load-module", *remap, *shape)
        wait_until(lambda: f"\t{name}\t" in self.pactl("list", "short", "sources"))
        return lambda: [self.pactl("unload-module", module) for module in (source, sink)]

    def name_devices(self, sinks):
        """Give ALSA a device of each name, which hears that sink."""
        lines = ["pcm.default { type pulse }", "ctl.default { type pulse }"]
        lines += [f'pcm."{name}" {{ type pulse device "{sink}.monitor" }}' for name, sink in sinks]
        (self.folder / "next.conf").write_text("\n".join(lines) + "\n")
        (self.folder / "next.conf").replace(self.folder / "asound.conf")

    def player(self, channels=1, sink="vmic"):
        """The command that plays raw float32 at the microphone's rate."""
        shape = [f"--rate={self.rate}", f"--channels={channels}", "--format=float32le"]
        shape.append(f"--channel-map={_positions(channels)}")
        return ["pacat", "--latency-msec=100", f"--device={sink}", *shape]

    @contextmanager
    def playing(self, samples, sink="vmic"):
        """Play (frames,) or (frames, channels) during the block. Yields the player's process."""
        with tempfile.NamedTemporaryFile() as file:
            samples.astype("<f4").tofile(file.name)
            command = self.player(samples.shape[1] if samples.ndim == 2 else 1, sink)
            with started([*command, file.name], env=self.env) as player:
                yield player

    def play(self, samples):
        with self.playing(samples) as player:
            assert player.wait(DEADLINE) == 0, player.stderr.read()


class VirtualMic(SoundServer):
    """A PulseAudio server whose default input hears what is played."""

    @property
    def folder(self):
        return Path(self.env["VMIC_DIR"])

    def signal(self, number):
        os.kill(int((self.folder / "pid").read_text()), number)

    def restart(self):
        subprocess.run([self.folder / "start"], env=self.env, check=True, timeout=DEADLINE)


@contextmanager
def virtual_mic(rate=RATE, channels=1):
    need("pulseaudio", "pactl", "pacat")
    settings = os.environ | {"VMIC_RATE": str(rate), "VMIC_CHANNELS": str(channels)}
    report = r"env | grep -E '^(VMIC|PULSE|ALSA|JACK)_'; echo; exec cat"
    command = [TOOLS / "virtual-mic", "sh", "-c", report]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    # The script tidies up when its standard input closes, even if this process is killed.
    with subprocess.Popen(command, env=settings, **pipes) as script:
        env = dict(line.split("=", 1) for line in iter(lambda: script.stdout.readline()[:-1], ""))
        mic = VirtualMic(os.environ | env, rate)
        try:
            yield mic
        finally:
            with suppress(ProcessLookupError):
                mic.signal(signal.SIGCONT)


@contextmanager
def jack_server(folder, rate):
    """A stereo device that refuses every rate but its own. Yields its clients' environment."""
    need("jackd", "jack_wait")
    name = f"dlsm-test-{os.getpid()}"
    (folder / "asound.conf").write_text("pcm.absent { type hw card 31 }")  # PortAudio needs one.
    env = os.environ | {
        "JACK_DEFAULT_SERVER": name,
        "JACK_NO_START_SERVER": "1",
        "JACK_NO_AUDIO_RESERVATION": "1",
        "ALSA_CONFIG_PATH": str(folder / "asound.conf"),
    }
    command = ["jackd", "-n", name, "--no-realtime", "-d", "dummy", "-r", rate, "-p", 1024]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with started(command, env=env, **quiet) as server:
        check = {"env": env, "capture_output": True, "text": True}
        wait_until(lambda: subprocess.run(["jack_wait", "-c"], **check).stdout == "running\n")
        try:
            yield env
        finally:
            server.terminate()  # Killed, it would leave its shared memory behind.
            server.wait(DEADLINE)


@contextmanager
def jack_playing(env, path, rate):
    command = [sys.executable, "-c", JACK_PLAYER, path, rate]
    with started(command, env=env, stdin=subprocess.PIPE) as player:
        assert player.stdout.readline(), player.stderr.read()
        yield
