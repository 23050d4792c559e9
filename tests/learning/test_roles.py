"""What the pretrained classes count as in a user's model."""

import numpy as np
import pytest

from dlsm_live.learning.kinship import roles_of
from dlsm_live.learning.recipes.default import LIKENESS
from dlsm_live.learning.windows import relabel
from dlsm_live.model.parts import Examples

KNOWN = ("oboe", "piano", "other")
A, B, OTHER, LEFT_OUT = (0,), (1,), (2,), ()


@pytest.mark.parametrize(
    ("oboe_scores", "first_name", "role"),
    [
        ({A: 0.9, B: 0.05}, "a", A),
        ({A: 0.05, B: 0.05}, "a", OTHER),
        ({A: 0.35, B: 0.05}, "a", LEFT_OUT),
        ({A: 0.35, B: 0.05}, "Oboe", A),
        ({A: 0.01, B: 0.05}, "Oboe", OTHER),
        ({A: 0.9, B: 0.8}, "a", LEFT_OUT),
        ({A: 0.9, OTHER: 0.8}, "a", LEFT_OUT),
        ({A: 0.9, (0, 1): 0.6}, "a", A),
        ({A: 0.05, (0, 1): 0.9}, "a", LEFT_OUT),
    ],
)
def test_a_known_class_is_the_users_only_if_one_of_theirs_sounds_like_it(
    oboe_scores, first_name, role
):
    heard = {taught: np.array([score, 0, 1 - score]) for taught, score in oboe_scores.items()}
    assert roles_of(KNOWN, heard, (first_name, "b", "other"), LIKENESS) == [role, OTHER, OTHER]


def test_relabelling_merges_splits_and_drops():
    present = np.int8([[1, -1, 0, 0], [0, -1, 0, 0], [0, 0, 1, 0], [1, 0, 0, -1]])[:, None]
    examples = Examples(
        np.zeros((1, 1), np.int8),
        np.zeros((4, 5), np.int32),
        np.int32([[0, 0], [-1, -1], [2, 2], [0, 0]]),
        np.ones(4, np.float32),
        np.zeros(4, np.bool_),
        present.repeat(2, axis=1),
    )
    now = relabel(examples, [OTHER, OTHER, (0, 1), LEFT_OUT], 3, np.random.default_rng(0))
    assert now.present[:, 1].tolist() == [[0, 0, 1], [0, 0, -1], [1, 1, 0]]
    assert now.targets[:2].tolist() == [[2, 2], [-1, -1]]
    assert set(now.targets[2]) <= {0, 1}
