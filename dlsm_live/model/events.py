"""When presence becomes an event: a model's own rule, and a user's changes to it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Share = Annotated[float, Meta(ge=0, le=1)]
Presence = Annotated[float, Meta(gt=0, le=1)]
Seconds = Annotated[float, Meta(ge=0, le=3600)]


class EventRule(Struct, frozen=True, forbid_unknown_fields=True):
    """For one class. Whatever is None comes from the model."""

    start: Annotated[Presence | None, Meta(description="over 0, and at most 1")] = None
    end: Annotated[Presence | None, Meta(description="over 0, and at most 1")] = None
    hold_seconds: Annotated[Seconds | None, Meta(description="0 to 3600")] = None
    enabled: Annotated[bool | None, Meta(description="true or false")] = None


class EventSpec(Struct, frozen=True, forbid_unknown_fields=True):
    """The defaults suit a model without presence read-outs, whose snapshots are unsteady.

    An event starts when presence reaches `start`, after `rising` decisions in a row, this one
    included, have reached `rise`. It ends once presence has stayed under `end` for `hold_seconds`.
    """

    follows: Literal["snapshot", "window"] = "window"
    start: Share = 0.75
    rise: Share = 0.75
    rising: Annotated[int, Meta(ge=1, le=100)] = 3
    end: Share = 0.3
    hold_seconds: Seconds = 0.9
    overlap: bool = False

    def thresholds(self, rule: EventRule) -> tuple[float, float]:
        """`start` and `end`. One of the user's takes the model's other one along, if it has to."""
        start = rule.start or max(self.start, rule.end or 0)
        return start, rule.end or min(self.end, start)
