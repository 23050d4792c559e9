"""Hear a bass guitar or a flute, live, with ten spiking liquid state machines."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dlsm_live.errors import DlsmError
    from dlsm_live.listening.classifier import Classifier
    from dlsm_live.stream.messages import Event, Message, Snapshot, Status, Window
    from dlsm_live.stream.subscriber import Subscriber

__all__ = [
    "Classifier",
    "DlsmError",
    "Event",
    "Message",
    "Snapshot",
    "Status",
    "Subscriber",
    "Window",
]

_MODULES = {
    "Classifier": "listening.classifier",
    "DlsmError": "errors",
    "Subscriber": "stream.subscriber",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a subscriber never loads numba.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'stream.messages')}"), name)
