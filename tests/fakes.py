"""Messages made by hand, and a real socket that publishes them in place of a daemon."""

from contextlib import contextmanager

import zmq

from dlsm_live.stream.messages import Event, Status, Window, encode
from tests.helpers import DEADLINE

ENVELOPE = {"source": "studio", "run": "9f2c41d0", "seq": 0, "time": 1.8e9, "offset": 3.0}
LABELS = ["bass", "flute", "other"]


def decision(kind=Window, **fields):
    usual = {
        "label": "flute",
        "votes": {"bass": 0, "flute": 9, "other": 1},
        "scores": {"bass": 0.02, "flute": 0.9, "other": 0.08},
        "level_db": -27.4,
    }
    return kind(**ENVELOPE | usual | fields)


def event(**fields):
    return Event(**ENVELOPE | {"label": "flute", "state": "start", "duration": 0.0} | fields)


def status(**fields):
    usual = {"state": "listening", "reason": "", "device": "USB Audio", "model": "default"}
    usual |= {"labels": LABELS, "active": None, "levels_db": [-27.0], "gate_db": -60.0}
    return Status(**ENVELOPE | usual | fields)


class FakeDaemon:
    def __init__(self, socket):
        self.socket = socket
        self.endpoint = socket.last_endpoint.decode()

    def await_subscriptions(self, count=1):
        while count:
            count -= self.socket.recv()[0]  # 1 subscribes, 0 unsubscribes

    def send(self, *messages):
        for message in messages:
            self.socket.send(message if isinstance(message, bytes) else encode(message))


@contextmanager
def fake_daemon(endpoint="tcp://127.0.0.1:*"):
    with zmq.Context() as context, context.socket(zmq.XPUB) as socket:
        socket.linger, socket.sndhwm, socket.rcvtimeo = 0, 0, 1000 * DEADLINE
        socket.xpub_verbose = True
        socket.bind(endpoint)
        yield FakeDaemon(socket)
