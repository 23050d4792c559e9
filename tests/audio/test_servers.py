"""It listens to what was asked for and to nothing else, on PulseAudio and on PipeWire."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from dlsm_live.audio.pipewire import lacks, watching
from tests.helpers import DEADLINE, error_line, run_cli, sound, wait_until
from tests.tools.daemons import daemon
from tests.tools.pipewire import pipewire
from tests.tools.sound_servers import virtual_mic

pytestmark = pytest.mark.slow


@contextmanager
def pulseaudio():
    """Like `pipewire`: with the speakers `vmic`, and no microphone."""
    with virtual_mic() as server:
        server.pactl("unload-module", "module-remap-source")
        yield server


@pytest.fixture(params=[pulseaudio, pipewire])
def server(request):
    with request.param() as running:
        yield running


def stays_without_a_device(live):
    reason = live.until("status", state="no_device")["reason"]
    snapshots = len(live.seen("snapshot"))
    assert [live.until("status")["state"] for _ in range(3)] == ["no_device"] * 3
    assert len(live.seen("snapshot")) == snapshots
    return reason


@pytest.mark.parametrize("naming", ["Studio-Microphone", "asoundrc", "PULSE_SOURCE"])
def test_a_named_microphone_that_goes_is_awaited_and_never_swapped(server, naming):
    server.plug_in_source("webcam")
    unplug = server.plug_in_source("studio")
    server.pactl("set-default-source", "webcam")
    with (server.folder / "asound.conf").open("a") as definitions:
        definitions.write('pcm.asoundrc { type pulse device "studio" }\n')
    by_variable = naming == "PULSE_SOURCE"
    env = server.env | ({naming: "studio"} if by_variable else {})
    arguments = () if by_variable else ("--device", naming)
    with server.playing(sound("bass", 120), "webcam-in"), daemon(*arguments, env=env) as live:
        with server.playing(sound("flute", 60), "studio-in"):
            live.until("status", active="flute")
        unplug()
        stays_without_a_device(live)
        server.plug_in_source("studio")
        with server.playing(sound("flute", 60), "studio-in"):
            live.until("status", active="flute")
        live.stop()
    assert not live.seen("event", label="bass")


def test_the_speakers_never_stand_in_for_the_default_microphone(server):
    with server.playing(sound("bass", 120)), daemon(env=server.env) as live:
        assert "--device vmic.monitor" in stays_without_a_device(live)
        unplug = server.plug_in_source("studio")
        server.pactl("set-default-source", "studio")
        with server.playing(sound("flute", 60), "studio-in"):
            live.until("status", active="flute")
        unplug()
        stays_without_a_device(live)
        live.stop()
    assert not live.seen("event", label="bass")


def test_a_monitor_is_heard_if_it_is_named_but_not_by_a_part_of_its_name(server, tmp_path):
    refused = run_cli("record", tmp_path, "bass", "--device", "vmic", env=server.env)
    assert "no input device matches" in error_line(refused)
    arguments = ("--device", "vmic.monitor")
    with server.playing(sound("bass", 60)), daemon(*arguments, env=server.env) as live:
        assert live.until("status", active="bass")["device"] == "vmic.monitor"
        live.stop()


def test_the_default_follows_the_users_choice(server):
    for name in ("first", "second"):
        server.plug_in_source(name)
    server.pactl("set-default-source", "first")
    with (
        server.playing(sound("flute", 60), "first-in"),
        server.playing(sound("bass", 60), "second-in"),
        daemon(env=server.env) as live,
    ):
        live.until("status", active="flute")
        server.pactl("set-default-source", "second")
        live.until("status", active="bass")
        live.stop()


@pytest.mark.parametrize(
    "arguments", [("--device", "desk", "--channel", 3), ("--channel", 3, "--channels", 4), ()]
)
def test_the_third_of_eight_inputs_is_heard(server, arguments):
    server.plug_in_source("desk", 8)
    server.pactl("set-default-source", "desk")
    inputs = np.outer(sound("flute", 30), np.arange(8) == 2)
    with daemon(*arguments, env=server.env) as live:
        live.until("snapshot")
        with server.playing(inputs, "desk-in"):
            levels = live.until("status", active="flute")["levels_db"]
        live.stop()
    count = 4 if "--channels" in arguments else 8
    assert [level > -100 for level in levels] == [index == 2 for index in range(count)]


def test_the_list_gives_the_servers_sources_with_their_true_channels(server):
    server.plug_in_source("desk", 8)
    server.pactl("set-default-source", "desk")
    rows = [line.split() for line in run_cli("devices", env=server.env).stdout.splitlines()]
    assert ["*", "default", "8"] in [row[:3] for row in rows]
    assert ["desk", "8", "Desk-Microphone"] in [[*row[:2], row[-1]] for row in rows]


def test_pipewire_itself_tells_when_it_would_put_something_else_in_a_microphones_place(monkeypatch):
    with pipewire() as server:
        monkeypatch.setenv("PIPEWIRE_RUNTIME_DIR", str(server.folder))
        assert (lacks(None), lacks("studio"), lacks("vmic")) == (True, True, False)
        unplug = server.plug_in_source("studio")
        wait_until(lambda: not lacks(None) and not lacks("studio"))
        server.plug_in_source("webcam")
        with watching("studio") as is_gone:
            assert not is_gone()
            unplug()
            wait_until(is_gone)
        wait_until(lambda: not lacks(None))


RETRIES = """
import ctypes, gc
from dlsm_live.audio.inputs import list_inputs

class Heap(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]

heap = ctypes.CDLL(None).mallinfo2
heap.restype = Heap
for _ in range(2):
    for _ in range(50):
        list_inputs()
    gc.collect()
    print(heap().counts[7])
"""


@pytest.mark.parametrize("is_down", [False, True])
def test_looking_for_a_device_leaks_nothing_under_the_systems_own_alsa_setup(server, is_down):
    # Without their caches, the allocators' totals show a leak of a few bytes at each look.
    env = server.env | {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0", "PYTHONMALLOC": "malloc"}
    del env["ALSA_CONFIG_PATH"]
    if is_down:
        env["PULSE_SERVER"] = f"unix:{server.folder}/none"
    command = [sys.executable, "-c", RETRIES]
    before, after = map(int, subprocess.check_output(command, env=env, timeout=DEADLINE).split())
    assert after - before < 50 * 40
