import pytest

from benchmarks.broker import Mosquitto, find_mosquitto
from tests.web.running import running


@pytest.fixture
def site(synthetic_dataset, tmp_path):
    with running(synthetic_dataset, tmp_path / "data") as started:
        yield started


@pytest.fixture
def broker(tmp_path):
    if not (program := find_mosquitto()):
        pytest.skip("mosquitto is not installed")
    with Mosquitto(program, tmp_path / "broker") as started:
        yield started
