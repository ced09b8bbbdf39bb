"""Saving captured pairs."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from nirscene.live import capture
from nirscene.offline.dataset import read_dataset
from nirscene.offline.images import read_pair
from nirscene.pipeline.errors import InputError
from tests.device.rigs import simulated_rig


def test_saved_pairs_are_a_lossless_dataset_in_time_order(tmp_path):
    rig, _ = simulated_rig()
    pairs = [rig.take_pair() for _ in range(3)]
    saved = [capture.save_pair(pair, tmp_path, "Küche") for pair in pairs]
    assert list(read_dataset(tmp_path).files) == saved
    assert np.array_equal(read_pair(saved[2]).rgb, pairs[2].rgb)
    assert np.array_equal(read_pair(saved[2]).nir, pairs[2].nir)
    metadata = json.loads(max((tmp_path / "Küche").glob("*.json")).read_text())
    assert metadata["nir"]["ExposureTime"] == pairs[2].metadata["nir"]["ExposureTime"]
    with pytest.raises(InputError):
        capture.save_pair(pairs[0], tmp_path, "../x")


def test_a_full_disk_leaves_no_half_pair(tmp_path, monkeypatch):
    def write(path, content):
        if path.name.endswith("_rgb.png"):
            raise OSError(28, "No space left on device")
        path.write_bytes(content)

    monkeypatch.setattr(capture, "write_atomically", write)
    with pytest.raises(OSError, match="No space"):
        capture.save_pair(simulated_rig()[0].take_pair(), tmp_path, "a")
    assert list((tmp_path / "a").iterdir()) == []


def test_a_save_cut_short_between_its_renames_is_finished_later(tmp_path, monkeypatch):
    def rename(path, target):
        if target.name.endswith("_rgb.png"):
            raise SystemExit
        os.rename(path, target)  # noqa: PTH104

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "rename", rename)
        capture.save_pair(simulated_rig()[0].take_pair(), tmp_path, "a")
    capture.finish_interrupted_saves(tmp_path)
    assert read_dataset(tmp_path).has_nir
    assert len(list((tmp_path / "a").iterdir())) == 3
