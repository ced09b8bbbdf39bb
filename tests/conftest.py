import json
import os
import signal
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

import nirscene
from nirscene.cli.main import main
from nirscene.offline import synthetic

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

# Started in the background, pytest inherits an ignored Ctrl-C and would pass that to its children.
signal.signal(signal.SIGINT, signal.default_int_handler)

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real images in ../shared/data are absent")
    return SHARED_DATA


@pytest.fixture(scope="session")
def real_pairs(shared_data):
    """A street, a room, a forest and a lake."""
    names = ["street/*", "indoor/*", "forest/*", "water/*"]
    paths = [sorted(shared_data.glob(f"epfl-9x20/{name}_rgb.jpg"))[3] for name in names]
    return [nirscene.read_pair(path) for path in paths]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every real part, so there a skip means that something went untested."""
    report = yield
    if report.skipped and os.environ.get("NIRSCENE_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which CI does not allow: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def synthetic_dataset(tmp_path_factory):
    """Six pairs of each synthetic scene. Read it; copy it before changing it."""
    return synthetic.write_dataset(tmp_path_factory.mktemp("synthetic"), range(6))


@pytest.fixture(scope="session")
def synthetic_model_path(synthetic_dataset, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "synthetic.nirscene"
    nirscene.train(synthetic_dataset).save(path)
    return path


@pytest.fixture(scope="session")
def synthetic_model(synthetic_model_path):
    return nirscene.load(synthetic_model_path)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the real entry point in this process: `cli("inspect", path)` -> status, out, err."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["nirscene", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        return Finished(stopped.value.code or 0, *capsys.readouterr())

    return run
