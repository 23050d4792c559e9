import json
import signal
import subprocess
from pathlib import Path

import pytest

from tests.helpers import wait_until
from tests.tools.hubs import MOSQUITTO, Lights, free_port, hub, mosquitto, mqtt_reader, player

pytestmark = pytest.mark.skipif(not MOSQUITTO, reason="needs mosquitto")
FLUTE = "dlsm-live/studio/flute"


def sensors(reader):
    """What Home Assistant would show, by name."""
    state = reader.state.copy()
    configs = [json.loads(text) for topic, text in state.items() if "/config" in topic and text]
    return {
        each["name"]: state.get(each["state_topic"])
        if all(state.get(needed["topic"]) == "online" for needed in each["availability"])
        else "unavailable"
        for each in configs
    }


def await_sensors(reader, **wanted):
    wait_until(lambda: sensors(reader) == wanted | {"Level": sensors(reader).get("Level")})


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def home(tmp_path, port):
    with (
        mosquitto(tmp_path, port),
        mqtt_reader(port) as reader,
        player() as daemon,
        hub(tmp_path, daemon.endpoint, "--mqtt", f"mqtt://127.0.0.1:{port}") as running,
    ):
        daemon.await_hub()
        await_sensors(reader, bass="OFF", flute="OFF")
        daemon.start("flute")
        await_sensors(reader, bass="OFF", flute="ON")
        yield daemon, reader, running


def test_states_are_retained_and_go_off_with_the_hub(home, port):
    daemon, reader, running = home
    daemon.hear({"flute": 1.0}, level_db=-31.2)
    wait_until(lambda: sensors(reader)["Level"] == "-31")
    assert json.loads(reader.state["dlsm-live/studio/info/event"])["state"] == "start"
    running.stop()
    with mqtt_reader(port) as late:
        await_sensors(late, bass="unavailable", flute="unavailable")
        wait_until(lambda: late.state.get(FLUTE) == "OFF")


def test_the_shortest_event_is_not_skipped(home):
    daemon, reader, _ = home
    reader.seen.clear()
    daemon.start("bass")
    daemon.end("bass")
    wait_until(lambda: ("dlsm-live/studio/bass", "OFF") in reader.seen)
    assert ("dlsm-live/studio/bass", "ON") in reader.seen


def test_all_is_sent_again_when_home_assistant_starts(home):
    _, reader, _ = home
    reader.state.clear()
    reader.publish("homeassistant/status", "online")
    await_sensors(reader, bass="OFF", flute="ON")


def test_classes_that_a_new_model_lacks_are_withdrawn_even_across_a_kill(home, tmp_path, port):
    daemon, reader, running = home
    daemon.labels = ["flute", "a/b", "other"]
    await_sensors(reader, flute="ON", **{"a/b": "OFF"})
    running.process.kill()
    await_sensors(reader, flute="unavailable", **{"a/b": "unavailable"})
    daemon.labels = ["flute", "other"]
    with hub(tmp_path, daemon.endpoint, "--mqtt", f"mqtt://127.0.0.1:{port}"):
        await_sensors(reader, flute="ON")
        wait_until(lambda: reader.state["dlsm-live/studio/a%2Fb"] == "")


@pytest.mark.slow
def test_a_broker_that_is_absent_frozen_or_restarted_holds_up_nothing(tmp_path, port):
    with player() as daemon, Lights() as lights:
        outputs = ["--mqtt", f"mqtt://127.0.0.1:{port}", "--osc", lights.address]
        with hub(tmp_path, daemon.endpoint, *outputs) as running:
            wait_until(lambda: "Connection refused" in running.log)
            with mosquitto(tmp_path, port) as broker:
                with mqtt_reader(port) as reader:
                    await_sensors(reader, bass="OFF", flute="OFF")
                broker.send_signal(signal.SIGSTOP)
                daemon.start("flute")
                wait_until(lambda: lights.state.get("/dlsm/studio/flute/on"))
            with mosquitto(tmp_path, port), mqtt_reader(port) as reader:
                await_sensors(reader, bass="OFF", flute="ON")
            running.stop()


@pytest.mark.slow
def test_tls_and_a_password(tmp_path, port):
    certificate, key, users, secret = (tmp_path / name for name in ("pem", "key", "users", "pw"))
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext"
    files = ["subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*make.split(), *files], check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-c", "-b", users, "me", "hunter2"], check=True)
    config = [f"certfile {certificate}", f"keyfile {key}", f"password_file {users}"]

    def prepare(client):
        client.tls_set(str(certificate))
        client.username_pw_set("me", "hunter2")

    with mosquitto(tmp_path, port, *config), player() as daemon:
        options = [daemon.endpoint, "--mqtt", f"mqtts://127.0.0.1:{port}", "--mqtt-user", "me"]
        options += ["--mqtt-password-file", secret]
        secret.write_text("hunter2-wrong\n")
        with hub(tmp_path, *options) as running:
            wait_until(lambda: "--mqtt-ca" in running.log)
        with hub(tmp_path, *options, "--mqtt-ca", certificate) as running:
            wait_until(lambda: "refused us" in running.log)
            assert "hunter2" not in running.log
        secret.write_text("hunter2\n")
        with (
            hub(tmp_path, *options, "--mqtt-ca", certificate) as running,
            mqtt_reader(port, prepare) as reader,
        ):
            await_sensors(reader, bass="OFF", flute="OFF")
            assert "hunter2" not in Path(f"/proc/{running.process.pid}/cmdline").read_text()
