"""The faults of real sound servers. benchmarks/recovery.py times the same ones."""

import signal
import time

import pytest

from tests.helpers import error_line, run_cli, sound
from tests.tools import faults
from tests.tools.daemons import daemon, resources


@pytest.mark.slow
def test_the_sound_server_is_killed_25_times(mic):
    with daemon(env=mic.env) as live:
        usage = []
        for _ in range(25):
            faults.survive(faults.killed_server, mic, live)
            usage.append(resources(live.process.pid))
        last, log = live.stop(), live.log
    (descriptors, threads, memory), (last_descriptors, last_threads, last_memory) = (
        usage[4],
        usage[-1],
    )
    assert (last_descriptors, last_threads) == (descriptors, threads)
    assert last_memory < memory + 3
    assert len(live.seen("event", state="end")) >= 25
    assert last["lost"]["outage_samples"] > 0
    assert all(line.startswith("dlsm-live: ") for line in log)
    assert len(log) <= 25 * 6


@pytest.mark.parametrize("fault", [faults.frozen_server, faults.suspended_source])
@pytest.mark.slow
def test_a_stall_is_noticed_and_outlived(mic, fault):
    with daemon(env=mic.env) as live:
        for _ in range(2):
            faults.survive(fault, mic, live)
        live.stop()
    assert "no audio is coming" in live.seen("status", state="no_device")[0]["reason"]


@pytest.mark.slow
def test_after_a_pause_it_skips_to_the_present_and_counts_the_gap(mic):
    with daemon(env=mic.env) as live:
        with mic.playing(sound("flute", 60)):
            live.until("event", label="flute")
            live.process.send_signal(signal.SIGSTOP)
            paused = time.time()
            time.sleep(3)
        with mic.playing(sound("bass", 60)):
            time.sleep(1)
            live.catch_up()
            before, resumed = len(live.messages), time.time()
            live.process.send_signal(signal.SIGCONT)
            live.until("event", label="bass")
        last = live.stop()
    after = [m for m in live.messages[before:] if m["topic"] in ("snapshot", "window")]
    assert all(m["time"] > resumed and m["label"] != "flute" for m in after)
    lost = last["lost"]
    assert lost["stale_samples"] / mic.rate == pytest.approx(resumed - paused, abs=1)
    assert lost["outage_samples"] == 0
    first = live.seen("snapshot")[0]
    assert after[-1]["offset"] - first["offset"] == pytest.approx(
        after[-1]["time"] - first["time"], abs=0.3
    )


@pytest.mark.slow
def test_a_server_frozen_for_good_makes_it_exit_for_a_restart(mic):
    with daemon(env=mic.env) as live, daemon(env=mic.env) as stopped:
        live.until("snapshot")
        stopped.until("snapshot")
        mic.signal(signal.SIGSTOP)
        stopped.until("status", state="no_device")
        stopped.stop()
        with daemon(env=mic.env) as latecomer:
            assert "does not answer" in error_line(run_cli("devices", env=mic.env))
            latecomer.until("status", state="no_device")
            latecomer.stop()
        assert "does not answer" in live.finish(exit_code=1)["reason"]
        assert "restart the sound server" in live.log[-1]


@pytest.mark.slow
def test_it_waits_for_a_server_that_is_down_at_the_start(mic):
    mic.signal(signal.SIGKILL)
    with daemon(env=mic.env) as live:
        live.until("status", state="no_device", seq=3)
        assert len(live.log) == 1
        mic.restart()
        live.until("snapshot")
        live.stop()


@pytest.mark.slow
def test_a_named_device_is_awaited_and_followed_but_never_swapped(mic):
    """The USB microphone is late at boot, is unplugged beside another, and comes back."""
    with daemon("--device", "usb", env=mic.env) as live:
        reason = live.until("status", state="no_device")["reason"]
        assert "no input device matches 'usb'" in reason
        assert "in use by another program" in reason
        unplug = mic.plug_in("first")
        mic.name_devices([("USB Mic", "first")])
        with mic.playing(sound("flute", 60), sink="first"):
            assert live.until("status", active="flute")["device"] == "USB Mic"

        mic.name_devices([("USB Webcam", "vmic"), ("USB Mic", "first")])
        unplug()
        live.until("status", state="no_device")
        with mic.playing(sound("bass", 60)):
            for _ in range(3):
                assert live.until("status")["state"] == "no_device"
            mic.plug_in("first")
            with mic.playing(sound("flute", 60), sink="first"):
                live.until("status", active="flute")
        live.stop()
    assert not live.seen("event", label="bass")
    both = run_cli("run", "--device", "usb", "--bind", live.endpoint, env=mic.env)
    assert "'USB Mic'" in error_line(both, 2)
    assert "'USB Webcam'" in both.stderr
