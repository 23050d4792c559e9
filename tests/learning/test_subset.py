import numpy as np
import pytest

from dlsm_live import load_model, trace
from dlsm_live.learning.subset import first_liquids
from tests.helpers import RATE, sound


@pytest.mark.parametrize("name", ["default", "paper"])
def test_the_first_liquids_fire_and_believe_as_they_did(name, tmp_path):
    first_liquids(load_model(name), 3).save(tmp_path / "few.npz")
    few, ten = (trace(sound("flute", 1), m, sample_rate=RATE) for m in (tmp_path / "few.npz", name))
    assert np.array_equal(few.spikes, ten.spikes[:, : ten.spikes.shape[1] * 3 // 10])
    assert np.array_equal(few.beliefs, ten.beliefs[:, :3])
    assert set(few.votes.sum(axis=1)) == {3}
