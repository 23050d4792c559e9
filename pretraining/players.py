"""Who can play in a scene: recordings, sound fonts and synthesisers, each with its share."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import RATE, Floats
from dlsm_live.scenes.acoustics import Random
from dlsm_live.scenes.effects import distort, vary
from dlsm_live.scenes.music import Music
from dlsm_live.scenes.phrases import Manner, crowd, drum_pattern, phrase, sampled_line
from dlsm_live.scenes.staging import Play, Player, regardless
from dlsm_live.scenes.synthesis.band import INSTRUMENTS
from dlsm_live.scenes.synthesis.everyday import EVERYDAY
from pretraining import corpus, sound_fonts

_PLUCKED = Manner(2.0, vibrato=0.1, slurs=0.1)
_BOWED = Manner(1.5, looped=0.08, vibrato=0.5, depth=0.02)
_BLOWN = Manner(1.5, looped=0.08, vibrato=0.35)
_MANNERS = {
    "bass": _PLUCKED._replace(semitones=3.0, looped=0.25),
    "flute": _BLOWN._replace(semitones=2.5),
    "guitar": _PLUCKED._replace(chords=0.55),
    "piano": Manner(2.0, vibrato=0, slurs=0, chords=0.65),
    "violin": _BOWED,
    "cello": _BOWED,
    "clarinet": _BLOWN._replace(vibrato=0.12),
    "saxophone": _BLOWN._replace(depth=0.015),
    "horn": _BLOWN._replace(vibrato=0.1),
    "drums": Manner(3.0, looped=0, vibrato=0),
    "singing": Manner(2.5, looped=0.03, vibrato=0.45, depth=0.035),
    "speech": Manner(2.5, -0.5, looped=0, vibrato=0),
    OTHER: Manner(4.5, vibrato=0.15, slurs=0.3, chords=0.35),
}
# Few basses were recorded in the flute's range, and samplers reach it by transposing.
_HIGH_BASS, _HIGH_BASS_SHARE = _PLUCKED._replace(semitones=4.0, centre=13, looped=0.5), 0.14
_DISTORTED = 0.25  # of guitars
_PERFORMANCE_SECONDS, _PERFORMANCE_WEIGHT = 2.8, 2.0  # real phrasing is scarce

# Shares of a class's scenes, beside 1 for its recordings.
_SYNTHESISED = defaultdict(lambda: 0.15, bass=0.3, flute=0.3, oboe=0.35, bassoon=0.35, guitar=0.08)
_SOUND_FONTS = defaultdict(lambda: 0.2, oboe=0.7, bassoon=0.45, horn=0.3, drums=0.3, other=0.35)
_EVERYDAY, _OTHER_INSTRUMENTS, _CROWDS = 1.1, 0.35, 0.15
_EVERYDAY_KINDS = {f"{OTHER}/{sound.__name__}" for sound in EVERYDAY}


class Member(NamedTuple):
    player: Player
    kind: str  # finer than the class

    @property
    def invented(self) -> bool:
        return self.kind.endswith("/invented") or self.kind in _EVERYDAY_KINDS


def _with_effects(name: str, play: Play, rng: Random, music: Music) -> Floats:
    samples = play(rng, music)
    if name == "guitar" and rng.random() < _DISTORTED:
        samples = distort(rng, samples)
    return vary(rng, samples)


def _member(name: str, kind: str, size: float, play: Play, part: int, ambient: bool) -> Member:
    varied = partial(_with_effects, name, play)
    background = ambient or name == "speech"
    return Member(Player(name, size, varied, part=part, background=background), f"{name}/{kind}")


def _shared_out(members: Iterable[Member], share: float) -> list[Member]:
    members = list(members)
    total = sum(member.player.weight for member in members)
    return [
        Member(player._replace(weight=player.weight * share / total), kind)
        for player, kind in members
    ]


def _recorded(clips: Iterable[corpus.Clip], manner: Manner) -> Iterator[Member]:
    groups = defaultdict[tuple[int, str, str, str], list[corpus.Clip]](list)
    for clip in clips:
        long = len(clip.samples) > _PERFORMANCE_SECONDS * RATE
        form = "notes" if clip.midi > 0 else "performance" if long else "pieces"
        groups[clip.part, clip.group, clip.detail, form].append(clip)
    for (part, _, detail, form), some in groups.items():
        name, sounds = some[0].name, [clip.samples for clip in some]
        # A large library counts for more than a single take, but not in proportion.
        size = sum(map(len, sounds)) ** 0.35 * (_PERFORMANCE_WEIGHT if form == "performance" else 1)
        play: Play = partial(phrase, sounds, manner)
        if form == "notes":
            play = partial(sampled_line, sounds, np.array([c.midi for c in some]), manner)
        elif detail == "kit_hit":
            play = partial(drum_pattern, sounds)
        yield _member(name, detail, size, play, part, some[0].kind == "ambient")


def _sampled(patch: sound_fonts.Patch, manner: Manner) -> Member:
    play: Play = partial(sampled_line, patch.notes, patch.pitches, manner._replace(looped=0))
    if patch.name == "drums":
        play = partial(drum_pattern, patch.notes)
    return _member(patch.name, str(patch.program), 1.0, play, sound_fonts.FOLD, ambient=False)


def members_of(
    name: str, clips: list[corpus.Clip], patches: list[sound_fonts.Patch]
) -> list[Member]:
    """One class's players. Their weights sum to 1."""
    manner, own = _MANNERS.get(name, _BLOWN), [clip for clip in clips if clip.name == name]
    invented = [
        _member(n, "invented", 1.0, play, -1, False) for n, play in INSTRUMENTS if n == name
    ]
    members = _shared_out(invented, _SYNTHESISED[name])
    members += _shared_out(
        (_sampled(p, manner) for p in patches if p.name == name), _SOUND_FONTS[name]
    )
    if name == OTHER:
        played = [clip for clip in own if clip.kind != "ambient"]
        members += _shared_out(_recorded(played, manner), _OTHER_INSTRUMENTS)
        own = [clip for clip in own if clip.kind == "ambient"]
        sounds = (_member(name, s.__name__, 1.0, regardless(s), -1, True) for s in EVERYDAY)
        members += _shared_out(sounds, _EVERYDAY)
        for fold in range(corpus.FOLDS):
            if talk := [c.samples for c in clips if c.name == "speech" and c.part == fold]:
                play = partial(crowd, talk)
                members.append(_member(name, "crowd", _CROWDS / corpus.FOLDS, play, fold, True))
    if name == "bass":
        middle = (clip for clip in own if 33 <= clip.midi <= 58)
        members += _shared_out(_recorded(middle, _HIGH_BASS), _HIGH_BASS_SHARE)
    return _shared_out(members + _shared_out(_recorded(own, manner), 1.0), 1.0)
