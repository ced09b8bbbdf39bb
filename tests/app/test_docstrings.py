"""The examples in the public API's docstrings run, and print what they show."""

import doctest
import shutil

import cv2
import numpy as np
import pytest

import nirscene
from nirscene.offline.synthetic import render_scene, write_dataset

ERRORS = {"InputError", "ModelError", "NirsceneError", "SettingsError"}


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    """A folder with the files that the examples name. A lake stands in for the open gate."""
    folder = tmp_path_factory.mktemp("gate")
    photos = write_dataset(folder / "photos", range(5), ["lake", "street"])
    (photos / "lake").rename(photos / "open")
    (photos / "street").rename(photos / "shut")
    for band in ("rgb", "nir"):
        monday = photos / f"open/monday_{band}.jpg"
        (photos / f"open/synthetic0000_{band}.jpg").rename(monday)
        shutil.copy(monday, folder / f"gate_{band}.jpg")
    nirscene.train(photos).save(folder / "gate.nirscene")
    return folder


@pytest.mark.parametrize("name", sorted(set(nirscene.__all__) - ERRORS))
def test_each_public_name_has_an_example_that_runs(name, gate, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(gate, tmp_path / "gate"))
    model, (rgb, nir) = nirscene.load("gate.nirscene"), render_scene("street", 50)
    given = {"nirscene": nirscene, "cv2": cv2, "np": np, "model": model, "models": [model]}
    given |= {"rgb": rgb, "nir": nir, "monday": (rgb, nir), "tuesday": render_scene("lake", 51)}
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(getattr(nirscene, name), globs=given):
        runner.run(example)
    assert runner.tries and not runner.failures
