"""The daemon over a long time: live beside a busy core, days of audio, and no device.

    python -m benchmarks.soak [--minutes 30] [--days 7] [--looks 2500]

Give 0 to leave a part out. It exits with 1 if audio is lost, memory grows or accuracy drifts.
"""

import argparse
import math
import sys
import tempfile
import time

import numpy as np

from benchmarks.live_children import PROGRAM as CHILD
from benchmarks.live_sounds import INSTRUMENTS, SNAPSHOT_FRAMES, medley
from dlsm_live.audio.microphone import RETRY_SECONDS
from tests.helpers import RATE, started
from tests.tools.daemons import daemon, resources
from tests.tools.sound_servers import virtual_mic

# A whole number of snapshots, so that every round of the loop puts the same questions.
PASSAGE_FRAMES = 100 * SNAPSHOT_FRAMES
REPORTS = 7
ALLOWED_GROWTH_MB = 2
WARMING_LOOKS = 1000  # The allocators take about 200 kB more until then.


def heap_mb(live):
    """Without the libraries' pages: the system takes those back, which would hide a leak."""
    return resources(live.process.pid, "RssAnon")[2]


def follow(live, seconds, start=0.0):
    """Print accuracy and memory as it goes. Returns whether both held, and no message was lost."""
    rounds = math.ceil(seconds * RATE / (2 * PASSAGE_FRAMES) / REPORTS)
    stretch, rows, seq = rounds * 2 * PASSAGE_FRAMES / RATE, [], live.until("window")["seq"]
    for report in range(1, math.ceil(seconds / stretch) + 1):
        right = asked = 0
        while (window := live.until("window"))["offset"] - start < report * stretch:
            live.messages.clear()
            seq += 1
            assert window["seq"] == seq, "a message was lost"
            turn, frame = divmod(round((window["offset"] - start) * RATE), PASSAGE_FRAMES)
            if turn >= 0 and frame > 7 * SNAPSHOT_FRAMES:
                asked += 1
                right += window["label"] == INSTRUMENTS[turn % 2]
        seq += 1
        rows.append((100 * right / asked, heap_mb(live)))
        hours = (window["offset"] - start) / 3600
        print(
            f"  {hours:7.2f} h: {rows[-1][0]:.2f}% of windows right, {rows[-1][1]:.1f} MB",
            flush=True,
        )
    accuracy, memory = np.transpose(rows)
    return np.ptp(accuracy) < 1 and memory.max() - memory[0] < ALLOWED_GROWTH_MB


def live_beside_a_busy_core(seconds):
    print(f"{seconds / 60:g} minutes live, beside one busy core")
    loop = medley(PASSAGE_FRAMES)
    with (
        virtual_mic() as mic,
        daemon(env=mic.env) as live,
        started([sys.executable, "-c", "while True: pass"]),
    ):
        first = live.until("window")
        with mic.playing(np.resize(loop, round((seconds + 300) * RATE))):
            start = live.until("snapshot", lambda m: m["label"] != "silence")["offset"]
            held = follow(live, seconds, start - SNAPSHOT_FRAMES / RATE)
            last = live.until("window")
            lost = live.until("status")["lost"]
    # The counters know only what the daemon saw. The clock would show any other loss.
    behind = (last["received"] - first["received"]) - (last["offset"] - first["offset"])
    print(f"  lost: {lost}; the audio is {1e3 * behind:+.0f} ms behind the clock")
    return held and not any(lost.values())


def at_full_speed(seconds):
    print(f"{seconds / 86_400:g} days of audio at full speed")
    began = time.monotonic()
    with tempfile.NamedTemporaryFile(suffix=".npy") as loop:
        np.save(loop.name, medley(PASSAGE_FRAMES))
        program = [*CHILD, "looped", loop.name, RATE, 1, "inf", "fast"]
        with daemon("--wait-for-subscriber", program=program, socket_options={"rcvhwm": 0}) as live:
            held = follow(live, seconds)
            status = live.until("status")
    samples, ticks = round(status["offset"] * RATE), status["ticks"]["count"]
    speed = status["offset"] / (time.monotonic() - began)
    print(
        f"  {samples:,} samples ({samples / 2**32:.2f} x 2^32) in {ticks:,} ticks, "
        f"{speed:.0f}x real time"
    )
    return held and abs(samples / 128 - ticks) < 2


def without_a_device(looks):
    """Under the system's own ALSA configuration. A week has too many looks, so it is projected."""
    held, week = True, 7 * 86_400 / RETRY_SECONDS
    with virtual_mic() as mic:
        mic.pactl("unload-module", "module-remap-source")
        env = {name: value for name, value in mic.env.items() if name != "ALSA_CONFIG_PATH"}
        no_server = env | {"PULSE_SERVER": f"unix:{mic.folder}/none"}
        for case, its_env in {"only the speakers": env, "no sound server": no_server}.items():
            with daemon(program=[*CHILD, "hurried"], env=its_env) as live:
                live.until("status", state="no_device")
                usage = []
                for _ in range(WARMING_LOOKS + looks):
                    assert live.process.stdout.readline(), live.log
                    live.catch_up()
                    usage.append(heap_mb(live))
            # Each look takes memory and gives it back, so compare the lowest of many.
            first, last = min(usage[WARMING_LOOKS:][:50]), min(usage[-50:])
            print(
                f"{looks:,} looks ({looks * RETRY_SECONDS / 60:.0f} minutes) with {case}: "
                f"{first:.1f} MB, then {1024 * (last - first):+.0f} kB; "
                f"at that rate {(last - first) * week / looks:+.0f} MB a week",
                flush=True,
            )
            held &= last - first < ALLOWED_GROWTH_MB / 10
    return held


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--days", type=float, default=7)
    parser.add_argument("--looks", type=int, default=2500, help="for a device, in each of 2 cases")
    options = parser.parse_args()
    parts = (
        (live_beside_a_busy_core, 60 * options.minutes),
        (at_full_speed, 86_400 * options.days),
        (without_a_device, options.looks),
    )
    passed = [part(length) for part, length in parts if length]
    print("passed" if all(passed) else "FAILED")
    sys.exit(not all(passed))
