"""Blocks of audio in, typed messages out."""

import hashlib
import math
import secrets
import socket
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from dlsm_live.audio.conversion import Converter, Floats, check_rate
from dlsm_live.engine.events import Change, Passages, check_rules
from dlsm_live.engine.stepper import Stepper
from dlsm_live.engine.voting import SILENT
from dlsm_live.model.events import EventRule
from dlsm_live.model.file import load_model
from dlsm_live.model.labels import OTHER, SILENCE, UNDECIDED
from dlsm_live.model.parts import RATE, SNAPSHOT_SAMPLES, WINDOW_SNAPSHOTS, Model
from dlsm_live.stream.messages import Event, Snapshot, Window

Heard = Snapshot | Window | Event

_KINDS: tuple[type[Snapshot | Window], ...] = (Snapshot, Window)
_PIECE_FRAMES = 1 << 16  # a long block is converted piece by piece, within the processor's cache
_WAITING_FRAMES = 4096  # short blocks that bring no message gather, as each call has its cost


class Classifier:
    """Classifies one stream. Any split of it into blocks gives the same messages."""

    def __init__(
        self,
        model: str | Path | Model = "default",
        sample_rate: int = RATE,
        *,
        source: str | None = None,
        run: str | None = None,
        start_time: float | None = None,
        gate_db: float | None = None,
        events: Mapping[str, EventRule] | None = None,
    ) -> None:
        self.source = socket.gethostname() if source is None else source
        self.run = secrets.token_hex(4) if run is None else run
        self._start_time = time.time() if start_time is None else start_time
        self._sent = {Snapshot: 0, Window: 0, Event: 0}
        self._ids: dict[str, str] = {}  # of the open events
        self._rules = dict(events or {})
        self._begin(model, sample_rate, gate_db, offset=0.0)

    def _begin(
        self, model: str | Path | Model, sample_rate: int, gate_db: float | None, offset: float
    ) -> None:
        self.model = model if isinstance(model, Model) else load_model(model)
        self.sample_rate = sample_rate
        self._own_gate_db = gate_db
        self.gate_db = self.model.spec.voting.gate_db if gate_db is None else gate_db
        self._converter = Converter(sample_rate, RATE)
        self.stepper = Stepper(self.model, self.gate_db)
        self._passages = Passages(self.model.labels, self.model.spec.events, self._rules)
        self._winners = (*self.model.labels, SILENCE, UNDECIDED)  # indexed as in the ballot
        self._first_offset, self._frames = offset, 0
        self._waiting: list[bytes] = []
        self._wait_until = 0
        self._shape: tuple[int, ...] = (-1,)  # of the last block, and its type
        self._dtype: np.dtype[np.generic] = np.dtype(np.float32)

    @property
    def offset(self) -> float:
        """Seconds of audio since the stream began, gaps included."""
        return self._first_offset + self._frames / self.sample_rate

    @property
    def active(self) -> str | None:
        """The label of the open event that started last."""
        return next(reversed(self._ids), None)

    @property
    def playing(self) -> list[str]:
        """The labels of all open events, in the order in which they started."""
        return list(self._ids)

    @property
    def frames_until_snapshot(self) -> int:
        """The next messages come with this many more frames. At least 1."""
        due = (self.stepper.taken // SNAPSHOT_SAMPLES + 1) * SNAPSHOT_SAMPLES
        return self._converter.frames_for(due) - self._frames

    def process(self, block: ArrayLike, end_time: float | None = None) -> list[Heard]:
        """Takes integer or float samples, shaped (frames,) or (frames, channels).

        `end_time` is the Unix time of the block's last sample. Without it, times count on from
        `start_time`.
        """
        messages: list[Heard] = []
        if not (
            type(block) is np.ndarray and block.shape == self._shape and block.dtype is self._dtype
        ):
            block = self._converter.check(block)
            if block.dtype != self._dtype or block.shape[1:] != self._shape[1:]:
                self._catch_up(messages)
            self._shape, self._dtype = block.shape, block.dtype
        self._frames += len(block)
        if end_time is not None:
            self._start_time = end_time - self.offset
        if self._frames < self._wait_until and len(block):
            self._waiting.append(block.tobytes())
        else:
            self._catch_up(messages)
            for start in range(0, len(block), _PIECE_FRAMES):
                self._step(self._converter.convert(block[start : start + _PIECE_FRAMES]), messages)
            self._wait_until = self._frames + min(self.frames_until_snapshot, _WAITING_FRAMES)
        return messages

    def _catch_up(self, messages: list[Heard]) -> None:
        if self._waiting:
            samples = np.frombuffer(bytearray().join(self._waiting), self._dtype)
            self._waiting.clear()
            self._step(self._converter.convert(samples.reshape(-1, *self._shape[1:])), messages)

    def flush(self) -> list[Heard]:
        """Call when the input ends: ends the open events."""
        messages: list[Heard] = []
        self._announce(self._passages.close(), self.offset, messages)
        return messages

    def restart(
        self,
        skipped_seconds: float = 0.0,
        *,
        model: str | Path | Model | None = None,
        sample_rate: int | None = None,
        gate_db: float | None = None,
        events: Mapping[str, EventRule] | None = None,
    ) -> list[Heard]:
        """Flushes, then forgets all sound so far. `seq` and `offset` count on.

        A new model brings its own gate and events, unless those are given too.
        """
        if not 0 <= skipped_seconds < math.inf:
            raise ValueError(f"expected skipped_seconds of 0 or more, got {skipped_seconds}")
        if model is not None and not isinstance(model, Model):
            model = load_model(model)  # a bad file must fail before anything is lost
        rules = self._rules if events is None and model is None else dict(events or {})
        check_rules(model or self.model, rules)
        check_rate(sample_rate or self.sample_rate)
        messages, self._rules = self.flush(), rules
        if gate_db is None and model is None:
            gate_db = self._own_gate_db
        offset = self.offset + skipped_seconds
        self._begin(model or self.model, sample_rate or self.sample_rate, gate_db, offset)
        return messages

    def _step(self, samples: Floats, messages: list[Heard]) -> None:
        ballot, labels, sent = self.stepper.ballot, self.model.labels, self._sent
        for number in self.stepper.snapshots(samples):
            offset = self._first_offset + number * SNAPSHOT_SAMPLES / RATE
            rounded_offset, captured = _rounded(offset), _rounded(self._start_time + offset)
            winners, levels_db = ballot.winners.tolist(), ballot.levels_db.tolist()
            votes, scores = ballot.votes.tolist(), ballot.scores.tolist()
            sounding = ballot.presence.tolist()
            audible: list[dict[str, float]] = [{}, {}]
            for row in range(1 + (number >= WINDOW_SNAPSHOTS)):
                # zip with a keyword takes twice as long.
                kind, presence = _KINDS[row], dict(zip(labels, sounding[row]))  # noqa: B905
                presence.pop(OTHER, None)
                if winners[row] != SILENT:
                    audible[row] = presence
                messages.append(
                    kind(
                        source=self.source,
                        run=self.run,
                        seq=sent[kind],
                        time=captured,
                        offset=rounded_offset,
                        label=self._winners[winners[row]],
                        votes=dict(zip(labels, votes[row])),  # noqa: B905
                        scores=dict(zip(labels, scores[row])),  # noqa: B905
                        level_db=levels_db[row],
                        presence=presence,
                    )
                )
                sent[kind] += 1
            if changes := self._passages.follow(audible[0], audible[1], offset):
                self._announce(changes, offset, messages)

    def _new_id(self) -> str:
        """The sources of one daemon share their `run`."""
        source = hashlib.blake2b(self.source.encode(errors="replace"), digest_size=4).hexdigest()
        return f"{self.run}-{source}-{self._sent[Event]}"

    def _announce(self, changes: list[Change], offset: float, messages: list[Heard]) -> None:
        for label, state, duration in changes:
            if state == "start":
                self._ids[label] = self._new_id()
            messages.append(
                Event(
                    source=self.source,
                    run=self.run,
                    seq=self._sent[Event],
                    time=_rounded(self._start_time + offset),
                    offset=_rounded(offset),
                    label=label,
                    state=state,
                    duration=_rounded(duration),
                    id=self._ids[label] if state == "start" else self._ids.pop(label),
                )
            )
            self._sent[Event] += 1


def _rounded(seconds: float) -> float:
    return round(seconds * 1e6) / 1e6  # several times faster than round(seconds, 6)
