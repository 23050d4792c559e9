"""Writing to a terminal, for every command."""

import sys


def printable(text: object) -> str:
    """The text on one line, with control characters spelt out so that no terminal obeys them."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def warn(text: object) -> None:
    """One line on standard error."""
    print(f"dlsm-live: {printable(text)}", file=sys.stderr, flush=True)
