"""A recogniser's folder: crashes, failing disks, the trash, and files copied in by hand."""

import errno
import json
import os
import shutil
from itertools import count

import cv2
import numpy as np
import pytest

from nirscene.offline.dataset import read_dataset
from nirscene.offline.images import encode_image, read_pair
from nirscene.offline.pairing import PairFiles
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.pair import Pair
from nirscene.store import disk, saving, trash
from nirscene.store.errors import ConflictError, DiskFullError
from nirscene.store.folder import DataFolder, locked
from nirscene.store.recogniser import Recogniser
from nirscene.store.trash import DAY_S


def pair_of(level):
    rgb = np.full((16, 16, 3), level, np.uint8)
    return Pair(rgb, rgb[..., 0] + 100)


def copy_in(folder, visible, nir, level):
    pair = pair_of(level)
    for name, half in (visible, pair.rgb), (nir, pair.nir):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encode_image(half))


def levels(collection, place):
    """Of each pair in the place, once its NIR half is seen to be its own."""
    pairs = [read_pair(pair.files) for pair in collection.pairs(place)]
    assert all(pair.nir[0, 0] == pair.rgb[0, 0, 0] + 100 for pair in pairs)
    return sorted(int(pair.rgb[0, 0, 0]) for pair in pairs)


def failing(code):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    return fail


@pytest.fixture
def garden(tmp_path):
    recogniser = Recogniser(tmp_path / "recognisers/garden")
    for level, label in enumerate(("open", "shut"), 1):
        recogniser.collection.add_class(label)
        recogniser.collection.add(pair_of(level), f"dataset/{label}")
    return recogniser


def test_saved_pairs_are_a_lossless_dataset_in_time_order(tmp_path):
    pairs = [
        Pair(
            *(
                np.random.default_rng(n).integers(0, 255, s, np.uint8)
                for s in ((20, 30, 3), (20, 30))
            )
        )
        for n in range(3)
    ]
    saved = [saving.save_pair(tmp_path / "Küche", p.rgb, p.nir, {"lux": 5}) for p in pairs]
    assert list(read_dataset(tmp_path).files) == saved
    assert np.array_equal(read_pair(saved[2]).rgb, pairs[2].rgb)
    assert np.array_equal(read_pair(saved[2]).nir, pairs[2].nir)
    assert json.loads(max((tmp_path / "Küche").glob("*.json")).read_text())["lux"] == 5


def test_a_full_disk_leaves_no_half_pair(tmp_path, monkeypatch):
    def write(path, content):
        if path.name.endswith("_rgb.png"):
            raise OSError(errno.ENOSPC, "No space left on device")
        path.write_bytes(content)

    monkeypatch.setattr(saving, "write_atomically", write)
    with pytest.raises(OSError, match="No space"):
        saving.save_pair(tmp_path, pair_of(1).rgb, pair_of(1).nir, {})
    assert list(tmp_path.iterdir()) == []


def test_a_crash_at_every_step_leaves_a_whole_model_and_every_example(
    garden, synthetic_model_path, tmp_path, monkeypatch
):
    """A copy of the folder just before each call that changes it is what a kill there leaves."""
    model = synthetic_model_path.read_bytes()
    garden.shelf.install(model, "first")
    copy_in(garden.folder / "dataset", "rgb/ajar/1.png", "nir/ajar/1.png", 3)
    crashes, numbers, confirmed = [], count(), {1, 2, 3}

    def crashing_before(call):
        def crash(*arguments, **options):
            copy = shutil.copytree(garden.folder, tmp_path / str(next(numbers)))
            crashes.append((copy, set(confirmed)))
            return call(*arguments, **options)

        return crash

    with monkeypatch.context() as patched:
        for name in ("rename", "replace", "unlink"):
            patched.setattr(os, name, crashing_before(getattr(os, name)))
        pairs = Recogniser(garden.folder).collection
        added = pairs.add(pair_of(9), "dataset/open")
        confirmed.add(9)
        pairs.move({added.id: "dataset/shut"})
        waiting = pairs.add(pair_of(8), "inbox")
        confirmed.add(8)
        pairs.move({waiting.id: "dataset/open"})
        pairs.erase([pairs.add(pair_of(7), "inbox").id], "inbox")
        pairs.rename_class("shut", "closed")
        pairs.restore(pairs.remove_class("ajar"))
        garden.shelf.install(model, "second")
        garden.shelf.install(model, "third")
        garden.shelf.go_back()
    assert len(crashes) > 50
    for folder, wanted in crashes:
        restarted = Recogniser(folder)
        pairs = restarted.collection
        assert restarted.shelf.content() == model
        assert not restarted.problems
        assert set(pairs.classes) <= {"open", "shut", "closed", "ajar"}
        assert {level for place in pairs.sizes() for level in levels(pairs, place)} >= wanted
        assert len(list((folder / "inbox").iterdir())) == 3 * len(pairs.pairs("inbox"))
        assert {path.name for path in folder.rglob(".*")} == {".id"}


def test_a_move_that_fails_half_way_is_taken_back(garden, monkeypatch):
    pairs, rename = garden.collection, os.rename
    before = sorted(garden.folder.rglob("*.png"))

    def refuse_nir(source, target):
        (failing(errno.EIO) if "shut" in str(source) and "_nir" in str(source) else rename)(
            source, target
        )

    monkeypatch.setattr(os, "rename", refuse_nir)
    with pytest.raises(OSError, match="Input/output"):
        pairs.move({pair.id: "trash" for [pair] in pairs.examples().values()})
    assert sorted(garden.folder.rglob("*.png")) == before
    assert pairs.sizes() == {"dataset/open": 1, "dataset/shut": 1}


def test_pairs_move_to_and_from_a_class_on_another_disk(garden, monkeypatch):
    monkeypatch.setattr(os, "rename", failing(errno.EXDEV))
    pairs = garden.collection
    pairs.move({pairs.pairs("dataset/open")[0].id: "dataset/shut"})
    assert levels(Recogniser(garden.folder).collection, "dataset/shut") == [1, 2]
    assert [path.name for path in (garden.folder / "dataset/open").iterdir()] == [".id"]


def test_a_damaged_model_gives_way_to_the_one_before(garden, synthetic_model_path):
    for _ in range(3):
        garden.shelf.install(synthetic_model_path.read_bytes(), "model")
    _, newest = sorted((garden.folder / "models").iterdir())
    newest.write_bytes(b"rot")
    shelf = Recogniser(garden.folder).shelf
    assert shelf.model
    assert "damaged" in shelf.problem


def test_files_copied_in_by_hand_are_examples_and_are_never_overwritten(
    synthetic_dataset, tmp_path
):
    def contents(folder):
        return sorted(path.read_bytes() for path in folder.glob("[!.]*"))

    shutil.copytree(synthetic_dataset, tmp_path / "dataset")
    pairs = Recogniser(tmp_path).collection
    assert set(pairs.sizes().values()) == {6}
    undo = pairs.move({pairs.pairs("dataset/lake")[0].id: "dataset/forest"})
    assert read_dataset(tmp_path / "dataset").labels.count(0) == 7
    pairs = Recogniser(tmp_path).collection
    assert pairs.sizes()["dataset/forest"] == 7
    pairs.move(undo)
    undo = pairs.move({p.id: "trash" for c in ("lake", "forest") for p in pairs.examples()[c]})
    pairs.move(undo)
    assert len(read_dataset(tmp_path / "dataset").files) == 30
    for folder in synthetic_dataset.iterdir():
        assert contents(tmp_path / "dataset" / folder.name) == contents(folder)


def test_start_up_leaves_each_class_its_own_files(tmp_path):
    copy_in(tmp_path / "dataset/a", "0_rgb.png", "0_ir.png", 1)
    copy_in(tmp_path / "dataset/b", "rgb/0_rgb.png", "nir/0_nir.png", 2)
    copy_in(tmp_path / "dataset/train", "0_rgb.png", "0_nir.png", 3)
    copy_in(tmp_path / "dataset/train/monday", "0_rgb.png", "0_nir.png", 4)
    copy_in(tmp_path / "dataset/test", "0_rgb.png", "0_nir.png", 5)
    before = sorted(tmp_path.rglob("*.png"))
    assert Recogniser(tmp_path).collection.classes == ["a", "b", "test", "train"]
    assert sorted(tmp_path.rglob("*.png")) == before


def test_removing_a_class_keeps_all_that_was_copied_into_it_meanwhile(garden):
    pairs, folder = garden.collection, garden.folder / "dataset/open"
    copy_in(folder, "late_rgb.png", "late_nir.png", 5)
    (folder / "phone.heic").write_bytes(b"a picture that we cannot read")
    undo = pairs.remove_class("open")
    assert levels(pairs, "trash") == [1, 5]
    assert [path.name for path in garden.folder.glob("set-aside/*/*")] == ["phone.heic"]
    pairs.add_class("open")
    pairs.move(undo)
    assert levels(pairs, "dataset/open") == [1, 5]


def test_removing_a_linked_class_leaves_the_folder_that_it_points_to(garden, tmp_path):
    copy_in(tmp_path / "album", "1_rgb.png", "1_nir.png", 5)
    (garden.folder / "dataset/linked").symlink_to("../../../album")
    pairs = garden.collection
    pairs.restore(pairs.remove_class("linked"))
    assert levels(pairs, "dataset/linked") == [5]
    pairs.erase(pairs.remove_class("linked"), "trash")
    assert len(list((tmp_path / "album").iterdir())) == 2


def test_a_class_folder_from_a_mac_is_the_class_of_that_name(tmp_path):
    copy_in(tmp_path / "dataset/Ku\u0308che", "1_rgb.png", "1_nir.png", 1)
    pairs = Recogniser(tmp_path).collection
    pairs.add(pair_of(2), pairs.place_of("Küche"))
    assert len(list((tmp_path / "dataset").iterdir())) == 1
    copy_in(tmp_path / "dataset/Küche", "1_rgb.png", "1_nir.png", 3)  # as release 0.1.0 left it
    pairs = Recogniser(tmp_path).collection
    assert (pairs.classes, levels(pairs, "dataset/Küche")) == (["Küche"], [1, 2, 3])


def test_the_trash_keeps_things_for_30_days_of_running_across_restarts(garden):
    pairs = garden.collection
    pairs.remove_class("open")
    os.utime(pairs.pairs("trash")[0].files.visible, (0, 0))  # the date plays no part
    pairs.age_trash(20 * DAY_S)
    pairs.remove_class("shut")
    pairs = Recogniser(garden.folder).collection
    pairs.age_trash(10 * DAY_S)
    assert [pairs.deletion(pair).days_left for pair in pairs.pairs("trash")] == [0, 20]
    pairs.age_trash(3600)
    assert levels(pairs, "trash") == [2]
    pairs.restore([pairs.pairs("trash")[0].id])
    assert (pairs.classes, levels(pairs, "dataset/shut")) == (["shut"], [2])


def test_a_trash_past_its_size_drops_its_oldest_but_only_after_a_day(garden, monkeypatch):
    pairs = garden.collection
    monkeypatch.setattr(trash, "TRASH_BYTES", pairs.pairs("dataset/shut")[0].size_bytes)
    for label in ("open", "shut"):
        pairs.remove_class(label)
    pairs.age_trash(DAY_S)
    assert levels(pairs, "trash") == [1, 2]
    pairs.age_trash(3600)
    assert levels(pairs, "trash") == [2]


def test_a_full_disk_erases_nothing_and_the_trash_can_still_be_emptied(garden, monkeypatch):
    pairs = garden.collection
    deleted = pairs.remove_class("open")
    monkeypatch.setattr(disk, "RESERVE_BYTES", 1 << 60)
    with pytest.raises(DiskFullError):
        pairs.add(pair_of(3), "dataset/shut")
    assert levels(pairs, "trash") == [1]
    with pytest.raises(InputError, match="Only pairs in the trash"):
        pairs.erase([pairs.pairs("dataset/shut")[0].id], "trash")
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    pairs.erase(deleted, "trash")
    assert not list((garden.folder / "trash").iterdir())


def test_a_second_user_of_the_data_folder_is_refused_until_the_first_ends(tmp_path):
    with locked(tmp_path), pytest.raises(ConflictError, match="Another nirscene"), locked(tmp_path):
        pass
    with locked(tmp_path):
        assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("content", ["roi: [", "", "preset: what"])
def test_damaged_settings_are_shown_and_the_live_models_region_is_kept(
    garden, synthetic_model, content
):
    settings = synthetic_model.settings.model_copy(
        update={"roi": garden.settings.parse({"roi": {"top": 0.5}}, "").roi}
    )
    manifest = synthetic_model.manifest.model_copy(update={"settings": settings})
    garden.shelf.install(type(synthetic_model)(manifest, synthetic_model.weights).to_bytes(), "")
    (garden.folder / "settings.yaml").write_text(content)
    garden = Recogniser(garden.folder)
    [problem] = garden.problems
    assert "settings.yaml" in problem
    assert garden.settings.roi.top == 0.5
    garden.configure({"bands": "rgb"})
    assert not garden.problems
    assert Recogniser(garden.folder).settings.roi.top == 0.5
    assert [path.read_text() for path in garden.folder.glob("settings.damaged*")] == [content]


def test_of_two_folders_with_one_name_the_second_is_shown_and_left_alone(garden, tmp_path):
    shutil.copytree(garden.folder, garden.folder.with_name("Garden"))
    folder = DataFolder(tmp_path)
    [fault] = folder.faults.values()
    assert (list(folder.recognisers), "'garden' is not running" in fault) == (["Garden"], True)
    folder.delete("Garden")
    with pytest.raises(ConflictError):
        folder.create("garden")


def test_a_read_only_card_opens_whole(garden, tmp_path, monkeypatch):
    garden.collection.remove_class("open")
    (garden.folder / "inbox/.1.partial").touch()
    for name in ("mkdir", "rename", "replace", "rmdir", "unlink"):
        monkeypatch.setattr(os, name, failing(errno.EROFS))
    with locked(tmp_path):
        opened = DataFolder(tmp_path).get("garden")
    assert opened.collection.sizes() == {"trash": 1, "dataset/shut": 1}
    assert "Read-only" in opened.problems[0]


def test_a_deleted_recogniser_waits_30_days_in_the_trash(garden, tmp_path):
    DataFolder(tmp_path).delete("garden")
    folder = DataFolder(tmp_path)
    folder.age_trash(30 * DAY_S)
    folder.create("garden")
    restored = folder.restore(*folder.deleted())
    assert (restored.name, levels(restored.collection, "dataset/open")) == ("garden 2", [1])
    folder.delete("garden 2")
    folder.age_trash(31 * DAY_S)
    assert not list(tmp_path.rglob("*.png"))


def test_uploads_of_12_bits_keep_their_brightness_against_each_other(garden, tmp_path):
    for peak in (982, 1064):
        ramp = np.linspace(0, peak, 32 * 32).reshape(32, 32).astype(np.uint16)
        for band, half in ("rgb", np.dstack([ramp] * 3)), ("nir", ramp):
            cv2.imwrite(str(tmp_path / f"{peak}_{band}.png"), half)
        files = PairFiles(*(tmp_path / f"{peak}_{band}.png" for band in ("rgb", "nir")))
        stored = garden.add_files(files, "dataset/open").files
        assert cv2.imread(str(stored.nir), cv2.IMREAD_UNCHANGED).max() == peak
