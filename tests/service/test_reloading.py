"""A refused reload withdraws keys, and changes nothing else."""

import os
import signal
import socket
import sys

import pytest
import zmq

from dlsm_live.service.settings import load_settings, still_allowed
from dlsm_live.stream.keys import make_keys, read_remaining_clients
from tests.helpers import DEADLINE, free_endpoint, run_cli, started, wait_until
from tests.tools.daemons import Reader, client_options, daemon

LISTED = 'key = "d.key_secret"\nallow = ["ann.key", "bob.key"]\n'
ONLY_ANN = 'key = "d.key_secret"\nallow = [\n  "ann.key",  # [mine]\n]\n'


@pytest.mark.parametrize(
    ("text", "admitted"),
    [
        (LISTED + "modle = 1", 2),
        (LISTED.replace("allow", "alow"), 2),
        (LISTED.replace(",", ""), 2),
        ("", 2),
        (ONLY_ANN + 'model = "missing"', 1),
        (ONLY_ANN + "modle = 1", 1),
        ("model = no quotes\n" + ONLY_ANN + "[", 1),
        ("# K\xfcche\n" + ONLY_ANN, 1),
        (LISTED.replace("bob", "gone"), 1),
        (LISTED.replace("bob", "pipe"), 1),
        ('key = "d.key_secret"\nallow = []', 0),
        ('key = "d.key_secret"', 0),
    ],
)
def test_who_is_still_allowed_by_settings_that_are_refused(tmp_path, text, admitted):
    for name in ("ann", "bob"):
        make_keys(tmp_path / name)
    os.mkfifo(tmp_path / "pipe.key")
    file = tmp_path / "settings.toml"
    file.write_text(LISTED)
    old = load_settings(file, {})
    file.write_text(text, "latin-1")
    assert len(read_remaining_clients(still_allowed(file, {}, old))) == admitted


@pytest.mark.slow
def test_a_withdrawn_key_is_cut_off_though_the_reload_fails(tmp_path, long_flute):
    server, _ = make_keys(tmp_path / "d")
    ann, bob, cat = (client_options(server, tmp_path / "clients" / n) for n in ("a", "b", "c"))
    file, endpoint = tmp_path / "settings.toml", free_endpoint()
    file.write_text(f'key = "d.key_secret"\nallow = "clients"\nbind = "{endpoint}"\n')
    arguments = ("--input", long_flute, "--config", file)
    with (
        daemon(*arguments, endpoint=endpoint, socket_options=ann) as live,
        Reader(endpoint, **bob) as withdrawn,
    ):
        withdrawn.until("status", active="flute")
        live.until("status", active="flute")
        (tmp_path / "clients/b.key").unlink()
        (tmp_path / "clients/c.key").unlink()
        os.mkfifo(tmp_path / "clients/pipe.key")
        newcomer = client_options(server, tmp_path / "clients/new")
        assert "not reloaded" in live.reload()
        live.until("window")
        withdrawn.catch_up()
        with Reader(endpoint, **cat) as late, Reader(endpoint, **newcomer) as early:
            live.until("window", seq=live.until("window")["seq"] + 5)
            assert withdrawn.receive(0) is late.receive(0) is early.receive(0) is None
        live.until("status", active="flute")
        assert not live.seen("event", state="end") + withdrawn.seen("event", state="end")


@pytest.mark.slow
def test_a_key_is_withdrawn_also_while_it_waits_for_a_subscriber(tmp_path, long_flute):
    server, secret = make_keys(tmp_path / "d")
    ann, bob = (client_options(server, tmp_path / "clients" / name) for name in "ab")
    options = ("--key", secret, "--allow", tmp_path / "clients", "--wait-for-subscriber")
    with daemon("--input", long_flute, *options) as live:
        wait_until(lambda: any("waiting" in line for line in live.log))
        (tmp_path / "clients/b.key").unlink()
        assert "reloaded;" in live.reload()
        with Reader(live.endpoint, **bob) as withdrawn, Reader(live.endpoint, **ann) as welcome:
            welcome.until("window")
            assert withdrawn.receive(0) is None


@pytest.mark.slow
def test_a_refused_reload_ends_no_event_and_closes_no_connection(tmp_path, long_flute):
    file, first, taken = tmp_path / "settings.toml", free_endpoint(), free_endpoint()
    file.write_text(f'bind = "{first}"')
    make_keys(tmp_path / "d")
    encrypted = 'key = "d.key_secret"\nallow = "d.key"\n'
    with (
        daemon("--input", long_flute, "--config", file, endpoint=first) as live,
        socket.create_server(("127.0.0.1", int(taken.rpartition(":")[2]))),
    ):
        live.until("status", active="flute")
        with live.socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as disconnections:
            for text in (
                f'bind = "{taken}"',
                f'bind = ["{first}", "{taken}"]\n{encrypted}',
                f'bind = ["{first}", "{first.replace("127.0.0.1", "localhost")}"]\n{encrypted}',
                f'bind = "{free_endpoint()}"\n[events.kazoo]\nstart = 0.5',
                f'bind = "{free_endpoint()}"\n[events.flute]\nstart = 0.5\nend = 0.6',
                f'bind = "ipc://{tmp_path}/no/such/folder"',
                f'bind = "{free_endpoint()}"\nclips = "d.key"',
                f'bind = "{free_endpoint()}"\nraw = "s16le"\nsample_rate = 8000',
            ):
                file.write_text(text)
                assert "not reloaded" in live.reload()
            file.unlink()
            os.mkfifo(file)
            assert "it is a pipe" in live.reload()
            live.until("status", active="flute")
            assert not disconnections.poll(0)
            live.socket.disable_monitor()
        assert not live.seen("event", state="end")
        live.stop()


@pytest.mark.slow
def test_the_units_reload_command_has_the_daemons_answer(tmp_path, long_flute):
    file, env = tmp_path / "settings.toml", os.environ | {"RUNTIME_DIRECTORY": str(tmp_path)}
    file.touch()
    with daemon("--input", long_flute, "--config", file, env=env) as live:
        live.until("status")
        for text, code in (("nmae = 'a'", 1), ("name = 'a'", 0)):
            file.write_text(text)
            assert run_cli("service", "reload", live.process.pid, env=env).returncode == code


@pytest.mark.slow
def test_a_reload_that_comes_with_the_first_import_is_not_fatal(long_flute):
    early = (
        "import os, signal, sys; from dlsm_live.cli.main import main; "
        "sys.addaudithook(lambda what, arguments: what == 'import' and arguments[0] == 'click' "
        "and os.kill(os.getpid(), signal.SIGHUP)); main()"
    )
    with daemon("--input", long_flute, program=[sys.executable, "-c", early]) as live:
        wait_until(lambda: live.process.poll() or any("reloaded;" in line for line in live.log))
        live.until("window")
        live.stop()


@pytest.mark.slow
def test_a_terminal_that_closes_during_the_start_stops_it(tmp_path, long_flute):
    window, terminal = os.openpty()
    command = [sys.executable, "-m", "dlsm_live", "run", "--input", long_flute]
    with started([*command, "--bind", f"ipc://{tmp_path}/stream"], stderr=terminal) as process:
        os.close(terminal)
        wait_until((tmp_path / "stream").exists)
        os.close(window)
        process.send_signal(signal.SIGHUP)
        assert process.wait(DEADLINE) == 0
