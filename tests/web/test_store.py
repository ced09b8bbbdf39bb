import os
import shutil
from datetime import UTC, datetime
from itertools import count

import numpy as np
import pytest

from nirscene.device.bands import CapturedPair, Verdict
from nirscene.live.events import StateChange
from nirscene.offline.dataset import read_dataset
from nirscene.store import collection
from nirscene.store.history import CHANGES_KEPT, History
from nirscene.store.recogniser import Recogniser


def pair_of(level):
    rgb = np.full((16, 16, 3), level, np.uint8)
    return CapturedPair(rgb, rgb[..., 0].copy(), Verdict.WORKS, (), {})


@pytest.fixture
def garden(tmp_path):
    recogniser = Recogniser(tmp_path / "garden")
    for label in ("open", "shut"):
        recogniser.collection.add_class(label)
        recogniser.collection.add(pair_of(len(label)), f"dataset/{label}")
    return recogniser


def test_a_crash_at_every_step_leaves_a_whole_model_and_every_example(
    garden, synthetic_model_path, tmp_path, monkeypatch
):
    """A copy of the folder just before each call that changes it is what a kill there leaves."""
    model = synthetic_model_path.read_bytes()
    garden.shelf.install(model, "first")
    crashes, numbers, confirmed = [], count(), [2]

    def crashing_before(call):
        def crash(*arguments, **options):
            copy = shutil.copytree(garden.folder, tmp_path / str(next(numbers)))
            crashes.append((copy, confirmed[0]))
            return call(*arguments, **options)

        return crash

    with monkeypatch.context() as patched:
        for name in ("rename", "replace", "unlink", "fsync"):
            patched.setattr(os, name, crashing_before(getattr(os, name)))
        pairs = garden.collection
        added = pairs.add(pair_of(9), "dataset/open")
        confirmed[0] += 1
        pairs.move({added.id: "dataset/shut"})
        waiting = pairs.add(pair_of(8), "inbox")
        pairs.move({waiting.id: "dataset/open"})
        confirmed[0] += 1
        pairs.add(pair_of(7), "inbox")
        pairs.trim("inbox", 0)
        pairs.rename_class("shut", "closed")
        garden.shelf.install(model, "second")
        garden.shelf.install(model, "third")
        garden.shelf.go_back()
    assert len(crashes) > 50
    for folder, examples in crashes:
        restarted = Recogniser(folder)
        assert restarted.shelf.content() == model
        assert not restarted.shelf.problem
        dataset = read_dataset(folder / "dataset")  # refuses a half without its partner
        assert len(dataset.files) == len(restarted.dataset().files) >= examples
        inbox = restarted.collection.pairs("inbox")
        assert len(list((folder / "inbox").iterdir())) == 3 * len(inbox)
        assert not list(folder.rglob(".*"))


def test_a_damaged_model_gives_way_to_the_one_before(garden, synthetic_model_path):
    for _ in range(3):
        garden.shelf.install(synthetic_model_path.read_bytes(), "model")
    _, newest = sorted((garden.folder / "models").iterdir())
    newest.write_bytes(b"rot")
    shelf = Recogniser(garden.folder).shelf
    assert shelf.model
    assert "damaged" in shelf.problem


def test_the_last_deletion_can_be_undone_however_large_and_older_ones_go(garden, monkeypatch):
    monkeypatch.setattr(collection, "TRASH_PAIRS", 0)
    pairs = garden.collection
    pairs.remove_class("open")
    undo = pairs.remove_class("shut")
    assert len(pairs.pairs("trash")) == 1
    pairs.add_class("shut")
    pairs.move(undo)
    assert pairs.sizes() == {"dataset/shut": 1}


def test_files_copied_in_by_hand_are_examples_and_are_never_overwritten(
    synthetic_dataset, tmp_path
):
    shutil.copytree(synthetic_dataset, tmp_path / "dataset")
    pairs = Recogniser(tmp_path).collection
    assert set(pairs.sizes().values()) == {6}
    undo = pairs.move({pairs.pairs("dataset/lake")[0].id: "dataset/forest"})
    assert read_dataset(tmp_path / "dataset").labels.count(0) == 7
    assert Recogniser(tmp_path).collection.sizes()["dataset/forest"] == 7
    pairs.move(undo)
    undo = pairs.move({p.id: "trash" for c in ("lake", "forest") for p in pairs.examples()[c]})
    pairs.move(undo)
    assert len(read_dataset(tmp_path / "dataset").files) == 30
    for path in synthetic_dataset.glob("*/*"):
        assert (
            tmp_path / "dataset" / path.parent.name / path.name
        ).read_bytes() == path.read_bytes()


def test_history_is_capped_and_seldom_written(tmp_path):
    history = History(tmp_path / "history.json")
    for number in range(CHANGES_KEPT + 9):
        history.changes.append(StateChange(datetime.now(UTC), "garden", "", str(number)))
        history.save_if_due()
    assert not list(tmp_path.iterdir())
    history.save()
    assert History(tmp_path / "history.json").changes[0].state == "9"
