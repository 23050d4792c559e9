import pytest

from dlsm_live.errors import UsageError
from dlsm_live.stream.endpoints import is_local, overlap


@pytest.mark.parametrize("host", ["127.0.0.1", "127.8.8.8", "[::1]", "localhost", "lo"])
def test_loopback_is_local(host):
    assert is_local(f"tcp://{host}:5757")


@pytest.mark.parametrize("host", ["*", "0.0.0.0", "[::]", "eth0", "0", "127.0.0.1.example"])
def test_anything_else_is_not(host):
    assert not is_local(f"tcp://{host}:5757")


@pytest.mark.parametrize(
    "text", ["5757", "localhost:5757", "tcp://127.0.0.1", "tcp://lo:70000", "udp://lo:1", "ipc://"]
)
def test_what_is_no_endpoint_is_refused_with_an_example(text):
    with pytest.raises(UsageError, match="write an endpoint as"):
        is_local(text)


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("tcp://localhost:1", "tcp://127.0.0.1:1", True),
        ("tcp://*:1", "tcp://127.0.0.1:1", True),
        ("tcp://[::]:1", "tcp://127.0.0.1:1", True),
        ("ipc:///a/../b", "ipc:///b", True),
        ("tcp://*:1", "tcp://[::1]:1", False),
        ("tcp://127.0.0.2:1", "tcp://127.0.0.1:1", False),
        ("tcp://*:1", "tcp://*:2", False),
        ("tcp://*:*", "tcp://127.0.0.1:*", False),
        ("tcp://*:1", "ipc:///b", False),
    ],
)
def test_endpoints_that_overlap(one, other, expected):
    assert overlap(one, other) == overlap(other, one) == expected
