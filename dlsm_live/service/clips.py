"""Each event's sound. The loop only cuts it out, and a thread converts and writes it."""

import logging
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from msgspec.structs import replace

from dlsm_live.audio.conversion import Converter
from dlsm_live.audio.samples import Floats
from dlsm_live.model.parts import RATE
from dlsm_live.service.clip_folder import ClipFolder, clip_name
from dlsm_live.service.settings import Settings
from dlsm_live.stream.messages import Event, Message

# An event is announced after its sound has begun. Its end is too, so a clip needs no more after.
LEAD_SECONDS = 2.0
MAX_WAITING_BYTES = 1 << 27
CLOSING_SECONDS = 3.0

log = logging.getLogger("dlsm_live")


def clip_folder(settings: Settings) -> ClipFolder | None:
    if settings.clips is None:
        return None
    return ClipFolder(settings.clips, settings.name, round(settings.max_clips_mb * 1e6))


@dataclass
class _Clip:
    name: str
    folder: ClipFolder
    channel: int | None  # From 0; None is the mix.
    rate: int
    position: int  # The next frame to hand over.
    limit: int  # The frame at which it is as long as a clip may be.
    is_over: bool = False  # Set by the writer, which then ignores it.
    failed: bool = False

    @cached_property
    def converter(self) -> Converter:
        """Made when the writer first needs it, which spares the loop."""
        return Converter(self.rate, RATE)


class Clips:
    """Does nothing until it is given a folder. Frames are counted from the last `restart`."""

    def __init__(self) -> None:
        self._folder: ClipFolder | None = None
        self._max_seconds = 0.0
        self._open: dict[str, _Clip] = {}  # By the event's id.
        self._writer = _Writer()
        self.restart(RATE, 0.0)

    @property
    def problem(self) -> str:
        """Why the newest clip was not saved."""
        return self._writer.problem if self._folder else ""

    def configure(self, folder: ClipFolder | None, max_seconds: float) -> None:
        self._folder, self._max_seconds = folder, max_seconds
        if folder:
            self._writer.tidy(folder)

    def restart(self, rate: int, offset: float) -> None:
        """Every event has ended, and the audio goes on from that offset."""
        self._rate, self._origin, self._heard = rate, offset, 0
        self._recent: deque[tuple[int, Floats]] = deque()  # Blocks, each with its first frame.

    def hear(self, samples: Floats) -> None:
        """Call before the block's messages are `marked`. The block is kept, and must not change."""
        if not self._folder:
            return
        for clip in self._open.values():
            self._hand_over(clip, self._heard)
        oldest = self._heard - LEAD_SECONDS * self._rate
        while len(self._recent) > 1 and self._recent[1][0] <= oldest:
            self._recent.popleft()
        self._recent.append((self._heard, samples))
        self._heard += len(samples)

    def marked(self, messages: Iterable[Message], channel: int | None) -> Iterable[Message]:
        """One source's messages, with the clip's name in each end event."""
        if not self._folder:
            return messages
        return [self._follow(m, channel) if isinstance(m, Event) else m for m in messages]

    def close(self) -> None:
        self._writer.drain()

    def _follow(self, event: Event, channel: int | None) -> Event:
        assert self._folder
        now = min(round((event.offset - self._origin) * self._rate), self._heard)
        if event.state == "start":
            # A short limit must leave room for the sound itself.
            lead = min(LEAD_SECONDS, self._max_seconds / 2)
            first = max(0, now - round(lead * self._rate))
            limit = first + int(self._max_seconds * self._rate)
            clip = _Clip(clip_name(event), self._folder, channel, self._rate, first, limit)
            self._open[event.id] = clip
            self._writer.begin(clip)
            return event
        clip = self._open.pop(event.id)
        self._hand_over(clip, now)
        self._writer.finish(clip)
        return event if clip.failed else replace(event, clip=clip.name)

    def _hand_over(self, clip: _Clip, until: int) -> None:
        until = min(until, clip.limit)
        if clip.is_over or until <= clip.position:
            return
        channels = slice(None) if clip.channel is None else clip.channel
        pieces = [
            block[max(0, clip.position - first) : until - first, channels]
            for first, block in self._recent
            if first < until and first + len(block) > clip.position
        ]
        clip.position = until
        self._writer.append(clip, np.concatenate(pieces))


class _Writer:
    """Its public methods return at once, and the work is done in order on one thread."""

    def __init__(self) -> None:
        self.problem = ""
        self._thread = ThreadPoolExecutor(1, "clips")
        self._bytes_given = self._bytes_done = 0  # Each is changed by one thread only.

    def tidy(self, folder: ClipFolder) -> None:
        self._thread.submit(folder.tidy)  # If it fails, so will the next clip, and say why.

    def begin(self, clip: _Clip) -> None:
        self._submit(clip, partial(clip.folder.begin, clip.name))

    def append(self, clip: _Clip, samples: Floats) -> None:
        if self._bytes_given - self._bytes_done > MAX_WAITING_BYTES:
            self._fail(clip, "the disk does not keep up")
            self._thread.submit(clip.folder.abandon, clip.name)
            return
        self._bytes_given += samples.nbytes
        self._submit(clip, partial(self._append, clip, samples), samples.nbytes)

    def finish(self, clip: _Clip) -> None:
        self._submit(clip, partial(self._finish, clip))

    def drain(self) -> None:
        with suppress(TimeoutError):
            self._thread.submit(int).result(CLOSING_SECONDS)

    def _submit(self, clip: _Clip, step: Callable[[], None], size: int = 0) -> None:
        def attempt() -> None:
            try:
                if not clip.is_over:
                    step()
            except Exception as error:
                self._fail(clip, getattr(error, "strerror", None) or repr(error))
                clip.folder.abandon(clip.name)
            self._bytes_done += size

        self._thread.submit(attempt)

    def _append(self, clip: _Clip, samples: Floats) -> None:
        counts = np.clip(np.rint(clip.converter.convert(samples) * 32768), -32768, 32767)
        if not clip.folder.append(clip.name, counts.astype("<i2").tobytes()):
            self._finish(clip)

    def _finish(self, clip: _Clip) -> None:
        clip.folder.finish(clip.name)
        clip.is_over = True
        if self.problem:
            self.problem = ""
            log.info("saving clips again")

    def _fail(self, clip: _Clip, cause: str) -> None:
        clip.failed = clip.is_over = True
        problem = f"cannot save clips in {clip.folder.path}: {cause}"
        if problem != self.problem:
            self.problem = problem
            log.warning(problem)
