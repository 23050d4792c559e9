"""The `status` topic: what state each source is in, and why it detects nothing."""

import time
from collections import Counter
from typing import Literal

from dlsm_live.audio.capture import Capture
from dlsm_live.model.labels import OTHER, SILENCE, UNDECIDED
from dlsm_live.service.listener import Ear, Listener
from dlsm_live.stream.messages import LostAudio, Status

NO_SIGNAL_SECONDS = 1.0

State = Literal["listening", "no_device", "no_signal", "stopping"]

_NO_SIGNAL = (
    "the input is all zeros, which no live microphone gives; "
    "check that it is not muted and that this program may record"
)
_NOTHING_DETECTED = {
    None: "too little audio has come for a decision",
    SILENCE: "the sound is below the gate",
    OTHER: "the sound is none that the model knows",
    UNDECIDED: "the liquids do not agree",
}


class Health:
    def __init__(self, listener: Listener) -> None:
        self.stop_reason = ""
        self._listener = listener
        self._sent: Counter[str] = Counter()

    def outline(self, problem: str) -> list[tuple[State, list[str]]]:
        """Each source's state and open events. A change in these is published at once."""
        return [(self._state(ear, problem), ear.classifier.playing) for ear in self._listener.ears]

    def statuses(self, capture: Capture, problem: str) -> list[Status]:
        listener = self._listener
        levels = [] if problem else listener.levels.read_db()
        each = listener.settings.channel == "each"
        lost, ticks = LostAudio(**vars(capture.losses)), listener.read_timing()
        statuses = []
        for index, ear in enumerate(listener.ears):
            classifier, state = ear.classifier, self._state(ear, problem)
            statuses.append(
                Status(
                    source=classifier.source,
                    run=classifier.run,
                    seq=self._sent[classifier.source],
                    time=round(time.time(), 3),
                    offset=round(classifier.offset, 3),
                    state=state,
                    reason=self.stop_reason or problem or _reason(ear, state),
                    device=capture.device,
                    model=listener.model.name,
                    labels=list(listener.model.labels),
                    active=classifier.active,
                    playing=classifier.playing,
                    levels_db=levels[index : index + 1] if each else levels,
                    gate_db=classifier.gate_db,
                    lost=lost,
                    ticks=ticks,
                )
            )
            self._sent[classifier.source] += 1
        return statuses

    def _state(self, ear: Ear, problem: str) -> State:
        if self.stop_reason:
            return "stopping"
        if problem:
            return "no_device"
        zeros = self._listener.levels.zero_frames
        heard = zeros if ear.channel is None else zeros[ear.channel : ear.channel + 1]
        is_dead = min(heard, default=0) >= NO_SIGNAL_SECONDS * self._listener.rate
        return "no_signal" if is_dead else "listening"


def _reason(ear: Ear, state: State) -> str:
    if state == "no_signal":
        return _NO_SIGNAL
    if ear.classifier.playing:
        return ""
    return _NOTHING_DETECTED.get(ear.label, "the sound has not lasted long enough for an event")


def summary(statuses: list[Status]) -> str:
    """All sources in one line, for a log or `systemctl status`."""
    if listening := [status for status in statuses if status.state == "listening"]:
        count = f" on {len(listening)} of {len(statuses)} channels" if len(statuses) > 1 else ""
        return f"listening to {listening[0].device!r}{count}"
    first = statuses[0]
    where = f" from {first.device!r}" if first.state == "no_signal" else ""
    return f"{first.state.replace('_', ' ')}{where}: {first.reason}"
