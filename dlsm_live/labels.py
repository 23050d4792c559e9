"""Labels with a fixed meaning, whatever the model."""

SILENCE = "silence"
UNDECIDED = "undecided"
RESERVED = (SILENCE, UNDECIDED)

# The class for sounds to ignore: it is voted on like any other, but starts no event.
OTHER = "other"
