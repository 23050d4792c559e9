import os
import subprocess
import sys

import pytest

LISTEN = """
import numpy as np
from dlsm_live import Classifier, load_model
from dlsm_live.listening.warming import warm_up
from numba.core import event

with event.install_recorder("numba:compile") as compiling:
    warm_up(load_model("default"))
    for rate, shape in (22_050, 9000), (48_000, (18_000, 2)):
        assert Classifier(sample_rate=rate).process(np.ones(shape))
print(len(compiling.buffer))
"""


@pytest.mark.slow
def test_with_a_cold_cache_only_children_compile(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", LISTEN], env=env, text=True) == "0\n"
