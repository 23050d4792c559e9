"""YAMNet's side of `benchmarks.live onset`, which runs this on the peers' own Python.

For each note it prints the seconds to the first right answer: the wait for a window's end, and the
time to compute it.

    live_yamnet.py FILE.npz HOP
"""

import math
import sys
import time

import numpy as np
from taggers import SR, yamnet_int8

FRAMES, THRESHOLD = round(0.975 * SR), 0.003


def delay(track, instrument, start, stop, hop):
    for end in range((start // hop + 1) * hop, stop, hop):
        began = time.perf_counter()
        scores, *classes = yamnet_int8(track[end - FRAMES : end])
        if scores[classes].argmax() == instrument and scores[classes[instrument]] >= THRESHOLD:
            return (end - start) / SR + time.perf_counter() - began
    return math.inf


if __name__ == "__main__":
    track, notes = map(np.load(sys.argv[1]).get, ("track", "notes"))
    yamnet_int8(track[:FRAMES])  # Loads the model.
    for note in notes:
        print(delay(track, *note, int(sys.argv[2])))
