"""How soon the daemon notices a fault, recovers from it, and stops.

python -m benchmarks.recovery [faults] [pause] [stop] [--kills 25]
"""

import argparse
import os
import signal
import subprocess
import tempfile
import time

import numpy as np

from tests.helpers import sound
from tests.tools import faults
from tests.tools.daemons import Reader, daemon, resources
from tests.tools.sound_servers import virtual_mic

EACH_OF_THE_DESK = ("--device", "desk", "--channel", "each")


def spread(seconds):
    return f"{np.median(seconds):.2f} s (at most {np.max(seconds):.2f})"


def outlive(fault, times):
    random, rows, usage = np.random.default_rng(0), [], []
    with virtual_mic() as mic, daemon(env=mic.env) as live:
        for _ in range(times):
            rows.append(faults.survive(fault, mic, live, lasting=random.uniform(0, 2)))
            usage.append(resources(live.process.pid))
        live.stop()
    noticed, recovered = np.transpose(rows)
    growth = "{:+d} descriptors, {:+d} threads, {:+.1f} MB".format(
        *(last - first for first, last in zip(usage[0], usage[-1], strict=True))
    )
    print(
        f"{fault.__name__} x{times}: no_device in {spread(noticed)}, "
        f"a right window in {spread(recovered)}; {growth}"
    )


def pause(times):
    recovered = []
    with virtual_mic() as mic, daemon(env=mic.env) as live, mic.playing(sound("bass", 20 * times)):
        for _ in range(times):
            live.until("status", active="bass")
            live.process.send_signal(signal.SIGSTOP)
            time.sleep(4)
            live.catch_up()
            resumed = time.monotonic()
            live.process.send_signal(signal.SIGCONT)
            recovered.append(live.until("window", label="bass")["received"] - resumed)
        lost = live.stop()["lost"]["stale_samples"] / mic.rate / times
    print(f"paused for 4 s x{times}: a right window in {spread(recovered)}; {lost:.2f} s skipped")


def seconds_to_exit(live, number):
    began = time.monotonic()
    live.process.send_signal(number)
    assert live.process.wait() == 0
    return time.monotonic() - began


def _many_inputs(mic):
    mic.plug_in_source("desk", 32)
    return EACH_OF_THE_DESK


def stop():
    for number in (signal.SIGTERM, signal.SIGINT):
        with (
            virtual_mic() as mic,
            daemon(*_many_inputs(mic), env=mic.env) as live,
        ):
            ipc = f"ipc://{mic.folder}/stream"
            live.until("window")
            mic.signal(signal.SIGSTOP)
            live.until("status", state="no_device")
            frozen = seconds_to_exit(live, number)
            mic.signal(signal.SIGCONT)
            with (
                daemon(*EACH_OF_THE_DESK, "--bind", ipc, env=mic.env) as live,
                Reader(ipc, rcvhwm=1),
            ):
                live.until("window", seq=20)  # By now the stalled reader's buffers are full.
                stalled = seconds_to_exit(live, number)
        print(f"{number.name}: {frozen:.2f} s (server frozen), {stalled:.2f} s (reader stalled)")
    compiling = []
    for delay in (0.5, 1.5, 2.5, 3.5, 4.5):
        with (
            tempfile.TemporaryDirectory() as cache,
            daemon(
                "--input",
                "-",
                "--wait-for-subscriber",
                env=os.environ | {"NUMBA_CACHE_DIR": cache},
                stdin=subprocess.PIPE,
            ) as live,
        ):
            time.sleep(delay)
            compiling.append(seconds_to_exit(live, signal.SIGTERM))
    print(f"SIGTERM while compiling: {spread(compiling)}")


def all_faults(kills):
    outlive(faults.killed_server, kills)
    for stall in (faults.frozen_server, faults.suspended_source):
        outlive(stall, max(2, kills // 5))


if __name__ == "__main__":
    parts = {
        "faults": all_faults,
        "pause": lambda kills: pause(max(2, kills // 5)),
        "stop": lambda _: stop(),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts, help="by default all")
    parser.add_argument("--kills", type=int, default=25, help="other faults get a fifth as many")
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name](options.kills)
