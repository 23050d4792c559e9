"""Users' names as one part of a topic or an address. No two names give the same part."""

from urllib.parse import quote, unquote

_EMPTY = "%"  # An empty part would be a wildcard in OSC.


def for_osc(name: str) -> str:
    """OSC is ASCII, and gives a meaning to most of its punctuation."""
    return quote(name, safe="@:") or _EMPTY


def for_mqtt(name: str) -> str:
    parts = (c if c.isprintable() and c not in "%/+#" else quote(c, safe="") for c in name)
    return "".join(parts) or _EMPTY


def from_mqtt(part: str) -> str:
    return "" if part == _EMPTY else unquote(part)
