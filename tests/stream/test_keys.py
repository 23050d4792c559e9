import os
import resource

import pytest
import zmq.auth

from dlsm_live.errors import UsageError
from dlsm_live.stream.keys import make_keys, read_allowed_clients, read_public_key, read_secret_key
from tests.helpers import error_line, run_cli


def test_keys_makes_certificates_that_zeromq_reads_and_keeps_the_secret_private(tmp_path):
    result = run_cli("keys", "clients/laptop", cwd=tmp_path)
    public, secret = (tmp_path / line.split()[1] for line in result.stdout.splitlines())
    pair = read_secret_key(secret)
    assert zmq.auth.load_certificate(secret) == pair
    assert zmq.auth.load_certificate(public) == (pair.public, None)
    assert secret.stat().st_mode & 0o077 == 0
    assert read_allowed_clients(public.parent) == {pair.public}


def test_keys_never_overwrites(tmp_path):
    _, secret = make_keys(tmp_path / "me")
    before = secret.read_bytes()
    assert "exists" in error_line(run_cli("keys", tmp_path / "me"))
    assert secret.read_bytes() == before


def test_keys_that_cannot_be_written_whole_leave_nothing(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    line = error_line(run_cli("keys", tmp_path / "me", preexec_fn=limit))
    assert f"cannot write {tmp_path}/me.key_secret" in line
    assert not list(tmp_path.iterdir())


def test_a_certificate_from_zeromq_saved_on_windows_is_read(tmp_path):
    original, _ = zmq.auth.create_certificates(tmp_path, "theirs")
    saved = tmp_path / "saved.key"
    saved.write_text((tmp_path / "theirs.key").read_text(), encoding="utf-8-sig", newline="\r\n")
    assert read_public_key(saved) == zmq.auth.load_certificate(original)[0]


def test_the_wrong_file_is_named(tmp_path, caplog):
    public, _ = make_keys(tmp_path / "me")
    with pytest.raises(UsageError, match=r"me\.key holds no secret key"):
        read_secret_key(public)
    with pytest.raises(UsageError, match=r"cannot read the key .*absent"):
        read_public_key(tmp_path / "absent")
    public.unlink()
    os.mkfifo(public)
    with pytest.raises(UsageError, match="it is a pipe"):
        read_allowed_clients(tmp_path)
    public.unlink()
    assert read_allowed_clients(tmp_path) == set()
    assert "lets no client in" in caplog.text
