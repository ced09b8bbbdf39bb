"""What release 0.2.0 stored goes on working, with its one camera.

It wrote `data-0.2.0.zip` and `backup-0.2.0.zip` from synthetic scenes. `data-0.2.0.json` holds what
its API answered and what it left on the broker. Never regenerate them.
"""

import io
import json
import zipfile
from importlib.metadata import version

import pytest
from pydantic import TypeAdapter

from nirscene.store import journal
from nirscene.store.journal_rows import Entry
from tests.web.running import eventually, run_command
from tests.web.test_released import RELEASED, shape, within

THEN = json.loads((RELEASED / "data-0.2.0.json").read_text())
GATE = "Garden gate"


@pytest.fixture
def unzipped(porch, broker):
    """The files of a released zip, with the ports that its camera and its broker have today."""

    def read(name):
        with zipfile.ZipFile(RELEASED / name) as archive:
            files = {member: archive.read(member) for member in archive.namelist()}
        for member, then, now in ("rig.yaml", "camera", porch), ("mqtt.yaml", "broker", broker):
            files[member] = files[member].replace(b"%d" % THEN["ports"][then], b"%d" % now.port)
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            for member, data in files.items():
                archive.writestr(member, data)
        return content

    return read


def holds_what_it_held(site):
    [now], [then] = site.status()["recognisers"], THEN["status"]["recognisers"]
    kept = ("examples", "labels", "preset", "bands", "out_of_date")
    assert [now["teaching"][key] for key in kept] == [then["teaching"][key] for key in kept]
    assert (now["name"], now["camera"], site.status()["problems"]) == (GATE, "camera", [])
    assert site.ok("GET", "/trash") == THEN["trash"]
    inbox = [pair["best"] for pair in site.ok("GET", f"/recognisers/{GATE}/pairs")]
    assert inbox[-1:] == [pair["best"] for pair in THEN["inbox"]]


def test_its_data_folder_keeps_its_camera_its_calls_and_its_entities_beside_a_new_camera(
    unzipped, tmp_path, broker, drive
):
    zipfile.ZipFile(unzipped("data-0.2.0.zip")).extractall(data := tmp_path / "data")
    settings = (data / "rig.yaml").read_text()
    with (
        broker.listener() as home,
        run_command(data, "--camera", f"drive={drive.url}video") as site,
    ):
        eventually(lambda: home.seen.get("nirscene/shed/garden_gate/state") == "lake")
        for topic, payload in THEN["retained"].items():
            eventually(lambda topic=topic: topic in home.seen)
            if topic.endswith("/config"):
                wanted = payload.replace("0.2.0", version("nirscene"))
                assert json.loads(home.seen[topic]) == json.loads(wanted)
        assert site.camera_names() == ["camera", "drive"]
        holds_what_it_held(site)

        status, then = site.status(), THEN["status"] | {"simulation": None, "training": None}
        del then["reading"]["timings_ms"]  # those of a rig
        assert shape(within(status, shape(then))) == shape(then)
        rig = within(site.ok("GET", "/rig"), THEN["rig"])
        assert rig | {"camera": None} == THEN["rig"] | {"camera": None}
        assert "/still.jpg" in rig["camera"]["source"] == status["rig"]["source"]
        assert site.ok("POST", "/live/refresh")["number"] > status["reading"]["number"]
        assert site.http.get("/live/evidence.jpg").is_success
        assert site.ok("POST", "/recognisers", json={"name": "new"})["camera"] == "camera"
    assert (data / "rig.yaml").read_text() == settings


def test_its_journal_opens_whole(unzipped, tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "KEPT_DAYS", 100_000)
    for name in "data-0.2.0.zip", "backup-0.2.0.zip":
        zipfile.ZipFile(unzipped(name)).extractall(data := tmp_path / name)
        opened = journal.Journal(data)
        entries = TypeAdapter(list[Entry]).dump_python(
            opened.read(lambda rows: rows.latest(9)), mode="json"
        )
        assert within(entries[:2], THEN["history"]) == THEN["history"]
        assert opened.pair(entries[0]["id"]).files.nir.exists()
        opened.close()


def test_its_backup_is_restored_and_leaves_a_working_password_alone(unzipped, tmp_path, porch, cli):
    backup, source = unzipped("backup-0.2.0.zip").getvalue(), f"{porch.url}still.jpg?channel=yard"
    with run_command(tmp_path / "page", "--camera", source) as site:
        site.ok("POST", "/restore", content=backup, headers={"Content-Type": "application/zip"})
        holds_what_it_held(site)
        assert site.ok("GET", "/rig")["pace"]["idle_s"] == 300
        site.ok("POST", "/live/refresh")
        assert site.states() == {GATE: "lake"}

    (file := tmp_path / "backup.zip").write_bytes(backup)
    assert "address again" in cli("restore", file, "--data", tmp_path / "card").err
    zipfile.ZipFile(unzipped("data-0.2.0.zip")).extractall(data := tmp_path / "data")
    assert "address again" not in cli("restore", file, "--data", data).err
    [line] = cli("run", "--data", data, "--pairs", 1, "--json").lines
    assert (line["model"], line["state"]) == (GATE, "lake")
