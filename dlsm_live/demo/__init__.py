"""The bundled clip, and what plays in it when. CREDITS.md says where its sound comes from."""

from pathlib import Path

CLIP = Path(__file__).with_name("flute-and-bass.flac")
SECONDS = 18.0
SOLOS = {"flute": (0.5, 5.0), "bass": (6.0, 10.5)}
DUET = (12.0, 17.0)
