"""One audio track, decoded, with what is missing from it. FFmpeg passes over damage in silence."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import av
from av.stream import Discard, Disposition

from dlsm_live.audio.feeding import Feed, FileFeed
from dlsm_live.audio.overrun import is_made_up, sound_in, stated_size

Packet = av.Packet[Any]

_PLAIN_FORMATS = ("wav", "w64", "aiff", "au", "caf")  # a header, the sound, and perhaps tags
_COUNTING_FORMATS = ("ogg", "flac")  # their times count samples, so a jump is damage
# Encoders pad or trim up to this much, so a smaller shortfall is no sign of damage.
_SLACK_SECONDS = 0.2
_JITTER_SECONDS = 0.05  # in the times of an unbroken track
# A later start, or a longer jump, is that of a broadcast's clock.
_LATEST_START_SECONDS, _LONGEST_PAUSE_SECONDS = 5, 600
_PIECE_BYTES = 1 << 16
_EMPTY_OGG_PAGE, _TWO_OGG_PAGES = 64, 2 * 65_307  # at most, in bytes
_OGG_START, _WAV_START = re.compile(b"OggS\0\2"), re.compile(rb"RIFF....WAVE", re.DOTALL)


def choose_stream(container: av.container.InputContainer) -> av.AudioStream | None:
    """As a player does: the default track, or else the first."""
    streams = [stream for stream in container.streams.audio if stream.codec_context]
    return max(streams, key=lambda s: Disposition.default in s.disposition, default=None)


class Track:
    def __init__(self, stream: av.AudioStream, container: av.container.InputContainer, feed: Feed):
        self._stream, self._container, self._feed = stream, container, feed
        self._format = container.format.name.split(",")[0]
        self._seconds = 0.0
        self._is_damaged = self._is_interrupted = False
        self._end = 0  # the position after the last packet, or in Ogg a little before it
        films = [
            s for s in container.streams.video if Disposition.attached_pic not in s.disposition
        ]
        self._is_alone = len(container.streams.audio) == 1 and not films
        feed.is_limited = not films  # Pictures can take any number of bytes.
        for other in container.streams:
            if other.index != stream.index:
                other.discard = Discard.all

    @property
    def is_damaged(self) -> bool:
        """Known once `frames` has ended."""
        return (
            self._is_damaged
            or self._feed.gave_up
            or self._seconds < self._promised_seconds() - _SLACK_SECONDS
            or ((self._is_interrupted or self._has_unread_ogg_page()) and not self.next_file())
        )

    def frames(self) -> Iterator[av.AudioFrame | float]:
        """The sound, and where some is missing its length in seconds, to keep later times true."""
        counts = self._format in _COUNTING_FORMATS
        due: float | None = 0.0 if counts else None
        rates = set[int]()
        for frame in self._decode():
            rates.add(frame.sample_rate)
            self._is_damaged |= len(rates) > 1 and self._format == "flac"  # FFmpeg repeats frames.
            if (time := frame.time) is not None and len(rates) == 1:  # Times count in the first.
                gap = 0.0 if due is None else time - due
                if gap > _JITTER_SECONDS and self._is_missing_sound(gap):
                    self._seconds += gap
                    yield gap
                elif -1 < gap < -_JITTER_SECONDS and self._format == "flac" and time:
                    continue  # FLAC dates the frames around damage too late, so catch up.
                due = time
            seconds = frame.samples / (frame.sample_rate or 1)
            due = None if due is None else due + seconds
            self._seconds += seconds
            yield frame

    def _is_missing_sound(self, gap: float) -> bool:
        if not self._seconds and gap > _LATEST_START_SECONDS:
            return False
        self._is_damaged |= self._format in _COUNTING_FORMATS
        return gap < _LONGEST_PAUSE_SECONDS

    def next_file(self) -> int | None:
        """Where another file follows that FFmpeg did not go on to, once `frames` has ended."""
        if self._is_interrupted or self._format == "wav":
            start = _WAV_START if self._format == "wav" else _OGG_START
            return self._feed.find(start, self._end, _TWO_OGG_PAGES)
        return None

    def _decode(self) -> Iterator[av.AudioFrame]:
        decoder = self._stream.codec_context
        decoder.thread_count = 1
        decoder.pkt_timebase = self._stream.time_base
        for packet in itertools.chain(self._packets(), [None]):
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError:  # Decoders differ in what they call bad data.
                continue  # As players do: a stray tag between MP3 frames is common.
            if frames:
                self._feed.bytes_without_sound = 0
            yield from frames

    def _packets(self) -> Iterator[Packet]:
        packets, feed = self._demux(), self._feed
        if (first := next(packets, None)) is None:
            return
        packets = itertools.chain([first], packets)
        align, start = self._stream.codec_context.block_align, first.pos or 0
        is_riff = self._format == "wav" and feed.bytes_at(0, 4) == b"RIFF"
        is_plain = self._format in _PLAIN_FORMATS and "pcm" in self._stream.codec_context.name
        if not is_plain or align < 1:
            yield from packets
        elif isinstance(feed, FileFeed):
            yield from packets
            if is_riff:
                size = stated_size(feed.bytes_at(start - 4, 4))
                self._is_damaged |= start + size > feed.size and not is_made_up(size)
            rest = range(self._end, feed.size, _PIECE_BYTES)
            yield from map(
                av.Packet, sound_in((feed.bytes_at(at, rest.step) for at in rest), align)
            )
        elif is_riff:  # FFmpeg was told to ignore the length, since it cannot be asked for more.
            end = start
            for sound in sound_in(map(bytes, packets), align, feed.bytes_at(0, start)):
                end += len(sound)
                yield av.Packet(sound)
            self._end = end
        else:
            yield from packets

    def _demux(self) -> Iterator[Packet]:
        page = None
        try:
            for packet in self._container.demux(self._stream):
                if packet.size:
                    if packet.pos != page:  # The packets of an Ogg page share its position.
                        self._end = (page := packet.pos) or 0
                    self._end += packet.size
                    self._is_damaged |= packet.is_corrupt and self._states_a_64_bit_size()
                    yield packet
        except av.InvalidDataError, av.EOFError:
            self._is_damaged = True
        except av.PatchWelcomeError:  # An Ogg chain whose next link has another rate or channels.
            self._is_interrupted = True

    def _states_a_64_bit_size(self) -> bool:
        is_file = isinstance(self._feed, FileFeed)
        return is_file and self._feed.bytes_at(0, 4) in (b"RF64", b"BW64")

    def _promised_seconds(self) -> float:
        """The length that the header states, or 0 where FFmpeg has only guessed it."""
        stream = self._stream
        if not (isinstance(self._feed, FileFeed) and stream.duration and stream.time_base):
            return 0.0
        # Only an MP3 with a length header has an encoder delay, which shows as its start time.
        stated = self._format in ("flac", "mov", "wv") or (
            self._format == "mp3" and stream.start_time
        )
        if self._format in ("aiff", "au"):
            stated = not is_made_up(stream.duration * stream.codec_context.block_align)
        return float(stream.duration * stream.time_base) if stated else 0.0

    def _has_unread_ogg_page(self) -> bool:
        """Ogg states no length, so a cut shows only as a last page that gave no sound."""
        if self._format != "ogg" or not self._is_alone:
            return False
        rest = self._feed.bytes_at(self._end, _TWO_OGG_PAGES)
        return len(rest.partition(b"OggS")[2]) > _EMPTY_OGG_PAGE
