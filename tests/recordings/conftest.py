import time

import pytest


@pytest.fixture(autouse=True)
def berlin(monkeypatch):
    """A zone that is not UTC, and has summer time."""
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture(scope="session")
def parking(shared_data):
    """Pictures of one parking space, by class, from the days that no model here is taught on."""
    folders = sorted((shared_data / "footage/parking/test").iterdir())
    return {folder.name: sorted(folder.glob("*.jpg")) for folder in folders}
