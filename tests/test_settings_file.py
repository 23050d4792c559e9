import os
from typing import Annotated

import pytest
from msgspec import Meta, Struct

from dlsm_live.errors import UsageError
from dlsm_live.settings_file import IsPath, Text, load


class Peer(Struct, frozen=True):
    key: Annotated[Text | None, IsPath()] = None
    retry_seconds: Annotated[float, Meta(ge=0, description="0 or more")] = 1.0


class Example(Struct, frozen=True):
    names: tuple[Text, ...] = ()
    main: Peer | None = None
    peers: Annotated[dict[str, Peer], Meta(description="[peers.NAME] tables")] = {}


@pytest.fixture
def read(tmp_path):
    def read(text, **flags):
        (tmp_path / "a.toml").write_text(text)
        return load(Example, tmp_path / "a.toml", flags)

    return read


def test_tables_are_read_as_the_top_level_is(read, tmp_path):
    text = 'names = "a"\n[main]\nkey = "k"\n[peers.Far-away]\nretry-seconds = "2"'
    assert read(text) == Example(("a",), Peer(f"{tmp_path}/k"), {"Far-away": Peer(None, 2.0)})


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[main]\nkye = 1", "a.toml: main: unknown setting 'kye'; did you mean 'key'"),
        ('[main]\nnames = "a"', "move it above the first"),
        (
            "[peers.b]\nretry_seconds = -1",
            "a.toml: peers.b.retry_seconds must be 0 or more, not -1",
        ),
        ("[peers]\nb = 1", r"peers.b must be a \[table\] of key, retry_seconds"),
        ("peers = 1", r"peers must be \[peers.NAME\] tables"),
        ("names = 1", "names cannot be 1"),
    ],
)
def test_a_mistake_in_a_table_is_named(read, text, complaint):
    with pytest.raises(UsageError, match=complaint):
        read(text)


def test_a_pipe_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UsageError, match="it is a pipe"):
        load(Example, tmp_path / "pipe", {})
