"""A real daemon in its own process, read through a plain SUB socket."""

import json
import os
import signal
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import zmq

from dlsm_live.stream.keys import make_keys, read_public_key, read_secret_key
from tests.helpers import DEADLINE, PROGRAM, free_endpoint, started, wait_until


class Reader:
    """Keeps every message as a dict, with the monotonic time of its receipt in `received`."""

    def __init__(self, endpoint, topic="", **options):
        self.messages = []
        self.socket = zmq.Context.instance().socket(zmq.SUB)
        for name, value in ({"linger": 0, "reconnect_ivl": 20} | options).items():
            setattr(self.socket, name, value)
        self.socket.subscribe(topic)
        self.socket.connect(endpoint)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def receive(self, seconds):
        if not self.socket.poll(round(seconds * 1000)):
            return None
        (frame,), received = self.socket.recv_multipart(), time.monotonic()
        topic, _, body = frame.decode().partition(" ")
        message = json.loads(body) | {"received": received}
        assert message["topic"] == topic
        self.messages.append(message)
        return message

    def until(self, topic, test=lambda message: True, **fields):
        """Read on to the next message of the topic that has those fields and passes the test."""
        deadline = time.monotonic() + DEADLINE
        while time.monotonic() < deadline:
            if (message := self.receive(0.5)) is None:
                self.check_alive()
            elif (fields | {"topic": topic}).items() <= message.items() and test(message):
                return message
        raise AssertionError(f"no {topic} with {fields}; the last were {self.messages[-6:]}")

    def check_alive(self):
        pass

    def catch_up(self):
        while self.receive(0):
            pass

    def seen(self, topic, **fields):
        return [m for m in self.messages if (fields | {"topic": topic}).items() <= m.items()]

    def assert_whole(self):
        """No gap in `seq`, `offset` never goes back, and every event's start has its end."""
        streams = defaultdict(list)
        for message in self.messages:
            streams[message["source"], message["topic"]].append(message)
        for (_, topic), stream in streams.items():
            first = stream[0]["seq"]
            assert [m["seq"] for m in stream] == list(range(first, first + len(stream)))
            assert [m["offset"] for m in stream] == sorted(m["offset"] for m in stream)
            if topic == "event":
                for label in {m["label"] for m in stream}:  # Those of different classes overlap.
                    own = [m for m in stream if m["label"] == label]
                    assert [m["state"] for m in own] == ["start", "end"] * (len(own) // 2)
                    assert [m["id"] for m in own[::2]] == [m["id"] for m in own[1::2]]


class RunningDaemon(Reader):
    def __init__(self, process, endpoint, log_file, **options):
        super().__init__(endpoint, **options)
        self.process, self.endpoint, self._log_file = process, endpoint, log_file

    @property
    def log(self):
        return os.pread(self._log_file.fileno(), 1 << 20, 0).decode().splitlines()

    def check_alive(self):
        assert self.process.poll() is None or self.socket.poll(500), self.log

    def reload(self):
        """Returns the log line about it."""
        before = len(self.log)
        self.process.send_signal(signal.SIGHUP)
        line = wait_until(lambda: [line for line in self.log[before:] if "reloaded" in line])[0]
        self.catch_up()
        return line

    def finish(self, exit_code=0):
        """Read to the last message, and check the exit and the whole stream."""
        last = self.until("status", state="stopping")
        assert self.process.wait(DEADLINE) == exit_code, self.log
        while self.receive(0.05):
            pass
        self.assert_whole()
        return last

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.finish()


@contextmanager
def daemon(*arguments, endpoint=None, socket_options=None, program=PROGRAM, **options):
    """`dlsm-live run` on a free port, or with `endpoint` on the one that the arguments name."""
    if endpoint is None:
        endpoint = free_endpoint()
        arguments = (*arguments, "--bind", endpoint)
    with (
        tempfile.TemporaryFile() as log,
        started([*program, "run", *arguments], **{"stderr": log} | options) as process,
        RunningDaemon(process, endpoint, log, **socket_options or {}) as running,
    ):
        yield running


def client_options(server_public, name):
    """Make a key pair, and return the socket options that use it."""
    keys = read_secret_key(make_keys(name)[1])
    return {
        "curve_serverkey": read_public_key(server_public),
        "curve_publickey": keys.public,
        "curve_secretkey": keys.secret,
    }


def resources(pid, memory="VmRSS"):
    """Open descriptors, threads, and that kind of resident memory in MB."""
    status = dict(
        line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
    )
    descriptors = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return descriptors, int(status["Threads"]), int(status[memory].split()[0]) / 1024
