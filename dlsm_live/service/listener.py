"""One classifier for each source that the settings ask for, all on one timeline."""

import math
import secrets
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from dlsm_live.audio.capture import Block
from dlsm_live.audio.levels import Levels
from dlsm_live.errors import UsageError
from dlsm_live.listening.classifier import Classifier
from dlsm_live.model.parts import HOP, RATE, Model
from dlsm_live.service.clip_folder import ClipFolder
from dlsm_live.service.clips import Clips
from dlsm_live.service.settings import Settings
from dlsm_live.stream.messages import Message, TickTiming

# Many channels are worked through as they come, so that the last is not late.
MAX_BLOCK_SAMPLES = 1 << 19


@dataclass
class Ear:
    """One source in the stream."""

    classifier: Classifier
    channel: int | None = None  # From 0; None hears the mix.
    label: str | None = None  # Of the newest snapshot or window.


class Listener:
    def __init__(
        self,
        settings: Settings,
        model: Model,
        send: Callable[[Iterable[Message]], None],
        folder: ClipFolder | None = None,
    ) -> None:
        self.clips = Clips()
        self.ears: list[Ear] = []
        self.rate, self.channels = RATE, 0
        self.levels = Levels(0)
        self._send = send
        self._run = secrets.token_hex(4)
        # A source that goes and comes back carries on counting its messages.
        self._known: dict[str, Classifier] = {}
        self._ticks = self._ticks_reported = self._busy = self._worst = 0.0
        self.configure(settings, model, folder)

    @property
    def frames_needed(self) -> int:
        """How much audio to sleep for. Nothing can be said before the next snapshot.

        Waking a tick early leaves one tick to do, on warm caches, when the snapshot is due.
        """
        if not self.channels:
            return 1
        due = self.ears[0].classifier.frames_until_snapshot  # The ears are in step.
        tick = math.ceil(HOP * self.rate / RATE)
        return min(due - tick if due > tick else due, MAX_BLOCK_SAMPLES // self.channels)

    def configure(self, settings: Settings, model: Model, folder: ClipFolder | None) -> None:
        self.flush()
        self.settings, self.model = settings, model
        self.clips.configure(folder, settings.max_clip_seconds)
        self._restart(0.0)

    def hear(self, block: Block) -> None:
        samples = block.samples
        if block.gap is not None:
            self.rate, self.channels = block.rate, samples.shape[1]
            check_channel(self.settings, self.channels)
            self.levels = Levels(self.channels)
            self._restart(block.gap)
        self.clips.hear(samples)
        began = time.perf_counter()
        for ear in self.ears:
            heard = samples if ear.channel is None else samples[:, ear.channel]
            if messages := ear.classifier.process(heard, block.end_time):
                self._send(self.clips.marked(messages, ear.channel))
                ear.label = messages[-1].label if messages[-1].topic != "event" else ear.label
        busy = (time.perf_counter() - began) / len(self.ears)
        ticks = len(samples) * RATE / (self.rate * HOP)
        self._ticks += ticks
        self._busy += busy
        self._worst = max(self._worst, busy / max(ticks, 1))
        self.levels.add(samples)

    def flush(self) -> None:
        """The audio has ended or broken: end every open event."""
        for ear in self.ears:
            self._send(self.clips.marked(ear.classifier.flush(), ear.channel))
            ear.label = None

    def read_timing(self) -> TickTiming:
        """For one source, since the last reading."""
        mean = self._busy / max(self._ticks - self._ticks_reported, 1)
        timing = TickTiming(
            count=int(self._ticks),
            mean_us=round(mean * 1e6, 1),
            max_us=round(self._worst * 1e6, 1),
        )
        self._ticks_reported, self._busy, self._worst = self._ticks, 0.0, 0.0
        return timing

    def _restart(self, gap: float) -> None:
        self.flush()
        offset = gap + (self.ears[0].classifier.offset if self.ears else 0.0)
        self.clips.restart(self.rate, offset)
        self.ears = [Ear(self._fresh(name, offset), channel) for name, channel in self._sources()]

    def _sources(self) -> list[tuple[str, int | None]]:
        name, channel = self.settings.name, self.settings.channel
        if channel == "each":
            count = self.channels or self.settings.channels or 1
            return [(f"{name}/{index + 1}", index) for index in range(count)]
        return [(name, None if channel == "mix" else channel - 1)]

    def _fresh(self, name: str, offset: float) -> Classifier:
        if name not in self._known:
            self._known[name] = Classifier(self.model, self.rate, source=name, run=self._run)
        classifier = self._known[name]
        messages = classifier.restart(
            skipped_seconds=max(0.0, offset - classifier.offset),
            model=self.model,
            sample_rate=self.rate,
            gate_db=self.settings.gate_db,
            events=self.settings.events,
        )
        self._send(messages)
        return classifier


def check_channel(settings: Settings, channels: int) -> None:
    if isinstance(settings.channel, int) and settings.channel > channels > 0:
        raise UsageError(
            f"the input has no channel {settings.channel}; it has {channels}, counted from 1"
        )
