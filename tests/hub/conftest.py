import time

import pytest


@pytest.fixture
def zone(monkeypatch):
    """Sets the local time zone, also for child processes."""

    def move(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield move
    monkeypatch.undo()
    time.tzset()
