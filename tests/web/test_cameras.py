"""Several cameras in one service."""

import io
import json
import shutil
import zipfile
from contextlib import ExitStack
from pathlib import Path
from threading import Event

import cv2
import numpy as np
import pytest

from benchmarks.cameras import write_video
from benchmarks.scenarios import view
from nirscene.cli.rig_options import split_name
from nirscene.live.events import StateChange
from tests.web.running import PATIENCE_S, eventually, run_command, running

AS_ZIP = {"Content-Type": "application/zip"}


def scene_in(jpeg):
    seen = cv2.resize(cv2.imdecode(np.frombuffer(jpeg, np.uint8), 1)[..., ::-1], (24, 18))
    errors = {n: cv2.norm(seen, cv2.resize(view(n)[0], (24, 18))) for n in ("lake", "street")}
    return min(errors, key=errors.get)


def test_pictures_events_examples_and_inboxes_stay_with_their_camera(three_cameras, drive):
    site = three_cameras
    assert site.cameras_of_recognisers() == {"car": "drive", "garden": "camera", "parcel": "porch"}
    assert [each["rig"]["has_nir"] for each in site.status()["cameras"]] == [True, False, False]
    for query, scene in {
        "camera=drive": "street",
        "camera=porch": "lake",
        "recogniser=car": "street",
        "recogniser=parcel": "lake",
    }.items():
        assert scene_in(site.http.get(f"/live/visible.jpg?{query}").content) == scene
    assert site.http.get("/live/evidence.jpg?camera=porch").is_success
    assert site.http.get("/live/visible.jpg?camera=attic").status_code == 404

    for name, camera, scene in ("left", "drive", "street"), ("right", "porch", "lake"):
        site.create(name, ["it"], camera=camera)
        site.ok("POST", f"/live/refresh?camera={camera}")
        [kept] = eventually(lambda name=name: site.ok("GET", f"/recognisers/{name}/pairs"))
        pairs = f"/recognisers/{name}/pairs"
        assert scene_in(site.http.get(f"{pairs}/{kept['id']}/visible.jpg").content) == scene
        example = site.ok("POST", f"/recognisers/{name}/classes/it/capture")
        assert scene_in(site.http.get(f"{pairs}/{example['id']}/visible.jpg").content) == scene

    with site.http.stream("GET", "/events") as stream:
        lines = stream.iter_lines()
        next(lines)
        drive.show(view("lake")[0])
        change = next(json.loads(next(lines)[6:]) for line in lines if line == "event: state")
    assert (change["camera"], change["model"]) == ("drive", "car")


def test_pairs_and_their_model_serve_a_colour_camera(
    three_cameras, synthetic_dataset, synthetic_model_path
):
    site = three_cameras
    site.create("uploaded", model=synthetic_model_path, camera="porch")
    site.create("taught", ["lake", "street"], camera="porch", preset="scene")
    for label in "lake", "street":
        files = [("files", (p.name, p.read_bytes())) for p in (synthetic_dataset / label).iterdir()]
        site.ok("POST", f"/recognisers/taught/classes/{label}/examples", files=files)
    site.ok("POST", "/recognisers/taught/train")
    eventually(lambda: site.states()["uploaded"] == site.states()["taught"] == "lake")
    assert not site.service.recogniser("taught").shelf.model.needs_nir  # so its report is true here
    assert site.http.get("/live/evidence.jpg?recogniser=uploaded").is_success
    site.install(synthetic_model_path.read_bytes(), "taught")
    change = site.ok("GET", "/journal?recogniser=taught")["changes"][-1]
    assert site.ok("GET", f"/journal/{change['id']}/similar")["label"] == "lake"


def test_a_model_that_could_never_answer_on_its_camera_is_refused(three_cameras):
    site = three_cameras
    files = {"file": (Path(__file__).parents[1] / "released/scene-format1.nirscene").read_bytes()}
    for url in "/models?camera=porch", "/recognisers/parcel/model":
        assert "cannot answer without NIR" in site.http.post(url, files=files).json()["detail"]
    assert list(site.states()) == ["car", "garden", "parcel"]
    site.ok("POST", "/recognisers/garden/model", files=files)


def test_a_restored_cameras_name_that_is_taken_is_a_note_and_no_refusal(three_cameras):
    site = three_cameras
    backup = site.http.get("/backup.zip").content
    site.ok("PATCH", "/rig?camera=porch", json={"name": "yard"})
    site.ok("PATCH", "/rig?camera=camera", json={"name": "porch"})
    notes = site.ok("POST", "/restore", content=backup, headers=AS_ZIP)["notes"]
    assert "already a camera called 'porch'" in notes[-1]


def test_a_camera_that_hangs_delays_nothing_else(three_cameras, porch, colour_model_path):
    site, hanging, mended = three_cameras, Event(), Event()
    with ExitStack() as stack:
        stack.callback(mended.set)
        site.cameras.loops["drive"].submit(lambda _: (hanging.set(), mended.wait(2 * PATIENCE_S)))
        assert hanging.wait(PATIENCE_S)
        porch.show(view("street")[0])
        eventually(lambda: site.states()["parcel"] == "street")
        site.ok("POST", "/recognisers/parcel/classes/lake/capture")
        site.create("van", model=colour_model_path, camera="drive")
        site.ok("PATCH", "/recognisers/van", json={"name": "lorry"})
        site.ok("DELETE", "/recognisers/car")
        assert site.states() == {"garden": "forest", "lorry": "unknown", "parcel": "street"}
        with site.service.events.listen((changes := []).append, StateChange):
            mended.set()
            assert [(c.model, c.state) for c in eventually(lambda: changes)] == [
                ("lorry", "street")
            ]


def test_a_dead_camera_is_the_only_fault_and_no_password_gets_out(three_cameras, drive, broker):
    site = three_cameras
    site.add_camera("shed", f"http://127.0.0.1:{drive.port}/v?user=me&pwd=ab@s3cret")
    site.ok("PUT", "/mqtt", json=broker.settings)
    with broker.listener() as home:
        drive.stop()
        eventually(lambda: home.seen.get("nirscene/shed/car/state") == "camera fault")
        assert site.states() == {"garden": "forest", "car": "camera fault", "parcel": "lake"}
        eventually(lambda: not site.status()["cameras"][-1]["rig"]["ok"])
    assert str(drive.port) in home.seen["nirscene/shed/car/attributes"]
    assert str(drive.port) in site.ok("GET", "/history")[-1]["reason"]
    told = [site.status(), site.ok("GET", "/history"), site.said, home.log]
    for camera in site.camera_names()[1:]:
        told += [site.ok("GET", f"/rig?camera={camera}")]
        told += [site.ok("POST", f"/rig/checks?camera={camera}")]
    drive.start()
    assert "s3cret" not in json.dumps(told)
    for secrets in False, True:
        backup = zipfile.ZipFile(io.BytesIO(site.http.get(f"/backup.zip?{secrets=}").content))
        assert {"cameras/drive.yaml", "cameras/shed.yaml"} <= set(backup.namelist())
        assert any(b"s3cret" in backup.read(name) for name in backup.namelist()) == secrets
    assert {path.stat().st_mode & 0o777 for path in site.data.glob("cameras/*")} == {0o600}


def test_what_cannot_be_a_camera_is_refused_and_nothing_is_saved(site, porch, tmp_path):
    still, video = porch.url + "still.jpg", write_video(tmp_path / "a.mp4", [(view("lake")[0], 1)])
    assert site.http.delete("/cameras/camera").status_code == 409
    for name, source, cause in [
        (None, still, "a name"),
        ("../x", still, "slash"),
        ("CAMERA", still, "already a camera"),
        ("twin", "pi", "That is the camera called"),
        ("film", str(video), "only on the command line"),
    ]:
        refused = site.http.post("/cameras", json={"name": name, "camera": {"source": source}})
        assert (refused.status_code, cause in refused.text) == (400, True)
    assert not list(site.data.glob("cameras/*"))
    for name in ("a b", "a_b", "Küche", "<b>", "5", "6", "7"):
        site.add_camera(name, still)
    assert len(set(site.camera_names())) == len(list(site.data.glob("cameras/*"))) + 1 == 8
    assert "limit is 8" in site.http.post("/cameras", json={"name": "ninth"}).text
    assert "already a camera" in site.http.patch("/rig?camera=5", json={"name": "6"}).text
    assert site.http.patch("/rig?camera=5", json={"removed": True}).status_code == 400


def test_renames_moves_and_removals_outlast_a_restart_and_travel_in_a_backup(
    synthetic_dataset, tmp_path, drive, porch, colour_model_path
):
    with running(synthetic_dataset, tmp_path / "data") as site:
        site.add_camera("drive", drive.url + "video")
        site.add_camera("porch", porch.url + "video")
        site.create("car", model=colour_model_path)
        assert "'car'" in site.http.delete("/cameras/camera").text
        site.ok("PATCH", "/recognisers/car", json={"camera": "drive"})
        site.ok("PATCH", "/rig?camera=drive", json={"name": "Yard"})
        site.ok("DELETE", "/cameras/camera")
        site.ok("DELETE", "/cameras/porch")
        eventually(lambda: site.states() == {"car": "street"})
        assert [path.stem for path in site.data.glob("cameras/*.yaml*")].count("porch") == 0
        backup = site.http.get("/backup.zip?secrets=true").content
    (tmp_path / "data/cameras/broken.yaml").write_text("camera: {rotation: 7}")
    with run_command(tmp_path / "data") as site:
        eventually(lambda: site.states() == {"car": "street"})
        assert site.camera_names() == ["Yard"]
        assert "broken.yaml" in site.status()["problems"][0]
    with running(synthetic_dataset, tmp_path / "new card") as site:
        site.ok("POST", "/restore", content=backup, headers=AS_ZIP)
        eventually(lambda: site.states() == {"car": "street"})
        assert (site.camera_names(), site.cameras_of_recognisers()) == (["Yard"], {"car": "Yard"})


def test_a_recogniser_follows_its_cameras_name_and_never_another_camera(
    tmp_path, drive, porch, colour_model_path, cli
):
    at_drive, at_porch = (
        ["--camera", f"{name}={camera.url}still.jpg?a=b"]
        for name, camera in (("drive", drive), ("porch", porch))
    )
    with run_command(tmp_path, *at_drive, *at_porch) as site:
        assert site.camera_names() == ["drive", "porch"]
        site.create("parcel", model=colour_model_path, camera="porch")
    assert not list(tmp_path.rglob("*.yaml.bak")) + list(tmp_path.glob("cameras/*"))
    lines = cli("run", "--data", tmp_path, "--pairs", 1, "--json", *at_porch, *at_drive).lines
    assert {line["camera"]: line.get("state") for line in lines} == {"porch": "lake", "drive": None}
    with run_command(tmp_path, *at_drive) as site:
        assert site.states() == {"parcel": "camera fault"}
        assert "'porch', is not running" in site.status()["problems"][0]
        assert site.http.get("/live/visible.jpg?recogniser=parcel").status_code == 404
        site.add_camera("porch", porch.url + "video")
        eventually(lambda: site.states() == {"parcel": "lake"})
        assert site.status()["problems"] == []


def test_the_options_drop_no_camera_and_guess_no_models_camera(
    cli, tmp_path, drive, porch, colour_model_path
):
    a, b = drive.url + "still.jpg", porch.url + "still.jpg"
    both = ["--camera", f"a={a}", "--camera", f"b={b}"]
    for arguments, cause in [
        (["run", "--camera", a, "--camera", b], "a name"),
        (["run", *both, "--camera", f"A={b}"], "same name"),
        (["run", *both, "--model", colour_model_path], "CAMERA="),
        (["run", *both, "--model", f"c={colour_model_path}"], "CAMERA="),
        (["run", *(f"--camera=n{n}={a}" for n in range(9))], "limit is 8"),
        (["doctor", "--camera", a, "--camera", b], "one --camera"),
    ]:
        ended = cli(*arguments)
        assert ended.status != 0
        assert (cause in ended.err, "s3cret" in ended.err) == (True, False), ended.err
    car = shutil.copy(colour_model_path, tmp_path / "car.nirscene")
    models = ["--model", f"b={colour_model_path}", "--model", car]
    ended = cli("run", "--camera", a, *both[2:], *models, "--pairs", 1, "--json")
    answers = {line["camera"]: (line["model"], line["state"]) for line in ended.lines}
    assert answers == {"camera": ("car", "street"), "b": ("colour", "lake")}

    drive.stop()
    ended = cli("run", *both, *models[:2], "--pairs", 1)
    drive.start()
    assert (ended.status, "b: pair 1  colour: lake" in ended.out) == (1, True)
    assert ended.err.splitlines()[-1].startswith("error: a: ")


@pytest.mark.parametrize(
    ("option", "name"),
    [
        ("gate=rtsp://cam/a?b=c", "gate"),
        ("Front door=/dev/video0", "Front door"),
        ("rtsp://cam/a?b=c", None),
        ("me:p=w@cam", None),
        ("cam?pwd=secret", None),
        ("clips/a=b.mp4", None),
        ("day=1.mp4", None),
        ("day=2.mp4", "day"),
    ],
)
def test_an_equals_sign_in_an_address_or_a_files_name_makes_no_name(
    option, name, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "day=1.mp4").touch()
    assert split_name(option) == (name, option.removeprefix(f"{name}="))
