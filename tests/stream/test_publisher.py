import os

import pytest

from dlsm_live.stream.keys import new_key_pair
from dlsm_live.stream.publisher import Access, Publisher
from tests.fakes import event
from tests.helpers import free_endpoint, wait_until
from tests.tools.daemons import Reader

SERVER, ANN, BOB = (new_key_pair() for _ in range(3))


@pytest.fixture
def publish():
    reader, writer = os.pipe()
    made = []
    yield lambda access: made.append(Publisher(access, reader)) or made[-1]
    made[-1].close()
    os.close(reader)
    os.close(writer)


def client(endpoint, keys):
    ours = {"curve_publickey": keys.public, "curve_secretkey": keys.secret}
    return Reader(endpoint, curve_serverkey=SERVER.public, **ours)


def reach(publisher, reader, seq=0):
    def has_arrived():
        publisher.wait(0)
        publisher.send([event(seq=seq)])
        reader.catch_up()
        return reader.seen("event", seq=seq)

    return wait_until(has_arrived)


def test_it_moves_to_another_spelling_of_its_own_port_with_a_new_key(publish):
    endpoint = free_endpoint()
    publisher = publish(Access((endpoint,)))
    renamed = endpoint.replace("127.0.0.1", "localhost")
    publisher.change(Access((renamed,), SERVER, frozenset([ANN.public])), lambda: None)
    with client(endpoint, ANN) as ann:
        assert reach(publisher, ann)


def test_withdrawing_keeps_the_port_and_works_though_an_endpoint_cannot_return(publish, tmp_path):
    (tmp_path / "run").mkdir()
    endpoints = ("tcp://127.0.0.1:*", f"ipc://{tmp_path}/run/stream")
    publisher = publish(Access(endpoints, SERVER, frozenset([ANN.public, BOB.public])))
    endpoint = publisher.endpoints[0]
    with client(endpoint, ANN) as ann, client(endpoint, BOB) as bob:
        reach(publisher, bob)
        (tmp_path / "run").rename(tmp_path / "gone")
        assert publisher.withdraw_all_but(frozenset([ANN.public])) == 1
        assert publisher.endpoints == [endpoint]
        reach(publisher, ann, seq=99)
        bob.catch_up()
        assert not bob.seen("event", seq=99)
