"""A recogniser or class stays itself through renames, and a change is made whole or not at all."""

import errno
import io
import os
import shutil
import zipfile

import pytest

from nirscene.offline.images import encode_image
from nirscene.pipeline.errors import InputError
from nirscene.store import importing
from nirscene.store.binary_sensor import BinarySensor
from nirscene.store.errors import DuplicateError, MissingError
from nirscene.store.folder import DataFolder
from nirscene.store.identity import id_from_name
from tests.web.test_move import GARDEN, ZIP, zip_of
from tests.web.test_released import RELEASED
from tests.web.test_store import copy_in, failing, levels, pair_of


@pytest.fixture
def folder(tmp_path):
    folder = DataFolder(tmp_path)
    pairs = folder.create("garden").collection
    for level, label in enumerate(("open", "shut"), 1):
        pairs.add(pair_of(level), pairs.place_of(pairs.add_class(label)))
    return folder


def identities(data):
    return {n: (r.id, r.collection.class_ids) for n, r in DataFolder(data).recognisers.items()}


def pictures(*names):
    return zip_of({name: encode_image(pair_of(n).rgb) for n, name in enumerate(names)})


def test_ids_outlast_renames_the_trash_and_restarts(folder, tmp_path):
    own, classes = identities(tmp_path)["garden"]
    folder.rename("garden", "gate").rename_class("open", "ajar")
    assert folder.delete("gate") == own
    assert folder.create("gate").id != own
    DataFolder(tmp_path).restore(own)
    assert identities(tmp_path)["gate 2"] == (
        own,
        {"ajar": classes["open"], "shut": classes["shut"]},
    )


def test_a_copy_made_by_hand_gets_its_own_id_and_a_folder_renamed_by_hand_keeps_it(
    folder, tmp_path
):
    own, classes = identities(tmp_path)["garden"]
    garden = folder.get("garden").folder
    shutil.copytree(garden, garden.with_name("a copy"))
    shutil.copytree(garden / "dataset/open", garden / "dataset/also open")
    found = identities(tmp_path)
    assert found["a copy"][0] != found["garden"][0] == own
    assert found["garden"][1]["also open"] != found["garden"][1]["open"] == classes["open"]
    garden.rename(garden.with_name("yard"))
    assert identities(tmp_path) == {"a copy": found["a copy"], "yard": found["garden"]}


def test_a_folder_without_ids_has_the_same_ones_on_a_read_only_card(tmp_path, monkeypatch):
    copy_in(tmp_path / "recognisers/garden/dataset/open", "1_rgb.png", "1_nir.png", 1)
    expected = id_from_name("garden"), {"open": id_from_name("open")}
    with monkeypatch.context() as read_only:
        read_only.setattr(os, "replace", failing(errno.EROFS))
        assert identities(tmp_path) == {"garden": expected}
        folder = DataFolder(tmp_path)
        with pytest.raises(OSError, match="Read-only"):
            folder.rename("garden", "gate")
    folder.rename("garden", "gate")
    (tmp_path / "recognisers/garden").mkdir()
    found = identities(tmp_path)
    assert found["gate"] == expected
    assert found["garden"][0] != expected[0]


@pytest.mark.parametrize("name", ["data-0.1.0.zip", "data-0.2.0.zip", "backup-0.2.0.zip"])
def test_what_a_release_stored_gets_ids_that_last(name, tmp_path, cli):
    if name.startswith("backup"):
        assert cli("restore", RELEASED / name, "--data", tmp_path).status == 0
    else:
        zipfile.ZipFile(RELEASED / name).extractall(tmp_path)
    folder = DataFolder(tmp_path)
    assert folder.ids == {each: id_from_name(each) for each in folder.recognisers} != {}
    old = next(each for each in folder.recognisers.values() if each.collection.classes)
    label = old.collection.classes[0]
    folder.rename(old.name, "renamed").rename_class(label, "another")
    new = DataFolder(tmp_path).get(old.id)
    assert (new.name, new.collection.class_now(label)) == ("renamed", "another")


def test_renaming_needs_no_room_on_the_disk(folder, tmp_path, monkeypatch):
    own, classes = identities(tmp_path)["garden"]
    pairs = folder.get("garden").collection
    deleted = pairs.move({pairs.pairs("dataset/open")[0].id: "trash"})
    with monkeypatch.context() as full:
        full.setattr(os, "fsync", failing(errno.ENOSPC))
        folder.rename("garden", "gate").rename_class("open", "ajar")
    gate = DataFolder(tmp_path).get(own)
    gate.collection.add_class("open")
    gate.collection.restore(deleted)
    assert (gate.name, levels(gate.collection, f"dataset/{classes['open']}")) == ("gate", [1])
    assert gate.collection.class_now("open", classes["open"]) == "ajar"


def test_a_class_is_not_renamed_if_its_binary_sensor_cannot_follow(folder, monkeypatch):
    garden = folder.get("garden")
    garden.set_binary_sensor(BinarySensor(device_class="door", on="open"))
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    with pytest.raises(OSError, match="No space"):
        garden.rename_class("open", "ajar")
    assert (garden.collection.classes, garden.binary_sensor.on) == (["open", "shut"], "open")


def test_a_removed_class_comes_back_once_under_its_last_name(folder):
    pairs = folder.get("garden").collection
    own = pairs.class_ids["open"]
    pairs.move({pairs.add(pair_of(3), "dataset/open").id: "trash"})
    pairs.rename_class("open", "ajar")
    pairs.remove_class("ajar")
    for pair in pairs.pairs("trash"):
        pairs.restore([pair.id])
    assert (pairs.classes, pairs.class_ids["ajar"]) == (["ajar", "shut"], own)
    assert levels(pairs, "dataset/ajar") == [1, 3]


def test_a_picture_that_has_come_in_again_stays_in_the_trash(folder):
    pairs = folder.get("garden").collection
    pairs.add(pair_of(3), "dataset/open")
    pairs.move({pairs.add(pair_of(3), "dataset/open").id: "trash"})
    pairs.remove_class("open")
    pairs.add(pair_of(1), "dataset/shut")
    with pytest.raises(DuplicateError, match="already an example of 'shut'"):
        pairs.restore([pairs.pairs("trash")[1].id])
    assert pairs.classes == ["shut"]
    pairs.restore(pair.id for pair in pairs.pairs("trash"))
    assert (levels(pairs, "dataset/open"), levels(pairs, "trash")) == ([3], [1, 3])


def test_nothing_is_added_to_a_deleted_recogniser_or_to_its_successor(folder, tmp_path):
    pairs = folder.get("garden").collection
    folder.delete("garden")
    folder.create("garden").collection.add_class("open")
    with pytest.raises(MissingError, match="has been deleted"):
        pairs.add(pair_of(3), "dataset/open")
    assert len(list(tmp_path.rglob("*_rgb.png"))) == 2


def test_a_recogniser_that_cannot_be_completed_leaves_nothing(folder, tmp_path):
    with pytest.raises(InputError):
        folder.create("gate", lambda it: [it.collection.add_class(c) for c in ("a", "unknown")])
    assert [path.name for path in (tmp_path / "recognisers").iterdir()] == ["garden"]


def test_an_upload_and_a_backup_outlast_renames(site, monkeypatch):
    site.create(classes=["lake"], bands="rgb")
    before, read_notes = site.recogniser(), importing.read_notes
    own, lake = f"/recognisers/{before['id']}", before["teaching"]["class_ids"]["lake"]
    names = iter("abc")

    def rename_then_read(files):
        site.service.rename(before["id"], name := next(names))
        site.service.edit(name, lambda it: it.rename_class(lake, f"{name} lake"))
        return read_notes(files)

    monkeypatch.setattr(importing, "read_notes", rename_then_read)
    content = pictures("lake/1.png", "lake/2.png", "lake/3.png")
    outcome = site.ok("POST", "/datasets?name=garden", content=content, headers=ZIP)
    assert (outcome["name"], outcome["added"]) == ("c", 3)
    assert len(site.ok("GET", f"{own}/pairs?place=dataset/{lake}")) == 3

    large = site.service.recogniser("c").folder / "dataset/a large file"
    large.write_bytes(bytes(32 << 20))  # so that the download is held up before the pictures
    with site.http.stream("GET", "/backup.zip") as download:
        pieces = download.iter_bytes(1 << 20)
        first = next(pieces)
        site.ok("PATCH", own, json={"name": "gate"})
        archive = zipfile.ZipFile(io.BytesIO(first + b"".join(pieces)))
    assert sum(n.startswith("recognisers/c/dataset/c lake/2") for n in archive.namelist()) == 6


def test_a_model_still_finds_a_class_that_was_renamed(site, synthetic_model_path):
    site.ok("POST", "/models", files={"file": ("garden", synthetic_model_path.read_bytes())})
    example = site.ok("POST", f"{GARDEN}/classes/lake/capture")["id"]
    undo = site.ok("POST", f"{GARDEN}/moves", json={"places": {example: "trash"}})
    site.ok("PATCH", f"{GARDEN}/classes/lake", json={"name": "pond"})
    site.ok("POST", f"{GARDEN}/moves", json=undo)
    teaching = site.recogniser()["teaching"]
    assert (teaching["examples"]["pond"], "lake" in teaching["labels"]) == (1, False)


def test_a_refused_move_adds_no_class(site, monkeypatch):
    site.create(classes=["lake"])
    example = site.ok("POST", f"{GARDEN}/classes/lake/capture")["id"]
    moves = {"places": {example: "dataset/shed"}, "new_class": "shed"}
    with monkeypatch.context() as training:
        training.setattr(type(site.service.trainer), "busy_with", "garden")
        assert site.http.post(f"{GARDEN}/moves", json=moves).status_code == 409
    assert site.recogniser()["teaching"]["examples"] == {"lake": 1}
    site.ok("POST", f"{GARDEN}/moves", json=moves)
    assert site.recogniser()["teaching"]["examples"] == {"lake": 0, "shed": 1}


def test_a_zip_leaves_no_empty_class_and_no_empty_recogniser(site):
    def upload(name, content):
        return site.http.post(f"/datasets?name={name}", content=content, headers=ZIP)

    site.create(classes=["a", "b", "c"])
    assert "at most 100" in upload("garden", pictures(*(f"{n}/1.png" for n in range(98)))).text
    assert upload("gate", zip_of({"d/1.png": "rot", "e/1.png": "rot"})).json()["added"] == 0
    mixed = zip_of({"d/1.png": "rot", "e/1.png": encode_image(pair_of(1).rgb)})
    assert upload("garden", mixed).json()["added"] == 1
    assert site.recogniser()["teaching"]["examples"] == {"a": 0, "b": 0, "c": 0, "e": 1}
    assert site.ok("GET", "/trash") == []
