"""Hear which instrument plays, live, with ten spiking liquid state machines."""

# Lazy, so that a subscriber never loads numba.
lazy from dlsm_live.errors import DlsmError
lazy from dlsm_live.evaluation.explain import explain
lazy from dlsm_live.evaluation.scoring import evaluate
lazy from dlsm_live.learning.recipe import Recipe
lazy from dlsm_live.learning.training import train
lazy from dlsm_live.listening.classifier import Classifier
lazy from dlsm_live.listening.trace import trace
lazy from dlsm_live.model.file import load_model
lazy from dlsm_live.stream.messages import Event, Message, Snapshot, Status, Window
lazy from dlsm_live.stream.subscriber import Subscriber

__all__ = [
    "Classifier",
    "DlsmError",
    "Event",
    "Message",
    "Recipe",
    "Snapshot",
    "Status",
    "Subscriber",
    "Window",
    "evaluate",
    "explain",
    "load_model",
    "trace",
    "train",
]
