"""Binding an endpoint without exposing the stream or harming what is already there."""

import errno
import fcntl
import ipaddress
import os
import socket
import stat
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import zmq

from dlsm_live.errors import DlsmError, UsageError

IPC = "ipc://"
_ALIASES = {"localhost": "127.0.0.1", "lo": "127.0.0.1", "*": "0.0.0.0"}


class EndpointInUse(DlsmError):
    pass


def is_local(endpoint: str) -> bool:
    """Whether only this machine can reach it. Refuses what is not an endpoint."""
    if endpoint.startswith(IPC) and endpoint != IPC and endpoint.isprintable():
        return True
    host, port = _host_and_port(endpoint)
    # ZeroMQ would take a port past 65535 modulo 65536.
    is_port = port == "*" or (port.isdecimal() and len(port) <= 5 and int(port) <= 65535)
    if not (endpoint.startswith("tcp://") and host and is_port and endpoint.isprintable()):
        raise UsageError(
            f"cannot bind {endpoint!r}: write an endpoint as tcp://127.0.0.1:5757 or ipc:///a/path"
        )
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def overlap(one: str, other: str) -> bool:
    """Whether binding one of these endpoints stands in the way of binding the other."""
    if one.startswith(IPC) or other.startswith(IPC):
        paths = {os.path.realpath(endpoint.removeprefix(IPC)) for endpoint in (one, other)}
        return len(paths) == 1
    hosts, ports = map(set, zip(_host_and_port(one), _host_and_port(other), strict=True))
    if len(ports) > 1 or ports & {"*", "0"}:
        return False
    has_ipv6 = any(host.startswith("[") for host in hosts)
    return len(hosts) == 1 or "[::]" in hosts or ("0.0.0.0" in hosts and not has_ipv6)


def _host_and_port(endpoint: str) -> tuple[str, str]:
    host, _, port = endpoint.removeprefix("tcp://").rpartition(":")
    return _ALIASES.get(host, host), port


def bind(publisher: zmq.Socket[bytes], endpoint: str) -> str:
    """Bind, and return the endpoint with any wildcard port filled in."""
    publisher.ipv6 = endpoint.startswith("tcp://[")
    is_ipc = endpoint.startswith(IPC)
    try:
        with _vacant(Path(endpoint.removeprefix(IPC))) if is_ipc else nullcontext():
            publisher.bind(endpoint.replace("tcp://localhost:", "tcp://127.0.0.1:"))
    except (OSError, zmq.ZMQError) as error:
        if error.errno == errno.EADDRINUSE:
            raise EndpointInUse(
                f"{endpoint} is in use, perhaps by another dlsm-live; "
                "stop that, or choose another endpoint with --bind"
            ) from None
        raise DlsmError(
            f"cannot bind {endpoint} ({error.strerror}); choose another endpoint with --bind"
        ) from None
    return publisher.getsockopt_string(zmq.LAST_ENDPOINT)


@contextmanager
def _vacant(path: Path) -> Iterator[None]:
    """ZeroMQ deletes whatever is at an ipc path. Let it delete only a socket that is dead."""
    folder = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # Two daemons that start together take turns.
        if os.path.lexists(path):
            if not stat.S_ISSOCK(path.lstat().st_mode):
                raise UsageError(f"cannot bind {IPC}{path}: a file is there; choose another path")
            with socket.socket(socket.AF_UNIX) as probe:
                probe.setblocking(False)
                if probe.connect_ex(str(path)) != errno.ECONNREFUSED:
                    raise OSError(errno.EADDRINUSE, "in use")
        yield
    finally:
        os.close(folder)
