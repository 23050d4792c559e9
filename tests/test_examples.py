"""Each example, run as it stands against the messages of the demo clip."""

import sys
from contextlib import contextmanager
from itertools import islice

import pytest

from dlsm_live import Classifier
from dlsm_live.demo import CLIP
from tests.fakes import fake_daemon
from tests.helpers import ROOT, read_audio, started

EXAMPLES = ROOT / "examples"
EVENTS = ["flute starts", "flute ends", "bass starts", "bass ends"]


@contextmanager
def example(program, name):
    classifier = Classifier(source="studio")
    with (
        fake_daemon() as daemon,
        started([program, EXAMPLES / name, daemon.endpoint]) as process,
    ):
        daemon.await_subscriptions()
        daemon.send(*classifier.process(read_audio(CLIP)), *classifier.flush())
        yield (line.strip().replace("'", "").replace('"', "") for line in process.stdout)


def test_plain_pyzmq():
    with example(sys.executable, "plain_pyzmq.py") as lines:
        labels = [line.split()[-1] for line in islice(lines, 54)]
    assert (labels[10], labels[40]) == ("flute", "bass")


def test_asyncio():
    with example(sys.executable, "with_asyncio.py") as lines:
        assert list(islice(lines, 4)) == [f"studio: {event}" for event in EVENTS]


def test_node():
    if not (EXAMPLES / "node_modules").is_dir():
        pytest.skip("needs `npm install` in examples/")
    with example("node", "subscribe.mjs") as lines:
        assert list(islice(lines, 4)) == EVENTS
