"""Converts the arrays of a format-1 file to the present format, so that one engine runs both."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from dlsm_live.model.events import EventSpec
from dlsm_live.model.parts import SNAPSHOT_SECONDS


def from_format_1(arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    spec = msgspec.json.decode(arrays["spec"].tobytes())
    events = spec["events"]
    spec["events"] = EventSpec(
        start=events["start_score"],
        rise=events["start_score"],
        rising=events["start_windows"],
        end=events["hold_score"],
        hold_seconds=events["end_windows"] * SNAPSHOT_SECONDS,
    )
    added: dict[str, NDArray[Any]] = {
        "spec": np.frombuffer(msgspec.json.encode(spec), np.uint8),
        "overshoot_kept": np.zeros((), np.float32),
    }
    if "memory_targets" in arrays:  # each of its scenes had one sound
        leader = arrays["memory_targets"][..., None]
        alone = leader == np.arange(len(spec["labels"]))
        added["memory_present"] = np.where(leader < 0, -1, alone).astype(np.int8)
    return arrays | added
