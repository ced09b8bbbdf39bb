"""A recogniser of many regions in the running service, in front of the simulated rig."""

import io
import json
import zipfile

import cv2
import numpy as np
import pytest

import nirscene
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.settings import Region
from nirscene.store.region_frames import KEPT_FRAMES, keep_frame, kept_frames
from tests.bays import BAYS, TAUGHT, expected, write_pair, yard
from tests.web.home_assistant import home_assistant
from tests.web.running import eventually, running

LOT = "/recognisers/lot"
LESSONS = "A", "B", "C", "BC"


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    """A folder for each set of taken bays."""
    root = tmp_path_factory.mktemp("yard")
    for number, taken in enumerate([*LESSONS, "AC", "D"]):
        write_pair(root / taken / "1", yard(taken, number))
    write_pair(root / "knocked" / "1", yard("B", 9, shift_px=20))
    return root


def draw_and_label(site):
    site.create("lot", ["free", "taken"], regions={}, preset="scene")
    for name in TAUGHT:
        site.ok("PUT", f"{LOT}/regions/{name}", json=BAYS[name])
    for taken in LESSONS:
        site.show(taken)
        label(site, site.ok("POST", f"{LOT}/frames"), expected(taken))


def label(site, frame, labels):
    return site.ok("POST", f"{LOT}/frames/{frame['id']}/labels", json={"labels": labels})


def states(site):
    return {region["name"]: region["state"] for region in site.recogniser()["regions"]}


def settles(site, scene, wanted):
    site.show(scene)
    eventually(lambda: states(site) == wanted)


def journal(site, name):
    return site.ok("GET", "/journal", params={"recogniser": name})["changes"]


@pytest.fixture(scope="module")
def backup(scenes, tmp_path_factory):
    """Of a service that was taught three bays."""
    with running(scenes, tmp_path_factory.mktemp("taught") / "data") as site:
        draw_and_label(site)
        site.ok("POST", f"{LOT}/train")
        site.service.trainer.wait()
        assert site.status()["training"]["state"] == "done"
        return site.http.get("/backup.zip").content


@pytest.fixture
def site(scenes, backup, tmp_path):
    with running(scenes, tmp_path / "data") as started:
        started.ok("POST", "/restore", content=backup, headers={"Content-Type": "application/zip"})
        settles(started, "AC", expected("AC"))
        yield started


def test_each_region_has_its_own_state_and_journal_and_each_class_a_count(site):
    shown = site.recogniser()
    assert (shown["state"], shown["counts"]) == ("1 free, 2 taken", {"free": 1, "taken": 2})
    assert shown["teaching"]["examples"] == {"free": 7, "taken": 5}
    assert not shown["teaching"]["out_of_date"]
    before = len(journal(site, "lot/C"))
    settles(site, "BC", expected("BC"))
    assert [change["state"] for change in journal(site, "lot/A")][-2:] == ["taken", "free"]
    assert len(journal(site, "lot/C")) == before
    assert {change["model"] for change in journal(site, "lot")} == {"lot/A", "lot/B", "lot/C"}
    assert site.http.get("/live/evidence.jpg?recogniser=lot/B").status_code == 200
    assert "name a region" in site.http.get("/live/evidence.jpg").text


def test_a_region_added_later_works_at_once_and_goes_with_the_model(site):
    site.ok("PUT", f"{LOT}/regions/D", json=BAYS["D"])
    settles(site, "D", expected("D", BAYS))
    assert not site.recogniser()["teaching"]["out_of_date"]
    downloaded = nirscene.Model.from_bytes(site.http.get(f"{LOT}/model").content)
    assert list(downloaded.settings.regions) == list(BAYS)


def test_a_knocked_camera_is_followed_on_watch_and_turned_back_for_labelling(site):
    settles(site, "knocked", expected("B"))
    shift = site.recogniser()["regions"][1]["box"]["left"] - BAYS["B"]["left"]
    assert shift == pytest.approx(20 / 480, abs=0.01)

    def held():
        frame = site.ok("POST", f"{LOT}/frames")
        assert frame["answers"] == expected("B")
        jpeg = site.http.get(f"{LOT}/frames/{frame['id']}.jpg").content
        return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE).astype(np.float32)

    knocked = held()
    site.show("B")
    assert np.abs(cv2.phaseCorrelate(knocked, held())[0]).max() < 1.5


def test_journals_follow_renames_removal_and_the_trash(site):
    first = journal(site, "lot/A")[0]["id"]
    site.ok("PATCH", f"{LOT}/regions/A", json={"name": " by the gate "})
    eventually(lambda: states(site) == {"by the gate": "taken", "B": "free", "C": "taken"})
    site.ok("DELETE", f"{LOT}/regions/B")
    ended = journal(site, "lot/B")[-1]["until"]
    assert journal(site, "lot/B")[-1]["until"] == ended

    site.ok("PATCH", LOT, json={"name": "yard"})
    site.ok("DELETE", "/recognisers/yard")
    assert not site.ok("GET", "/history")
    [key] = site.service.folder.deleted()
    site.service.undelete(key)
    eventually(lambda: states(site) == {"by the gate": "taken", "C": "taken"})
    assert journal(site, "yard/by the gate")[0]["id"] == first

    site.ok("DELETE", "/recognisers/yard")
    site.service.erase(*site.service.folder.deleted())
    assert not list(site.data.glob("journal/pictures/*"))


def test_a_change_in_the_journal_is_explained_and_corrected_as_a_cut_out(site):
    change = f"/journal/{journal(site, 'lot/A')[-1]['id']}"
    assert site.ok("GET", f"{change}/evidence")["best"] == "taken"
    assert site.ok("GET", f"{change}/similar")["label"] == "taken"
    assert site.ok("PUT", f"{change}/label", json={"label": "taken"})["corrected"] == "taken"
    examples = site.service.recogniser("lot").collection.pairs("dataset/taken")
    sizes = {nirscene.read_pair(pair.files.visible)[0].shape for pair in examples}
    assert (len(examples), len(sizes)) == (6, 1)
    site.ok("PATCH", f"{LOT}/classes/taken", json={"name": "full"})
    assert site.ok("GET", change)["corrected"] == "full"


def test_labelling_a_frame_again_relabels_it_and_can_be_undone(site):
    def examples():
        return site.recogniser()["teaching"]["examples"]

    frame = site.ok("POST", f"{LOT}/frames")
    label(site, frame, {"A": "free", "B": "free"})
    assert examples() == {"free": 9, "taken": 5}
    back = label(site, frame, expected("AC"))
    assert examples() == {"free": 8, "taken": 7}
    site.ok("POST", f"{LOT}/moves", json=back)
    assert examples() == {"free": 9, "taken": 5}


def test_a_doubtful_region_reaches_the_inbox_as_a_cut_out(site):
    site.service.start_collecting()
    rgb, nir = yard("AC")
    rgb[216:288, 144:216] = (
        np.random.default_rng(0).integers(0, 2, (9, 9, 3)).repeat(8, 0).repeat(8, 1) * 255
    )
    site.simulation.world.optics.show(rgb, nir)
    site.ok("POST", "/live/refresh")
    collection = site.service.recogniser("lot").collection
    [waiting] = eventually(lambda: collection.pairs("inbox"))
    assert waiting.size_bytes < 100_000
    assert json.loads(waiting.parts[-1].read_text())["region"] == "B"


def test_the_downloaded_dataset_trains_elsewhere_and_uploads_again(site, tmp_path):
    content = site.http.get(f"{LOT}/dataset.zip").content
    zipfile.ZipFile(io.BytesIO(content)).extractall(tmp_path)
    model = nirscene.train(tmp_path / "dataset", config=tmp_path / "settings.yaml")
    assert model.summary.examples == {"free": 7, "taken": 5}
    assert model.classify(*yard("B")).pose is not None

    headers = {"Content-Type": "application/zip"}
    added = site.ok("POST", "/datasets?name=copy", content=content, headers=headers)
    assert (added["added"], added["refused"]) == (12, [])
    assert list(site.service.recogniser("copy").settings.regions) == list(TAUGHT)
    assert kept_frames(site.service.recogniser("copy").folder)
    site.ok("POST", "/models", files={"file": ("other.nirscene", model.to_bytes())})
    assert site.service.recogniser("other").has_regions


def test_what_would_mix_whole_frames_with_cut_outs_is_refused(site):
    site.create("door", ["open", "shut"])
    model = {"file": ("lot.nirscene", site.http.get(f"{LOT}/model").content)}
    zipped = {"content": site.http.get(f"{LOT}/dataset.zip").content}
    zipped["headers"] = {"Content-Type": "application/zip"}
    frame = f"{LOT}/frames/{site.ok('POST', f'{LOT}/frames')['id']}"
    for method, url, request, message in [
        ("POST", f"{LOT}/classes/free/capture", {}, "Label its regions"),
        ("PATCH", LOT, {"json": {"roi": {"left": 0.5}}}, "'roi' or 'regions'"),
        ("PUT", "/recognisers/door/regions/A", {"json": BAYS["A"]}, "not made for many regions"),
        ("POST", "/recognisers/door/model", {"files": model}, "as a new recogniser"),
        ("POST", "/datasets?name=door", zipped, "as a new recogniser"),
        ("PUT", f"{LOT}/regions/tiny", {"json": {"right": 0.01}}, "3% of the view"),
        ("PUT", f"{LOT}/regions/a", {"json": BAYS["D"]}, "two regions are called"),
        ("PATCH", f"{LOT}/regions/A", {"json": {"name": "B"}}, "already a region"),
        ("PATCH", f"{LOT}/regions/A", {"json": {"name": ".."}}, "only dots"),
        ("PUT", f"{LOT}/binary-sensor", {"json": {"device_class": "door", "on": "x"}}, "'x'"),
        ("DELETE", f"{LOT}/regions/Z", {}, "no region called 'Z'"),
        ("POST", f"{frame}/labels", {"json": {"labels": {"A": "free", "Z": "free"}}}, "'Z'"),
        ("POST", f"{LOT}/frames/0/labels", {"json": {"labels": {}}}, "no longer held"),
    ]:
        response = site.http.request(method, url, **request)
        assert response.is_client_error and message in response.text, response.text
    lot = site.service.recogniser("lot")
    assert (list(lot.settings.regions), len(lot.collection.labels())) == (list(TAUGHT), 12)


def test_run_prints_the_counts_and_each_regions_state(site, cli, scenes, tmp_path):
    (path := tmp_path / "lot.nirscene").write_bytes(site.http.get(f"{LOT}/model").content)
    command = "run", "--model", path, "--pairs", 1, "--simulate", scenes / "AC"
    assert "lot: 1 free, 2 taken, state 1 free, 2 taken" in cli(*command).out
    [line] = cli(*command, "--json").lines
    assert (line["states"], line["counts"]) == (expected("AC"), {"free": 1, "taken": 2})


def test_only_the_newest_frames_are_kept(tmp_path):
    for _ in range(KEPT_FRAMES + 2):
        keep_frame(tmp_path, Pair(*(band[:40, :40] for band in yard("A"))))
    frames = kept_frames(tmp_path)
    assert (len(frames), frames[-1].nir.name) == (KEPT_FRAMES, f"{KEPT_FRAMES + 2:06}_nir.jpg")


def test_home_assistant_gets_regions_counts_and_binary_sensors(site, broker, tmp_path):
    def shown(*entities):
        return [home.state(entity) for entity in entities]

    free, bay = "sensor.shed_lot_free_count", "sensor.shed_lot_a"
    binary = "binary_sensor.shed_lot_a"
    with home_assistant(broker, tmp_path / "home") as home:
        site.ok("PUT", "/mqtt", json=broker.settings)
        eventually(lambda: shown(bay, "sensor.shed_lot_b", free) == ["taken", "free", "1"])
        assert home.entities[free]["attributes"]["state_class"] == "measurement"

        site.ok("PUT", f"{LOT}/binary-sensor", json={"device_class": "occupancy", "on": "taken"})
        eventually(lambda: home.state(binary) == "on")
        assert home.entities[binary]["attributes"]["device_class"] == "occupancy"
        site.ok(
            "PATCH", f"{LOT}/classes/taken", json={"name": "full"}
        )  # the model still says taken
        site.show("B")
        eventually(lambda: shown(bay, binary, free) == ["free", "off", "2"])

        dark = np.zeros((240, 320), np.uint8)
        site.simulation.world.optics.show(np.dstack([dark] * 3), dark)
        site.ok("POST", "/live/refresh")
        eventually(lambda: shown(binary, free) == ["unknown", "unknown"])

        site.show("AC")
        gate = site.service.recogniser("lot").shelf.model.with_regions({})
        whole = gate.settings.model_copy(update={"roi": Region(**BAYS["A"])})
        gate = nirscene.Model(gate.manifest.model_copy(update={"settings": whole}), gate.weights)
        site.ok("POST", "/models", files={"file": ("gate.nirscene", gate.to_bytes())})
        site.ok(
            "PUT", "/recognisers/gate/binary-sensor", json={"device_class": "door", "on": "free"}
        )
        eventually(lambda: shown("sensor.shed_gate", "binary_sensor.shed_gate") == ["taken", "off"])
        site.ok("DELETE", "/recognisers/gate")

        site.ok("DELETE", f"{LOT}/regions/A")
        site.ok("DELETE", f"{LOT}/binary-sensor")
        left = ["b", "c", "free_count", "taken_count"]
        wanted = {f"sensor.shed_lot_{ending}" for ending in left}
        eventually(lambda: {name for name in home.entities if "shed" in name} == wanted)
        site.ok("DELETE", "/mqtt")
        with broker.listener() as client:
            assert not [topic for topic in client.seen if "lot" in topic]
