"""A real hub in its own process, and the real things that it talks to."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from pythonosc.osc_message import OscMessage
from pythonosc.osc_message_builder import build_msg

from dlsm_live.hub.history.reading import read_history
from dlsm_live.hub.settings import SERVING
from dlsm_live.stream.messages import Snapshot
from tests.fakes import LABELS, decision, event, fake_daemon, status
from tests.helpers import DEADLINE, PROGRAM, started, wait_until

MOSQUITTO = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
CHROMIUM = shutil.which("chromium")
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def fetch(url, body=None, **headers):
    """The status and the bytes of the answer. With a body it is a PUT."""
    data, method = (None, "GET") if body is None else (json.dumps(body).encode(), "PUT")
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    request = urllib.request.Request(url, data, headers, method=method)
    try:
        answer = _direct.open(request, timeout=DEADLINE)
    except urllib.error.HTTPError as refusal:
        answer = refusal
    with answer:
        return answer.status, answer.read()


class RunningHub:
    def __init__(self, process, log_file, history):
        self.process, self._log_file, self.history = process, log_file, history
        wait_until(lambda: SERVING in self.log or process.poll() is not None)
        assert SERVING in self.log, self.log
        self.url = self.log.partition(SERVING)[2].split()[0]

    @property
    def log(self):
        return os.pread(self._log_file.fileno(), 1 << 20, 0).decode()

    def request(self, path, body=None, **headers):
        return fetch(self.url + path, body, **headers)

    def json(self, path):
        code, body = self.request(path)
        assert code == 200, body
        return json.loads(body)

    def playing(self):
        """For each source, as a page that is opened now would be told."""
        with _direct.open(self.url + "api/live", timeout=DEADLINE) as stream:
            frame = json.loads(stream.readline().removeprefix(b"data: "))
        return {each["name"]: each["facts"]["playing"] for each in frame["sources"]}

    def events(self):
        with read_history(self.history) as history:
            return list(history.events())

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(DEADLINE) == 0, self.log
        assert "Traceback" not in self.log
        assert "has failed" not in self.log


@contextmanager
def hub(folder, *arguments, **options):
    """On a free port, unless the arguments name one."""
    history = Path(folder, "history.sqlite")
    command = [*PROGRAM, "hub", "--http", "127.0.0.1:0", "--history", history, *arguments]
    with tempfile.TemporaryFile() as log, started(command, stderr=log, **options) as process:
        yield RunningHub(process, log, history)


class Player:
    """Acts a daemon: it repeats its status until told to fall quiet."""

    def __init__(self, daemon, source, labels):
        self.endpoint, self.source, self.labels = daemon.endpoint, source, labels
        self.fields, self.is_quiet = {}, False
        self._daemon, self._open, self._numbers = daemon, {}, count()
        self._lock, self._began = threading.RLock(), time.time()
        self._run = os.urandom(4).hex()

    def send(self, make, *kind, **fields):
        now = time.time()
        envelope = {"source": self.source, "run": self._run, "time": now}
        with self._lock:
            self._daemon.send(make(*kind, **envelope | {"offset": now - self._began} | fields))

    def await_hub(self):
        with self._lock:
            self._daemon.await_subscriptions(3)
        self.tell()

    def tell(self):
        with self._lock:
            if not self.is_quiet:
                self.send(status, labels=self.labels, playing=list(self._open), **self.fields)

    def hear(self, presence, level_db=-27.0):
        scores = dict.fromkeys(self.labels, 0.0)
        self.send(decision, Snapshot, presence=presence, scores=scores, level_db=level_db)

    def is_playing(self, label):
        return label in self._open

    def start(self, label):
        with self._lock:
            self._open[label] = f"{self._run}-{next(self._numbers)}"
            self.send(event, label=label, id=self._open[label])

    def end(self, label, duration=1.5, clip=None):
        with self._lock:
            fields = {"id": self._open.pop(label), "duration": duration, "clip": clip}
            self.send(event, label=label, state="end", **fields)


@contextmanager
def player(source="studio", labels=LABELS, endpoint="tcp://127.0.0.1:*"):
    done = threading.Event()

    def repeat():
        while not done.wait(0.25):
            acting.tell()

    with fake_daemon(endpoint) as daemon:
        acting = Player(daemon, source, labels)
        thread = threading.Thread(target=repeat)
        thread.start()
        try:
            yield acting
        finally:
            done.set()
            thread.join()


class Lights:
    """An OSC receiver."""

    def __init__(self):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.socket.getsockname()[1]}"
        self.seen = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def await_packet(self, address, value):
        """Returns the moment that it comes, and forgets all before it."""
        wanted = build_msg(address, [value]).dgram
        while self.socket.recv(65536) != wanted:
            pass

    @property
    def state(self):
        with suppress(BlockingIOError):
            while True:
                message = OscMessage(self.socket.recv(65536, socket.MSG_DONTWAIT))
                self.seen.append((message.address, *message.params))
        return dict(self.seen)


@contextmanager
def mosquitto(folder, port, *lines):
    """A broker that forgets everything when it ends."""
    config = Path(folder, "mosquitto.conf")
    lines = lines or ["allow_anonymous true"]
    config.write_text("\n".join(["user root", f"listener {port} 127.0.0.1", *lines, ""]))

    def answers():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with started([MOSQUITTO, "-c", config], stderr=subprocess.DEVNULL) as process:
        wait_until(answers)
        yield process


@contextmanager
def mqtt_reader(port, prepare=lambda client: None):
    """A client with every message in `seen`, and each topic's newest payload in `state`."""

    def keep(client, _, message):
        client.state[message.topic] = message.payload.decode()
        client.seen.append((message.topic, message.payload.decode()))

    client, subscribed = Client(CallbackAPIVersion.VERSION2), threading.Event()
    client.state, client.seen, client.on_message = {}, [], keep
    client.on_connect = lambda *_: client.subscribe("#")
    client.on_subscribe = lambda *_: subscribed.set()
    prepare(client)
    client.connect("127.0.0.1", port)
    client.loop_start()
    try:
        assert subscribed.wait(DEADLINE)
        yield client
    finally:
        client.disconnect()
        client.loop_stop()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)
