import pytest

import nirscene
from benchmarks.broker import Mosquitto, find_mosquitto
from benchmarks.cameras import HttpCamera
from benchmarks.scenarios import view
from tests.web.running import eventually, running


@pytest.fixture
def site(synthetic_dataset, tmp_path):
    with running(synthetic_dataset, tmp_path / "data") as started:
        yield started


@pytest.fixture(scope="session")
def colour_model_path(synthetic_dataset, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "colour.nirscene"
    nirscene.train(synthetic_dataset, "scene", config={"bands": "rgb"}).save(path)
    return path


@pytest.fixture
def drive():
    with HttpCamera(view("street")[0]) as camera:
        yield camera


@pytest.fixture
def porch():
    with HttpCamera(view("lake")[0]) as camera:
        yield camera


@pytest.fixture
def three_cameras(site, drive, porch, colour_model_path):
    """The rig, which sees a forest, and two network cameras. Each has a recogniser."""
    site.add_camera("drive", drive.url + "video")
    site.add_camera("porch", porch.url + "still.jpg")
    for name, camera in ("garden", "camera"), ("car", "drive"), ("parcel", "porch"):
        site.create(name, ["lake"], colour_model_path, camera=camera)
    eventually(lambda: site.states() == {"garden": "forest", "car": "street", "parcel": "lake"})
    return site


@pytest.fixture
def broker(tmp_path):
    if not (program := find_mosquitto()):
        pytest.skip("mosquitto is not installed")
    with Mosquitto(program, tmp_path / "broker") as started:
        yield started
