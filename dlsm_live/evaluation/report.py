"""What `evaluate` gives. Shares run from 0 to 1, and are None if nothing was counted."""

from msgspec import Struct


class ClassScore(Struct):
    """Of the recordings with one label, which may join several classes."""

    expected: str  # the right answers: each class itself, or `other` if the model lacks it
    windows: int
    recall: float | None
    recordings: int
    recordings_right: int
    delay_seconds: float | None


class PresenceScore(Struct):
    """How well one class is found, whatever else sounds."""

    windows: int  # in which it sounds
    recall: float | None  # of those, the share in which it is found
    false_rate: float | None  # of the others, the same
    auc: float | None  # the area under the ROC curve: 0.5 is chance


class Report(Struct):
    model: str
    seconds: float
    mean_recall: float | None
    delay_seconds: float | None
    false_events: int
    false_events_per_hour: float
    classes: dict[str, ClassScore]
    confusion: dict[str, dict[str, int]]  # windows, by truth and then by answer
    presence: dict[str, PresenceScore]  # for each of the model's classes but `other`
    remarks: list[str] = []  # on files that were passed over
