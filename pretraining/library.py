"""Scenes as the front end hears them, with their truth, kept on disk for tuning."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlsm_live.engine.stepper import Stepper
from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import (
    BANDS,
    SNAPSHOT_TICKS,
    VOICE_FRAMES,
    WINDOW_SNAPSHOTS,
    Floats,
)
from dlsm_live.scenes.staging import SNAPSHOTS, Scene
from dlsm_live.scenes.truth import Truth, truth_of
from pretraining.casting import Troupe
from pretraining.corpus import CLASSES
from pretraining.front_end import FRONT_END, deaf_model
from pretraining.players import Member

SHELF = 1000  # scenes in a file
FIRST_DRILLS = 500_000  # the number of their first shelf
CHANNEL_STEPS = 127
FRAME_ENDS = [-(-n * SNAPSHOT_TICKS // VOICE_FRAMES) - 1 for n in range(1, VOICE_FRAMES + 1)]

RECORD = np.dtype(
    [
        ("channels", np.int8, (SNAPSHOTS * VOICE_FRAMES, FRONT_END.channels - BANDS)),
        ("audible", np.bool_, SNAPSHOTS),
        ("leading", np.float16, (SNAPSHOTS, 2, len(CLASSES))),
        ("present", np.int8, (SNAPSHOTS, 2, len(CLASSES))),
        ("kind", np.int16),  # of the loudest player
        ("folds", np.uint8),  # a bit for each that was heard
        ("background", np.bool_),
    ],
    align=True,
)


def scenes_of(troupe: Troupe, seed: int, shelf: int) -> Iterator[tuple[Scene, list[Member], Truth]]:
    rng = np.random.default_rng([seed, shelf])
    for _ in range(SHELF):
        scene, members = troupe.scene(rng, drill=FIRST_DRILLS <= shelf < 2 * FIRST_DRILLS)
        classes = [CLASSES.index(str(member.player.label)) for member in members]
        yield scene, members, truth_of(scene, classes, len(CLASSES), CLASSES.index(OTHER))


def folds_of(members: list[Member]) -> int:
    return sum({1 << member.player.part for member in members if member.player.part >= 0})


def hear(stepper: Stepper, samples: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """Each frame's channels, and whether each snapshot is over the gate."""
    heard = [
        (stepper.inputs[FRAME_ENDS, BANDS:], stepper.ballot.audible[number % WINDOW_SNAPSHOTS])
        for number in stepper.snapshots(samples)
    ]
    return np.concatenate([frames for frames, _ in heard]), np.array([over for _, over in heard])


def fill_shelf(troupe: Troupe, seed: int, shelf: int) -> NDArray[Any]:
    records, model = np.zeros(SHELF, RECORD), deaf_model()
    stepper, before = None, 0
    for record, (scene, members, truth) in zip(
        records, scenes_of(troupe, seed, shelf), strict=True
    ):
        folds = folds_of(members)
        # A scene begins while the last still rings in the frames, unless that adds a fold.
        if stepper is None or before & ~folds:
            stepper = Stepper(model, record=True)
        channels, record["audible"] = hear(stepper, scene.samples)
        record["channels"] = np.rint(np.clip(channels, -1, 1) * CHANNEL_STEPS)
        record["leading"], record["present"] = truth
        record["kind"] = troupe.kinds.index(members[scene.powers.sum(axis=0).argmax()].kind)
        record["folds"] = before = folds
        record["background"] = all(member.player.background for member in members)
    return records


def stock(folder: Path, seed: int, shelves: range) -> list[NDArray[Any]]:
    """Those shelves, mapped into memory. The missing ones are filled first."""
    paths = {shelf: folder / f"scenes-{seed}-{shelf}.npy" for shelf in shelves}
    missing = {shelf: path for shelf, path in paths.items() if not path.exists()}
    troupe = Troupe(folder) if missing else None
    for done, (shelf, path) in enumerate(missing.items(), 1):
        assert troupe
        np.save(partial := path.with_suffix(".partial.npy"), fill_shelf(troupe, seed, shelf))
        partial.replace(path)
        print(f"shelf {done} of {len(missing)}", flush=True)
    return [np.load(path, "r") for path in paths.values()]


class Library(NamedTuple):
    scenes: list[NDArray[Any]]
    drills: list[NDArray[Any]]


def open_library(folder: Path, seed: int, shelves: int) -> Library:
    drills = range(FIRST_DRILLS, FIRST_DRILLS + max(shelves // 10, 1))
    return Library(stock(folder, seed, range(shelves)), stock(folder, seed, drills))
