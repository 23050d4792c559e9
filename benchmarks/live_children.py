"""The processes that the live benchmarks start: `python -m benchmarks.live_children MODE ...`.

capture RATE                            only captures, as the daemon does, until killed
timed run ...                           the daemon, printing when each callback began at exit
looped FILE.npy RATE CHANNELS SECONDS live|fast run ...     the daemon, fed from an array
"""

import sys
import time

PROGRAM = [sys.executable, "-m", "benchmarks.live_children"]


def capture(rate):
    import sounddevice

    kept = bytearray(1 << 16)

    def callback(data, *_):
        kept[: len(data)] = data

    block = round(128 / 22050 * int(rate))
    with sounddevice.RawInputStream(int(rate), block, None, 2, "float32", "low", callback=callback):
        print(flush=True)
        time.sleep(86_400)


def timed(*arguments):
    from dlsm_live.audio.microphone import Microphone

    real_callback_for, real_close, began = Microphone._callback_for, Microphone.close, []

    def callback_for(self, ring):
        real = real_callback_for(self, ring)

        def callback(data, frames, times, flags):
            now = time.monotonic()
            real(data, frames, times, flags)
            began.append((ring.head[0], now))

        return callback

    def close(self):
        real_close(self)
        print("\n".join(f"{frames} {now}" for frames, now in list(began)), flush=True)

    Microphone._callback_for, Microphone.close = callback_for, close
    _daemon(arguments)


def looped(path, rate, channels, seconds, pace, *arguments):
    import numpy as np

    from dlsm_live.audio.ring import Ring
    from dlsm_live.audio.source import Source
    from dlsm_live.service import daemon

    rate, channels, live = int(rate), int(channels), pace == "live"
    mono = np.load(path)
    # Each channel is at another point of the loop.
    loop = np.column_stack([np.roll(mono, -i * len(mono) // channels) for i in range(channels)])
    step = round(128 / 22050 * rate) if live else rate

    class Looped(Source):
        def _produce(self):
            ring = self.ring = Ring("loop", rate, channels, self._wake)
            start = time.monotonic()
            while (written := ring.head[0]) < float(seconds) * rate:
                frames = loop[written % len(loop) :][:step]
                due = start + (written + len(frames)) / rate
                if live:
                    time.sleep(max(0, due - time.monotonic()))
                else:
                    self._wait_for_room(ring, len(frames))
                ring.write(frames.data.cast("B"), due if live else time.monotonic())

    Looped.live = live
    daemon.open_source = lambda settings: Looped("loop")
    _daemon(arguments)


def _daemon(arguments):
    from dlsm_live.cli.main import main

    sys.argv[1:] = arguments
    main()


if __name__ == "__main__":
    {"capture": capture, "timed": timed, "looped": looped}[sys.argv[1]](*sys.argv[2:])
