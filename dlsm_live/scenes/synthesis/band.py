"""Every invented instrument, under the name of the class that it imitates."""

from functools import partial

from dlsm_live.scenes.staging import Play
from dlsm_live.scenes.synthesis import strings, sustained

_STRINGS = (
    ("bass", strings.BASS),
    ("bass", strings.SAMPLED_BASS),
    ("guitar", strings.GUITAR),
    ("piano", strings.PIANO),
)
_SUSTAINED = (
    ("flute", sustained.FLUTE),
    ("flute", sustained.SAMPLED_FLUTE),
    ("violin", sustained.VIOLIN),
    ("cello", sustained.CELLO),
    ("clarinet", sustained.CLARINET),
    ("oboe", sustained.OBOE),
    ("bassoon", sustained.BASSOON),
    ("saxophone", sustained.SAXOPHONE),
    ("trumpet", sustained.TRUMPET),
    ("trombone", sustained.TROMBONE),
    ("horn", sustained.HORN),
    ("singing", sustained.VOICE),
)
INSTRUMENTS: tuple[tuple[str, Play], ...] = (
    *((name, partial(strings.play_strings, kind)) for name, kind in _STRINGS),
    *((name, partial(sustained.play_sustained, kind)) for name, kind in _SUSTAINED),
)
