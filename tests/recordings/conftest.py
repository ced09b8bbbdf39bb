import shutil
import time

import pytest

import nirscene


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


@pytest.fixture(scope="session")
def parking_model(shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parking")
    for taught in (shared_data / "footage/parking/train").iterdir():
        (folder / taught.name).mkdir()
        for picture in sorted(taught.glob("*.jpg"))[::5]:
            shutil.copy(picture, folder / taught.name)
    nirscene.train(folder, "scene").save(path := folder / "space.nirscene")
    return path
