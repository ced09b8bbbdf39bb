"""Backups, and carrying examples and models between machines."""

import errno
import http.client
import io
import os
import stat
import zipfile
from urllib.parse import urlsplit

import numpy as np
import pytest

from nirscene import InputError
from nirscene.offline.images import encode_image
from nirscene.store import collection, disk
from nirscene.store.archive import members_of, zip_stream
from nirscene.store.folder import locked
from nirscene.store.recogniser import Recogniser
from nirscene.store.unpacking import unpack
from tests.web.running import eventually, running
from tests.web.test_store import failing, levels, pair_of

GARDEN = "/recognisers/garden"
ZIP = {"Content-Type": "application/zip"}
MQTT = "host: 127.0.0.1\nusername: me\npassword: hunter-one\n"
RIG = "camera:\n  source: rtsp://me:hunter-two@127.0.0.1/stream  # was hunter-zero\n"


def zip_of(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture
def card(tmp_path):
    """A data folder that no service ever runs on, so nothing connects to its addresses."""
    pairs = Recogniser(tmp_path / "card/recognisers/garden").collection
    pairs.add(pair_of(1), pairs.place_of(pairs.add_class("open")))
    pairs.add_class("shut")
    for name, text in {"mqtt.yaml": MQTT, "rig.yaml": RIG, "token": "hunter-three"}.items():
        (tmp_path / "card" / name).write_text(text)
    return tmp_path / "card"


def test_secrets_travel_only_when_asked_for(card, tmp_path, cli):
    file = tmp_path / "backup.zip"
    assert cli("backup", "--data", card, "-o", file).status == 0
    assert b"hunter" not in file.read_bytes()
    said = cli("restore", file, "--data", tmp_path / "new").err
    assert "enter the MQTT broker's again" in said
    assert "enter the camera's address again" in said
    assert cli("restore", file, "--data", card).status == 0
    assert [(card / name).read_text() for name in ("mqtt.yaml", "rig.yaml")] == [MQTT, RIG]

    assert cli("backup", "--data", card, "-o", file, "--secrets").status == 0
    cli("restore", file, "--data", new := tmp_path / "newer")
    assert contents(new) == {k: v for k, v in contents(card).items() if "replaced" not in k}
    assert Recogniser(new / "recognisers/garden").collection.classes == ["open", "shut"]
    for path in (file, new / "token", new / "mqtt.yaml", new / "rig.yaml"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("mqtt.yaml", "host: 127.0.0.1\nusername: me\nPassword: hunter\n"),
        ("mqtt.yaml", "host: mqtt://me:hunter@127.0.0.1\n"),
        ("rig.yaml", "camera: rtsp://me:hunter@127.0.0.1/stream\n"),
    ],
)
def test_a_password_in_the_wrong_place_stays_out_of_a_backup(card, tmp_path, cli, name, text):
    (card / name).write_text(text)
    assert cli("backup", "--data", card, "-o", file := tmp_path / "backup.zip").status == 0
    assert b"hunter" not in file.read_bytes()
    assert f"The backup has no {name}" in cli("restore", file, "--data", tmp_path / "new").err


def test_restoring_keeps_what_it_replaces_and_leaves_other_recognisers(card, tmp_path, cli):
    cli("backup", "--data", card, "-o", file := tmp_path / "backup.zip", "--secrets")
    pairs = Recogniser(card / "recognisers/garden").collection
    pairs.add(pair_of(2), "dataset/open")
    Recogniser(card / "recognisers/gate")
    (rig := tmp_path / "etc-rig.yaml").write_text("lamp_pin: 5")
    with locked(card):
        assert "Stop it first" in cli("restore", file, "--data", card).err
    said = cli("restore", file, "--data", card, "--config", rig).err
    [kept] = (card / "replaced").iterdir()
    assert str(kept) in said
    assert levels(Recogniser(card / "recognisers/garden").collection, "dataset/open") == [1]
    assert levels(Recogniser(kept / "recognisers/garden").collection, "dataset/open") == [1, 2]
    assert (card / "recognisers/gate").is_dir()
    assert (rig.read_text(), (kept / "rig.yaml").read_text()) == (RIG, "lamp_pin: 5")


def test_a_backup_that_was_unpacked_and_zipped_again_is_restored(card, site, tmp_path, cli):
    cli("backup", "--data", card, "-o", file := tmp_path / "backup.zip")
    with zipfile.ZipFile(file) as backup:
        names = [name for name in backup.namelist() if not name.endswith(".yaml")]
        file.write_bytes(again := zip_of({f"backup/{name}": backup.read(name) for name in names}))
    assert "garden" in cli("restore", file, "--data", tmp_path / "new").err
    site.ok("POST", "/restore", content=again, headers=ZIP)
    assert site.recogniser()["teaching"]["examples"] == {"open": 1, "shut": 0}


def test_a_full_disk_is_named_with_its_remedy(site, monkeypatch):
    site.create()
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    refused = site.http.delete(GARDEN)
    assert (refused.status_code, refused.json()["detail"][:17]) == (507, "The disk is full.")


def test_a_bad_archive_is_refused_and_changes_nothing(card, tmp_path, cli, monkeypatch):
    cli("backup", "--data", card, "-o", file := tmp_path / "backup.zip")
    whole, manifest = file.read_bytes(), {"nirscene-backup.json": '{"format": 1}'}
    flipped = whole.replace(b"IDAT", b"idat")
    before = contents(tmp_path)
    for content, cause in [
        (zip_of(manifest | {"../../escaped": ""}), "outside its folder"),
        (zip_of(manifest | {str(tmp_path / "escaped"): ""}), "outside its folder"),
        (zip_of(manifest | {"recognisers\\..\\..\\escaped": ""}), "outside its folder"),
        (zip_of({"nirscene-backup.json": '{"format": 3}'}), "later release"),
        (zip_of({"holiday.jpg": ""}), "not a nirscene backup"),
        (whole[:-99], "damaged"),
        (flipped, "damaged"),
    ]:
        file.write_bytes(content)
        refused = cli("restore", file, "--data", card)
        assert (refused.status, cause in refused.err) == (1, True)
    file.write_bytes(whole)
    monkeypatch.setattr(disk, "RESERVE_BYTES", 1 << 60)
    assert "more than the disk has free" in cli("restore", file, "--data", card).err
    assert "not an earlier backup" in cli("backup", "--data", card, "-o", card / "token").err
    assert contents(tmp_path) == before


def test_a_download_holds_the_examples_as_they_were_though_they_move_meanwhile(card):
    garden = Recogniser(card / "recognisers/garden")
    later = garden.collection.add(pair_of(2), "dataset/shut")
    os.utime(later.files.nir, (0, 0))  # as on a Pi that has not found the time
    before = contents(garden.folder / "dataset")
    pieces = zip_stream(members_of(garden.folder, ["dataset"], card))
    first = next(pieces)
    garden.collection.erase(garden.collection.remove_class("shut"), "trash")
    garden.move_folder(garden.folder.with_name("gate"))
    archive = zipfile.ZipFile(io.BytesIO(first + b"".join(pieces)))
    assert {name: archive.read(f"dataset/{name}") for name in before} == before
    assert not list(card.glob(".*"))


def test_a_running_service_is_backed_up_and_restored_over_http(
    synthetic_dataset, synthetic_model_path, tmp_path
):
    with running(synthetic_dataset, tmp_path / "old") as site:
        site.create(classes=["lake"], model=synthetic_model_path)
        site.ok("POST", f"{GARDEN}/classes/lake/capture")
        site.ok("PATCH", "/rig", json={"pace": {"idle_s": 123}})
        history = eventually(lambda: site.ok("GET", "/history"))
        backup = site.http.get("/backup.zip").content
    with running(synthetic_dataset, tmp_path / "new") as site:
        site.service.setups[""].activity = "being calibrated"
        assert site.http.post("/restore", content=backup, headers=ZIP).status_code == 409
        assert not site.service.recognisers
        site.service.setups[""].activity = None
        restored = site.ok("POST", "/restore", content=backup, headers=ZIP)
        assert restored["recognisers"] == ["garden"]
        assert site.recogniser()["teaching"]["examples"] == {"lake": 1}
        assert site.ok("GET", "/rig")["pace"]["idle_s"] == 123
        assert site.ok("GET", "/history")[0]["time"] == history[0]["time"]
        eventually(lambda: site.recogniser()["state"] == "forest")
        film = {"nirscene-backup.json": '{"format": 1}', "rig.yaml": "camera: {source: a.mp4}"}
        [note] = site.ok("POST", "/restore", content=zip_of(film), headers=ZIP)["notes"]
        assert "only the command line" in note
        assert not list(site.data.glob(".*"))


def test_a_downloaded_dataset_can_be_uploaded_again(site, synthetic_dataset):
    site.create(classes=["forest", "lake"], roi={"top": 0.25})
    site.ok("POST", f"{GARDEN}/classes/forest/capture")
    site.upload("lake", sorted((synthetic_dataset / "lake").iterdir())[:4])
    download = site.http.get(f"{GARDEN}/dataset.zip").content
    again = site.ok("POST", "/datasets?name=garden", content=download, headers=ZIP)
    assert (again["added"], len(again["duplicates"])) == (0, 3)
    assert again["duplicates"][0].startswith("dataset/forest/")
    assert site.ok("POST", "/datasets?name=twin", content=download, headers=ZIP)["added"] == 3
    garden, twin = (each["teaching"] for each in site.status()["recognisers"])
    assert (twin["examples"], twin["roi"]) == (garden["examples"], garden["roi"])
    empty = site.http.post("/datasets?name=none", content=zip_of({"a/b.txt": ""}), headers=ZIP)
    assert (empty.status_code, len(site.service.recognisers)) == (400, 2)


def test_each_picture_of_a_zip_is_added_or_named(site, monkeypatch):
    names = "lake/1.png", "lake/2.png", "street/3.png", "street/4.dng", "loose.png"
    pictures = {name: encode_image(pair_of(level).rgb) for level, name in enumerate(names)}
    answers = iter([False])
    monkeypatch.setattr(collection, "disk_is_full", lambda _: next(answers, True))
    outcome = site.ok("POST", "/datasets?name=garden", content=zip_of(pictures), headers=ZIP)
    assert outcome["added"] == 1
    assert tuple(line.partition(":")[0] for line in outcome["refused"]) == names[1:]


def test_a_zip_that_lists_too_many_files_is_refused_before_the_list_is_read(tmp_path):
    (file := tmp_path / "a.zip").write_bytes(zip_of({f"{n:060000}": "" for n in range(300)}))
    with pytest.raises(InputError, match="too many files"):
        unpack(file, tmp_path)


def test_a_huge_picture_that_was_copied_in_is_not_decoded_for_a_thumbnail(site):
    site.create(classes=["lake"])
    garden = site.service.recogniser("garden")
    huge = encode_image(np.zeros((9000, 9000), np.uint16))
    (garden.folder / "dataset/lake/huge.png").write_bytes(huge)
    garden.collection.scan()
    [pair] = site.ok("GET", f"{GARDEN}/pairs", params={"place": "dataset/lake"})
    assert "too much memory" in site.http.get(f"{GARDEN}/pairs/{pair['id']}/thumbnail.jpg").text


def test_a_zip_that_breaks_off_leaves_no_file_and_no_traceback(synthetic_dataset, tmp_path, capfd):
    with running(synthetic_dataset, tmp_path) as site:
        connection = http.client.HTTPConnection(urlsplit(site.page.url).netloc)
        connection.request("POST", "/api/restore", b"PK", ZIP | {"Content-Length": "9999"})
        eventually(lambda: list(site.data.glob(".scratch-*")))
        connection.close()
        eventually(lambda: not list(site.data.glob(".scratch-*")))
    assert "Traceback" not in capfd.readouterr().err


def test_an_uploaded_model_brings_its_name_and_classes(site, synthetic_model, synthetic_model_path):
    files = {"file": ("model.nirscene", synthetic_model_path.read_bytes())}
    assert site.http.post("/models", files={"file": b"rot"}).status_code == 400
    assert [site.ok("POST", "/models", files=files)["name"] for _ in "12"] == ["model", "model 2"]
    assert site.ok("POST", "/models", files=files, data={"name": "gate"}) == {"name": "gate"}
    gate, *others = site.status()["recognisers"]
    assert (tuple(gate["teaching"]["examples"]), len(others)) == (synthetic_model.classes, 2)
