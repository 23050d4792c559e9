"""YAMNet's side of `benchmarks.speed`, which runs this on the peers' own Python.

Each line of input names a .npy file of samples. The answer is the CPU seconds that it takes to tag
the last second of them at every HOP samples.

    speed_yamnet.py HOP
"""

import sys
import time

import numpy as np
from taggers import SR, yamnet_int8

if __name__ == "__main__":
    hop = int(sys.argv[1])
    yamnet_int8(np.zeros(SR))  # Loads the model.
    for line in sys.stdin:
        samples = np.load(line.rstrip("\n"))
        began = time.process_time()
        for end in range(hop, len(samples) + 1, hop):
            yamnet_int8(samples[max(end - SR, 0) : end])
        print(time.process_time() - began, flush=True)
