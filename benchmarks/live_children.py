"""The processes that the live benchmarks start: `python -m benchmarks.live_children MODE ...`.

capture RATE                            only captures, as the daemon does, until killed
timed run ...                           the daemon, printing when each callback began at exit
hurried run ...                         the daemon, looking for its device without a pause
looped FILE.npy RATE CHANNELS SECONDS live|fast run ...     the daemon, fed from an array
"""

import sys
import time

PROGRAM = [sys.executable, "-m", "benchmarks.live_children"]


def blocks(rate, address=None):
    """From the server's default source, as the daemon opens it, each with its time of arrival."""
    from dlsm_live.audio.server import Server

    with Server(address) as server:
        default = server.summary().default_source
        (source,) = (source for source in server.sources() if source.name == default)
        server.record(source, rate, round(128 / 22050 * rate))
        while True:
            for piece, _ in server.read():
                yield piece, time.monotonic()


def capture(rate):
    kept, pieces = bytearray(1 << 16), blocks(int(rate))
    next(pieces)
    print(flush=True)
    for piece, _ in pieces:
        kept[: len(piece)] = piece


def timed(*arguments):
    from dlsm_live.audio.microphone import Microphone

    real_callback_for, real_close, began = Microphone._callback_for, Microphone.close, []

    def callback_for(self, ring):
        real = real_callback_for(self, ring)

        def callback(*block):
            now = time.monotonic()
            real(*block)
            began.append((ring.head[0], now))

        return callback

    def close(self):
        real_close(self)
        print("\n".join(f"{frames} {now}" for frames, now in list(began)), flush=True)

    Microphone._callback_for, Microphone.close = callback_for, close
    _daemon(arguments)


def hurried(*arguments):
    """Prints a line for each look."""
    from dlsm_live.audio import microphone
    from dlsm_live.service import daemon

    real_list_inputs = microphone.list_inputs

    def list_inputs():
        print(flush=True)
        return real_list_inputs()

    microphone.list_inputs, microphone.RETRY_SECONDS, daemon.STATUS_SECONDS = list_inputs, 0, 0.02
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
    {mode.__name__: mode for mode in (capture, timed, hurried, looped)}[sys.argv[1]](*sys.argv[2:])
