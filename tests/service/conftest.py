import pytest

from tests.helpers import sound, write_audio
from tests.tools.sound_servers import virtual_mic


@pytest.fixture
def mic():
    with virtual_mic() as microphone:
        yield microphone


@pytest.fixture(scope="session")
def long_flute(tmp_path_factory):
    """A file that outlasts any test that replays it."""
    return write_audio(tmp_path_factory.mktemp("sounds") / "flute.wav", sound("flute", 300))
