import asyncio
import selectors
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from dlsm_live import Subscriber
from dlsm_live.errors import UsageError
from dlsm_live.stream import subscriber as module
from tests.fakes import decision, event, fake_daemon, status
from tests.helpers import DEADLINE, free_endpoint, wait_until


@pytest.fixture
def daemon():
    with fake_daemon() as daemon:
        yield daemon


def state_of(stream):
    with suppress(TimeoutError):
        stream.receive(0)
    return next(iter(stream.connections.values()))


def test_only_the_chosen_topics_arrive_typed_and_in_order(daemon):
    with Subscriber(daemon.endpoint, topics=["window", "event"], timeout=DEADLINE) as stream:
        daemon.await_subscriptions(2)
        daemon.send(status(), decision(), status(seq=1), event())
        assert [next(stream), next(stream)] == [decision(), event()]
    assert list(stream) == []


def test_gaps_are_counted_per_source_and_topic_and_a_restart_is_no_gap(daemon):
    sent = [decision(seq=5), event(seq=0), decision(seq=6), decision(source="hall", seq=90)]
    sent += [decision(seq=9), event(seq=2), decision(run="again", seq=40)]
    with Subscriber(daemon.endpoint, timeout=DEADLINE) as stream:
        daemon.await_subscriptions()
        daemon.send(*sent)
        assert [stream.receive() for _ in sent] == sent
        assert stream.missed == 3


def test_many_daemons_are_followed_even_with_one_name_and_one_absent(daemon):
    with fake_daemon() as second:
        endpoints = [daemon.endpoint, free_endpoint(), second.endpoint, daemon.endpoint]
        with Subscriber(endpoints, timeout=DEADLINE) as stream:
            for each, run in ((daemon, "a"), (second, "b")):
                each.await_subscriptions()
                each.send(decision(run=run, seq=0), decision(run=run, seq=2))
            heard = [(stream.receive().run, stream.last_endpoint) for _ in range(4)]
            assert sorted(heard) == [("a", daemon.endpoint)] * 2 + [("b", second.endpoint)] * 2
            assert stream.missed == 2
            assert list(stream.connections.values()) == ["connected", "waiting", "connected"]


def test_it_waits_for_a_daemon_and_follows_it_across_a_restart():
    endpoint = free_endpoint()
    with Subscriber(endpoint, timeout=DEADLINE) as stream:
        for run in ("first", "second"):
            wait_until(lambda: state_of(stream) == "waiting")
            with fake_daemon(endpoint) as daemon:
                daemon.await_subscriptions()
                daemon.send(decision(run=run))
                assert stream.receive().run == run


def test_a_name_is_looked_up_aside_and_again_when_its_daemon_has_moved(daemon, monkeypatch):
    answered, address, real = threading.Event(), ["127.0.0.1"], socket.getaddrinfo

    def resolver(host, *arguments):
        assert host == b"slow.invalid"
        answered.wait(DEADLINE)
        return real(address[0], *arguments)

    monkeypatch.setattr(socket, "getaddrinfo", resolver)
    port = free_endpoint().rpartition(":")[2]
    named = f"tcp://slow.invalid:{port}"
    with Subscriber([named, daemon.endpoint], timeout=DEADLINE) as stream:
        daemon.await_subscriptions()
        daemon.send(event())
        assert (stream.receive(), state_of(stream)) == (event(), "waiting")
        answered.set()
        for address[0] in ("127.0.0.1", "127.0.0.2"):
            wait_until(lambda: state_of(stream) == "waiting")
            with fake_daemon(f"tcp://{address[0]}:{port}") as moved:
                wait_until(lambda: state_of(stream) == "connected")
                moved.await_subscriptions()
                moved.send(event())
                assert (stream.receive(), stream.last_endpoint) == (event(), named)
                with pytest.raises(TimeoutError):
                    stream.receive(0.3)  # Nothing is left that fails to reach the old address.
                assert state_of(stream) == "connected"


def test_a_failed_dial_of_another_address_does_not_hide_the_connection(daemon):
    with Subscriber(daemon.endpoint, timeout=DEADLINE) as stream:
        wait_until(lambda: state_of(stream) == "connected")
        (connection,) = stream._connections
        connection.socket.connect(free_endpoint())
        assert connection.monitor.poll(1000 * DEADLINE)
        connection.update_state()
        assert state_of(stream) == "connected"


def test_a_foreign_publisher_that_has_gone_is_waited_for_again():
    endpoint = free_endpoint()
    with Subscriber(endpoint, timeout=DEADLINE) as stream:
        with fake_daemon(endpoint) as daemon:
            wait_until(lambda: state_of(stream) == "connected")
            daemon.await_subscriptions()
            daemon.socket.linger = 1000 * DEADLINE
            daemon.send(b"junk")
        assert stream._connections[0].monitor.poll(1000 * DEADLINE)
        wait_until(lambda: state_of(stream) == "waiting")


def test_a_timeout_names_the_endpoint_and_the_stream_goes_on(daemon):
    with Subscriber(daemon.endpoint, timeout=0.01) as stream:
        with pytest.raises(TimeoutError, match=daemon.endpoint):
            next(stream)
        daemon.await_subscriptions()
        daemon.send(event())
        assert stream.receive(DEADLINE) == event()


def test_foreign_frames_are_passed_over_and_reported(daemon):
    with Subscriber(daemon.endpoint) as stream:
        daemon.await_subscriptions()
        daemon.send(b"window hello")
        wait_until(lambda: state_of(stream) == "foreign")
        daemon.send(event())
        assert stream.receive(DEADLINE) == event()
        assert state_of(stream) == "connected"


def test_newest_only_keeps_the_last_of_each_source_and_topic(daemon):
    newest = {}
    with Subscriber(daemon.endpoint, newest_only=True, timeout=DEADLINE) as stream:
        daemon.await_subscriptions()
        daemon.send(event())
        daemon.send(*(decision(source=name, seq=n) for n in range(500) for name in "ab"))
        deliveries = 0
        while newest != {"studio": 0, "a": 499, "b": 499}:
            message = stream.receive()
            newest[message.source] = message.seq
            deliveries += 1
            with fake_daemon() as other, Subscriber(other.endpoint):  # Dawdle, as a slow reader.
                other.await_subscriptions()
        assert deliveries < 200


def test_newest_only_starts_afresh_when_its_queue_may_have_overflowed(daemon, monkeypatch):
    monkeypatch.setattr(module, "BACKLOG", 2)  # Now any one message counts as a full queue.
    with Subscriber(daemon.endpoint, newest_only=True) as stream:
        daemon.await_subscriptions()
        daemon.send(decision(seq=0))
        wait_until(lambda: state_of(stream) and daemon.socket.poll(0))
        monkeypatch.undo()
        daemon.await_subscriptions()
        daemon.send(decision(seq=7))
        assert stream.receive(DEADLINE).seq == 7


@pytest.mark.parametrize("selector", [selectors.DefaultSelector, selectors.SelectSelector])
def test_asyncio_iterates_times_out_and_loses_nothing_to_a_cancel(daemon, monkeypatch, selector):
    monkeypatch.setattr(selectors, "DefaultSelector", selector)  # Windows has only the second.

    async def follow():
        async with Subscriber(daemon.endpoint, timeout=DEADLINE) as stream:
            with pytest.raises(TimeoutError):
                await stream.receive_async(0.01)
            waiting = asyncio.create_task(anext(stream))
            await asyncio.to_thread(daemon.await_subscriptions)  # The loop is not blocked.
            waiting.cancel()
            daemon.send(*(decision(seq=n) for n in range(600)))
            heard = []
            async for message in stream:
                heard.append(message.seq)
                if message.seq == 599:
                    return heard

    assert asyncio.run(follow()) == list(range(600))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"endpoints": "localhost:5757"}, "looks like tcp://"),
        ({"endpoints": []}, "at least one endpoint"),
        ({"topics": ["windows"]}, "no topic 'windows'"),
        ({"server_key": "daemon.key"}, "needs both"),
        ({"server_key": {"ipc://typo": "a.key"}, "secret_key": "b"}, "no such endpoint"),
    ],
)
def test_mistakes_are_named(options, words):
    with pytest.raises(UsageError, match=words):
        Subscriber(**{"endpoints": free_endpoint()} | options)


def test_it_loads_nothing_heavy_and_need_not_be_closed():
    script = f"""
import sys
from dlsm_live import Subscriber
stream = Subscriber({free_endpoint()!r})
print(*{{"numba", "numpy", "sounddevice", "av", "rich", "asyncio", "termios"}} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=DEADLINE)
    assert output.strip() == ""
