"""Each example, run as it stands against the messages of the demo clip."""

import socket
import sys
from contextlib import contextmanager
from itertools import islice

import pytest
from pythonosc.osc_message import OscMessage

from dlsm_live import Classifier
from dlsm_live.demo import CLIP
from tests.fakes import fake_daemon
from tests.helpers import DEADLINE, ROOT, read_audio, started

EXAMPLES = ROOT / "examples"
EVENTS = ["flute starts", "flute ends", "bass starts", "bass ends"]


@contextmanager
def example(program, name, *arguments, topics=1):
    classifier = Classifier(source="studio")
    with (
        fake_daemon() as daemon,
        started([program, EXAMPLES / name, daemon.endpoint, *arguments]) as process,
    ):
        daemon.await_subscriptions(topics)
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


def test_osc_bridge():
    with socket.socket(type=socket.SOCK_DGRAM) as synthesiser:
        synthesiser.bind(("127.0.0.1", 0))
        synthesiser.settimeout(DEADLINE)
        heard = {}
        with example(sys.executable, "osc_bridge.py", synthesiser.getsockname()[1], topics=2):
            while "/dlsm/event" not in heard:
                message = OscMessage(synthesiser.recv(1024))
                heard[message.address] = message.params
    assert (heard["/dlsm/event"], heard["/dlsm/label"]) == (["flute", 1], ["flute"])
    assert -60 < heard["/dlsm/level"][0] < 0
    assert 0 <= heard["/dlsm/score"][1] <= 1
