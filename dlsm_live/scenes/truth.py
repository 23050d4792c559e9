"""What a listener should say of a scene: which classes sound, and which one leads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlsm_live.model.parts import WINDOW_SNAPSHOTS, Floats
from dlsm_live.scenes.staging import SNAPSHOTS, Scene

UNKNOWN = -1
_PLAYING, _STOPPED = 10 ** (-25 / 10), 10 ** (-40 / 10)  # of a player's greatest power
_MASKED = 10 ** (-20 / 10)  # of all players' power
_CLEAR, _DROWNED = 2.0, 0.03  # of the noise's power
_AGO = np.arange(SNAPSHOTS)[:, None] - np.arange(SNAPSHOTS)
_RINGING = np.float32(np.where(_AGO >= 0, 0.1 ** abs(_AGO), 0))  # what a room keeps of a sound
_IN_WINDOW = np.float32((_AGO >= 0) & (_AGO < WINDOW_SNAPSHOTS))


class Truth(NamedTuple):
    """Both are (snapshots, 2, classes): for the snapshot, and for the window that it ends."""

    leading: Floats  # each class's share of the sound; all zero where that is unclear
    present: NDArray[np.int8]  # 1, 0 or UNKNOWN


def truth_of(scene: Scene, classes: Sequence[int], count: int, other: int) -> Truth:
    """`classes` has each player's, out of `count`. The noise belongs to `other`."""
    powers, clarity = scene.powers, scene.clarity[:, None]
    member = np.eye(count, dtype=np.float32)[list(classes)]
    loudness = powers / max(float(powers.max()), 1e-6)
    own = loudness / np.maximum(loudness.max(axis=0), _STOPPED)
    share = powers / powers.sum(axis=1, keepdims=True)
    plays = (own > _PLAYING) & (share > _MASKED) & (share * clarity > _CLEAR / 4)
    lingers = (own > _STOPPED) & (clarity > _DROWNED)
    present = np.where(plays @ member, 1, np.where(lingers @ member, UNKNOWN, 0))

    ringing = (_RINGING @ loudness) @ member
    sound = ringing / ringing.sum(axis=1, keepdims=True) * (clarity > _CLEAR)
    only_other = (clarity < _DROWNED) | (ringing[:, [other]] >= ringing.sum(axis=1, keepdims=True))
    nothing_else = np.arange(count) == other
    leading = np.where(only_other, nothing_else, sound)

    # A window goes to what is heard in it, however briefly, and not to the noise around that.
    played, unclear = _IN_WINDOW @ (present == 1), _IN_WINDOW @ (present != 0)
    enough = np.minimum(_IN_WINDOW.sum(axis=1, keepdims=True), 2)
    weighted = _IN_WINDOW @ (sound * np.sqrt(loudness.sum(axis=1, keepdims=True)))
    weighted /= weighted.sum(axis=1, keepdims=True) + 1e-12
    weighted *= _IN_WINDOW @ (clarity > _CLEAR) >= enough
    window = np.where(_IN_WINDOW @ ~only_other, weighted, nothing_else)
    in_window = np.where(played >= enough, 1, np.where(unclear, UNKNOWN, 0))
    return Truth(
        np.stack([leading, window], axis=1, dtype=np.float32),
        np.stack([present, in_window], axis=1).astype(np.int8),
    )
