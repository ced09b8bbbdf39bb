"""A restore changes only what the backup holds."""

import http.client
from threading import Event
from urllib.parse import urlsplit

import pytest
import yaml

from nirscene.store.folder import MAX_RECOGNISERS, DataFolder
from nirscene.web.routes import move
from tests.web.running import PATIENCE_S, eventually
from tests.web.test_move import MQTT, RIG, ZIP, contents
from tests.web.test_store import levels, pair_of


@pytest.fixture
def back_up(cli, tmp_path):
    """Backs a folder up, and gives a function that restores that and returns what was said."""

    def make(data):
        (data / "recognisers").mkdir(parents=True, exist_ok=True)
        assert cli("backup", "--data", data, "-o", tmp_path / "backup.zip").status == 0
        return lambda target: cli("restore", tmp_path / "backup.zip", "--data", target).err

    return make


def trash_of(data):
    return [deletion.origin for deletion in DataFolder(data).deleted().values()]


def test_both_trashes_are_kept_however_often_it_is_restored(back_up, tmp_path):
    for card, name in ("old", "shed"), ("new", "gate"):
        folder = DataFolder(tmp_path / card)
        folder.delete(folder.create(name).id)
    restore = back_up(tmp_path / "old")
    for _ in range(2):
        restore(tmp_path / "new")
        assert trash_of(tmp_path / "new") == ["shed", "gate"]


def test_a_recogniser_that_was_renamed_or_deleted_since_stays_beside_its_backup(back_up, tmp_path):
    folder = DataFolder(data := tmp_path / "data")
    before = {name: folder.create(name).id for name in ("gate", "shed", "yard")}
    restore = back_up(data)
    folder.rename("gate", "door").collection.add(pair_of(1), "inbox")
    folder.delete("shed")
    restore(data)
    ids = (folder := DataFolder(data)).ids
    assert (ids["door"], *folder.deleted(), ids["yard"]) == tuple(before.values())
    assert len({*ids.values(), *folder.deleted()}) == 5
    assert levels(folder.get("door").collection, "inbox") == [1]
    restore(data)
    assert DataFolder(data).ids == ids
    restore(tmp_path / "new card")
    assert DataFolder(tmp_path / "new card").ids == before


def test_the_limit_holds_and_a_full_folder_takes_its_own_backup(back_up, tmp_path):
    for number in range(MAX_RECOGNISERS):
        (tmp_path / f"full/recognisers/{number}").mkdir(parents=True)
    DataFolder(tmp_path / "other").create("gate")
    restore, before = back_up(tmp_path / "full"), contents(tmp_path / "other")
    assert "would be 17 recognisers, and the limit is 16" in restore(tmp_path / "other")
    assert contents(tmp_path / "other") == before
    assert "Restored into" in restore(tmp_path / "full")


@pytest.mark.parametrize(
    ("mqtt", "address", "notes"),
    [
        (MQTT.replace("hunter-one", "old"), "rtsp://me:old@127.0.0.1/stream", 0),
        ("host: localhost\nport: 1\n", "rtsp://me:old@127.0.0.2/stream", 2),
    ],
)
def test_working_passwords_are_kept_and_sent_nowhere_new(back_up, tmp_path, mqtt, address, notes):
    old, new = tmp_path / "old", tmp_path / "new"
    files = {
        old / "mqtt.yaml": f"{mqtt}device: attic",
        old / "rig.yaml": f"camera:\n  source: {address}\n  rotation: 90",
        new / "mqtt.yaml": MQTT,
        new / "rig.yaml": RIG,
    }
    for path, text in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    said = back_up(old)(new)
    assert (said.count("The backup has another"), "again" in said) == (notes, False)
    broker, rig = (yaml.safe_load((new / name).read_text()) for name in ("mqtt.yaml", "rig.yaml"))
    assert broker == yaml.safe_load(MQTT) | {"device": "attic"}
    assert rig["camera"]["source"] == yaml.safe_load(RIG)["camera"]["source"]
    assert int(rig["camera"]["rotation"]) == 90


def test_a_recogniser_that_the_backup_lacks_runs_on_with_its_journal(site, synthetic_model_path):
    def journal_of(name):
        return [row["time"] for row in site.ok("GET", "/history") if row["model"] == name]

    site.create("shed", model=synthetic_model_path)
    shed = eventually(lambda: journal_of("shed"))
    backup = site.http.get("/backup.zip").content
    site.ok("DELETE", "/recognisers/shed")
    site.create("gate", model=synthetic_model_path)
    gate, model = eventually(lambda: journal_of("gate")), site.loop.snapshot.models["gate"]
    site.ok("POST", "/restore", content=backup, headers=ZIP)
    assert site.loop.snapshot.models["gate"] is model
    assert journal_of("gate") == gate
    assert set(journal_of("shed")) >= set(shed)
    assert [deleted["name"] for deleted in site.ok("GET", "/trash")] == ["shed"]


def test_a_restore_that_is_cancelled_while_it_is_unpacked_changes_nothing(site, monkeypatch):
    site.create()
    backup, unpack = site.http.get("/backup.zip").content, move.unpack
    unpacking, cancelled = Event(), Event()

    def unpack_slowly(*paths):
        unpacking.set()
        cancelled.wait(PATIENCE_S)
        unpack(*paths)

    monkeypatch.setattr(move, "unpack", unpack_slowly)
    connection = http.client.HTTPConnection(urlsplit(site.page.url).netloc)
    connection.request("POST", "/api/restore", backup, ZIP)
    assert unpacking.wait(PATIENCE_S)
    connection.close()
    site.status()  # by now the server has seen it close
    cancelled.set()
    eventually(lambda: not list(site.data.glob(".scratch-*")))
    assert not (site.data / "replaced").exists()


def test_a_download_that_is_cancelled_leaves_no_links(site):
    site.create()
    (site.data / "recognisers/garden/large").write_bytes(bytes(32 << 20))
    with site.http.stream("GET", "/backup.zip") as download:
        next(pieces := download.iter_bytes(1 << 20))
        assert list(site.data.glob(".scratch-*"))
        pieces.close()
    eventually(lambda: not list(site.data.glob(".scratch-*")))
