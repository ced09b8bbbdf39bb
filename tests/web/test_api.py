import io
import json
import os
import shutil
import signal
import socket
import zipfile
from dataclasses import replace
from urllib.parse import quote, urlsplit

import pytest

import nirscene
from nirscene.offline.images import encode_image
from nirscene.service import inbox
from nirscene.store import disk
from tests.web.running import eventually, running

GARDEN = "/recognisers/garden"


def teach(site, dataset, labels=("forest", "lake")):
    site.create(classes=labels)
    for label in labels:
        assert len(site.upload(label, sorted((dataset / label).iterdir())[:6])["added"]) == 3


def halves(folder, number=0):
    visible, nir = (sorted(folder.glob(f"*_{band}.*"))[number] for band in ("rgb", "nir"))
    return {"visible": (visible.name, visible.read_bytes()), "nir": (nir.name, nir.read_bytes())}


def test_training_runs_at_low_priority_beside_recognition_and_can_be_undone(
    site, synthetic_dataset, synthetic_model_path
):
    teach(site, synthetic_dataset)
    site.install(synthetic_model_path.read_bytes())
    site.ok("POST", f"{GARDEN}/train")
    child = site.service.trainer._working[0]
    eventually(lambda: os.getpriority(os.PRIO_PROCESS, child.pid) == min(os.nice(0) + 10, 19))
    child.send_signal(signal.SIGSTOP)  # held, so that the rest surely happens during training
    site.show("street")
    assert site.recogniser()["state"] == "street"
    site.ok("POST", f"{GARDEN}/classes/lake/capture")
    assert site.http.post(f"{GARDEN}/train").status_code == 409
    assert "is training" in site.http.delete(f"{GARDEN}/classes/lake").text
    uploaded = {"file": synthetic_model_path.read_bytes()}
    assert site.http.post(f"{GARDEN}/model", files=uploaded).status_code == 409
    child.send_signal(signal.SIGCONT)
    site.service.trainer.wait()
    assert site.recogniser()["model"]["summary"]["examples"] == {"forest": 3, "lake": 3}
    for classes in (5, 2):
        site.ok("POST", f"{GARDEN}/model/previous")
        assert len(site.recogniser()["model"]["classes"]) == classes


def test_a_picture_that_leaves_the_inbox_during_training_is_no_fault(site, synthetic_dataset):
    site.create(classes=["lake", "street"], preset="scene")
    for label in "lake", "street":
        site.upload(label, sorted((synthetic_dataset / label).iterdir())[:6])
    [waiting, *_] = eventually(lambda: site.ok("GET", "/recognisers/garden/pairs"))
    site.ok("POST", "/recognisers/garden/train")
    site.ok("POST", "/recognisers/garden/moves", json={"places": {waiting["id"]: "trash"}})
    site.service.trainer.wait()
    assert "could not be used" not in str(site.recogniser()["model"]["summary"]["notes"])


def test_a_killed_or_cancelled_training_leaves_the_live_model(
    site, synthetic_dataset, synthetic_model_path
):
    teach(site, synthetic_dataset)
    site.install(synthetic_model_path.read_bytes())
    site.ok("POST", f"{GARDEN}/train")
    site.service.trainer._working[0].kill()
    site.service.trainer.wait()
    assert "was killed" in site.status()["training"]["error"]
    site.ok("POST", f"{GARDEN}/train")
    site.ok("DELETE", "/training")
    assert site.status()["training"]["state"] == "cancelled"
    assert len(site.recogniser()["model"]["classes"]) == 5


def test_what_stops_training_is_shown_as_pictures_until_it_is_mended(site, synthetic_dataset):
    site.create(classes=["forest", "lake"])
    [first] = site.upload("forest", sorted((synthetic_dataset / "forest").iterdir())[:2])["added"]
    assert "No examples of 'lake'" in site.http.post(f"{GARDEN}/train").text
    dataset = site.data / "recognisers/garden/dataset"
    shutil.copytree(dataset / "forest", dataset / "lake", dirs_exist_ok=True)
    training = site.train()
    [second] = site.ok("GET", f"{GARDEN}/pairs", params={"place": "dataset/lake"})
    named = {picture["label"]: picture["id"] for picture in training["pictures"]}
    assert named == {"forest": first["id"], "lake": second["id"]}
    assert "the same picture" in training["pictures"][0]["cause"]
    assert ".png" not in json.dumps(training)
    site.ok("POST", f"{GARDEN}/moves", json={"places": {second["id"]: "trash"}})
    assert site.status()["training"] is None


def test_a_place_is_taught_from_ordinary_photos_and_outlined(site, shared_data):
    buildings = sorted((shared_data / "buildings/train").iterdir())[:2]
    site.create(classes=[folder.name for folder in buildings], preset="place")
    [refusal] = site.upload(buildings[0].name, sorted(buildings[0].iterdir())[:1])["refused"]
    assert "colour only" in refusal
    site.ok("PATCH", GARDEN, json={"bands": "rgb"})
    for folder in buildings:
        site.upload(folder.name, sorted(folder.iterdir()))
    assert site.train()["state"] == "done"
    [photo] = (shared_data / "buildings/test" / buildings[1].name).iterdir()
    result = site.ok("POST", "/classify", files={"visible": photo.read_bytes()})
    assert result["label"] == buildings[1].name
    assert result["outline"]
    assert site.http.get("/live/attention.jpg").is_success


def test_classify_answers_as_the_library_does_and_names_bad_uploads(
    site, synthetic_dataset, synthetic_model, synthetic_model_path
):
    files = halves(synthetic_dataset / "lake")
    assert site.http.post("/classify", files=files).status_code == 404
    site.create(model=synthetic_model_path)
    expected = synthetic_model.classify(
        *nirscene.read_pair(synthetic_dataset / "lake" / files["nir"][0])
    )
    same_names = {band: ("../image.jpg", content) for band, (_, content) in files.items()}
    assert site.ok("POST", "/classify", files=same_names)["scores"] == expected.scores
    assert (
        "NIR half is missing"
        in site.http.post("/classify", files={"visible": files["visible"]}).text
    )
    cut = site.http.post("/classify", files=files | {"nir": ("cut.jpg", files["nir"][1][:3000])})
    assert cut.json() == {"detail": "cut.jpg: the JPEG data is truncated or damaged"}


def test_each_bad_file_of_an_upload_is_named_and_the_rest_are_kept(site, synthetic_dataset):
    site.create(classes=["lake"])
    first, second = (halves(synthetic_dataset / "lake", number) for number in range(2))
    files = [*first.values(), second["nir"], ("notes.txt", b"hello"), ("a.heic", b"x")]
    answer = site.ok("POST", f"{GARDEN}/classes/lake/examples", files=[("files", f) for f in files])
    assert len(answer["added"]) == 1
    assert [line.partition(":")[0] for line in answer["refused"]] == [f[0] for f in files[2:]]


def test_the_download_trains_on_a_workstation_and_its_model_comes_back(
    site, synthetic_dataset, tmp_path, cli
):
    teach(site, synthetic_dataset)
    site.ok("PATCH", GARDEN, json={"roi": {"top": 0.25}})
    zipfile.ZipFile(io.BytesIO(site.http.get(f"{GARDEN}/dataset.zip").content)).extractall(tmp_path)
    model = tmp_path / "model.nirscene"
    trained = cli(
        "train", tmp_path / "dataset", "--config", tmp_path / "settings.yaml", "-o", model
    )
    assert trained.status == 0
    damaged = site.http.post(f"{GARDEN}/model", files={"file": model.read_bytes()[:-99]})
    assert (damaged.status_code, site.recogniser()["model"]) == (400, None)
    site.ok("POST", f"{GARDEN}/model", files={"file": model.read_bytes()})
    assert site.recogniser()["model"]["roi"]["top"] == 0.25
    assert site.http.get(f"{GARDEN}/model").content == model.read_bytes()


def test_names_stay_text_or_are_refused_with_the_reason(site):
    site.create()
    for name in ("../x", "a/#", ".hidden", " ", "a\nb", "Unknown", "None", "nir", "x" * 300):
        refused = site.http.post(f"{GARDEN}/classes", json={"name": name})
        assert refused.status_code == 400
        assert "cannot be" in refused.text
    kept = ["<b>", "Küche", "a#?%2F+", "on"]
    for name in kept:
        site.ok("POST", f"{GARDEN}/classes", json={"name": name})
        site.ok("POST", f"{GARDEN}/classes/{quote(name)}/capture")
    assert site.http.post(f"{GARDEN}/classes", json={"name": "KU\u0308CHE"}).status_code == 409
    assert site.http.post("/recognisers", json={"name": "Garden"}).status_code == 409
    assert site.http.post("/recognisers", json={"name": "b", "classes": ["x", "X"]}).is_error
    assert site.recogniser()["teaching"]["examples"] == dict.fromkeys(kept, 1)
    assert sorted(p.parent.name for p in site.data.glob("**/dataset/*/*_rgb.png")) == kept
    [pair] = site.ok("GET", f"{GARDEN}/pairs", params={"place": "dataset/on"})
    escape = site.http.post(f"{GARDEN}/moves", json={"places": {pair["id"]: "dataset/../.."}})
    assert escape.status_code == 404


def test_the_inbox_keeps_unsure_views_once_and_within_its_caps(
    site, synthetic_dataset, monkeypatch
):
    monkeypatch.setattr(inbox, "INBOX_PAIRS", 3)
    monkeypatch.setattr(inbox, "PAIRS_PER_HOUR", 4)
    site.create(classes=["forest", "lake"])
    recogniser = site.service.recogniser("garden")
    offers = inbox.Inbox(recogniser)
    monkeypatch.setattr(site.service.collector, "collect", lambda *_: None)  # only this test offers

    def kept(folder=None):
        site.show(folder) if folder else site.ok("POST", "/live/refresh")
        return offers.offer(site.loop.snapshot.reading)

    assert [kept("street"), kept(), kept()] == [True, False, False]
    assert not inbox.Inbox(recogniser).offer(site.loop.snapshot.reading)  # after a restart too
    assert [kept("street"), kept("lake"), kept("forest"), kept("street")] == [True] * 3 + [False]
    assert len(list((recogniser.folder / "inbox").glob("*_rgb.png"))) == 3
    site.show("living hedge")
    offers = inbox.Inbox(recogniser)
    assert kept()
    offers.settle(site.service.setups[""].take_pair().pair)  # as when Capture is pressed
    assert len(recogniser.collection.pairs("inbox")) == 2


def test_a_pair_waits_for_review_if_there_is_no_model_or_it_is_unsure(site, synthetic_model_path):
    site.create()
    site.show("lake")
    eventually(lambda: site.ok("GET", f"{GARDEN}/pairs"))
    site.install(synthetic_model_path.read_bytes())
    recogniser = site.service.recogniser("garden")
    with site.service.collector.skipping(recogniser):  # so that only this test offers pairs
        site.show("street")
        reading = site.loop.snapshot.reading

        def kept(**answer):
            waiting = [pair.id for pair in recogniser.collection.pairs("inbox")]
            recogniser.collection.erase(waiting, "inbox")
            results = {"garden": replace(reading.results["garden"], **answer)}
            return inbox.Inbox(recogniser).offer(replace(reading, results=results))

        assert not kept(label="street", confidence=0.9)
        assert not kept(label=None, reason="different scenes")
        assert kept(label="street", confidence=0.7)
        assert kept(label=None, confidence=0.9, reason="unfamiliar")
        [waiting] = site.ok("GET", f"{GARDEN}/pairs")
        assert (waiting["best"], waiting["reason"]) == ("street", "unfamiliar")


def test_a_full_disk_stops_collection_but_not_recognition(site, synthetic_model_path, monkeypatch):
    site.create(classes=["lake"], model=synthetic_model_path)
    monkeypatch.setattr(disk, "RESERVE_BYTES", 1 << 60)
    assert site.http.post(f"{GARDEN}/classes/lake/capture").status_code == 507
    site.show("lake")
    assert site.recogniser()["state"] == "lake"
    assert "no more pictures are kept" in site.status()["problems"][0]
    monkeypatch.undo()
    site.ok("POST", f"{GARDEN}/classes/lake/capture")
    assert site.status()["problems"] == []


def test_pictures_are_encoded_only_when_asked_for_and_once(site, synthetic_model_path, monkeypatch):
    site.loop.set_model("given", nirscene.load(synthetic_model_path))
    encoded = []  # for viewing: the journal encodes a picture of each change as well
    monkeypatch.setattr(
        "nirscene.web.pictures.encode_image",
        lambda *given: encoded.append(1) or encode_image(*given),
    )
    site.show("lake")
    site.loop.stop()
    assert not encoded
    eventually(lambda: site.simulation.world.camera is None)
    views = ("visible", "nir", "false-colour", "attention", "entropy")
    pictures = {site.http.get(f"/live/{view}.jpg").content for view in views * 3}
    assert len(encoded) == len(pictures) == len(views)


def test_the_stream_tells_of_changes_while_another_viewer_is_stalled(site, synthetic_model_path):
    site.create(model=synthetic_model_path)
    hearers = len(site.loop.events.listeners)
    with socket.create_connection(("127.0.0.1", urlsplit(site.page.url).port)) as stalled:
        stalled.sendall(b"GET /api/events HTTP/1.1\r\nHost: localhost\r\n\r\n")
        with site.http.stream("GET", "/events") as stream:
            lines = stream.iter_lines()
            assert next(lines) == "event: status"
            site.show("street")
            changes = (json.loads(next(lines)[6:]) for line in lines if line == "event: state")
            assert any(change["state"] == "street" for change in changes)
    eventually(lambda: len(site.loop.events.listeners) == hearers)


def test_everything_is_back_after_a_restart(synthetic_dataset, synthetic_model_path, tmp_path):
    with running(synthetic_dataset, tmp_path) as site:
        site.create(classes=["on"], model=synthetic_model_path, roi={"left": 0.5})
        captured = site.ok("POST", f"{GARDEN}/classes/on/capture")
        site.ok("PATCH", f"{GARDEN}/classes/on", json={"name": "no"})
        history = eventually(lambda: site.ok("GET", "/history"))
    with running(synthetic_dataset, tmp_path) as site:
        assert site.ok("GET", f"{GARDEN}/pairs", params={"place": "dataset/no"}) == [captured]
        assert site.recogniser()["teaching"]["roi"]["left"] == 0.5
        times = [change["time"] for change in site.ok("GET", "/history")]
        assert times[: len(history)] == [change["time"] for change in history]
        eventually(lambda: site.recogniser()["state"] == "forest")
        site.ok("DELETE", GARDEN)
        assert not list((tmp_path / "recognisers").iterdir())
        assert not site.loop.snapshot.models


def test_a_reversed_filter_is_found_and_mended_from_the_api(
    synthetic_dataset, tmp_path, monkeypatch
):
    monkeypatch.setattr("nirscene.device.calibrate.SURE_SETTLE_S", 0.05)
    monkeypatch.setattr("nirscene.device.calibrate._HALVINGS", 0)
    monkeypatch.setattr("nirscene.device.calibrate._can_focus", lambda *_: False)
    with running(synthetic_dataset, tmp_path, switcher={"reversed": True}) as site:
        assert "reversed" in site.ok("POST", "/rig/checks")[-1]["message"]
        assert site.http.post("/live/refresh").status_code == 503
        assert site.ok("POST", "/rig/calibration")["switcher"]["reversed"] is False
        assert "reversed: false" in (tmp_path / "rig.yaml").read_text()
        eventually(lambda: site.status()["rig"]["ok"])
        assert "distinct" in site.http.patch("/rig", json={"switcher": {"pins": [4, 4]}}).text


@pytest.mark.filterwarnings("error")
def test_openapi_describes_the_api(site):
    description = site.ok("GET", "/openapi.json")
    assert {"/api/status", "/api/events", "/api/classify"} <= set(description["paths"])
    assert "recognisers" in description["components"]["schemas"]["Status"]["properties"]
