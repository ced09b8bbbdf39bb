"""What release 0.1.0 stored opens whole, and the HTTP calls in its manual still work.

`data-0.1.0.zip` is a data folder that it wrote from synthetic scenes, and `data-0.1.0.json` holds
what its API then answered. Never regenerate them.
"""

import io
import json
import zipfile
from datetime import date, timedelta
from pathlib import Path

import pytest

from nirscene.live.settings_file import load_settings
from nirscene.store.mqtt_settings import load_mqtt
from nirscene.web.access import Access
from tests.web.running import eventually, running

RELEASED = Path(__file__).parents[1] / "released"
GARDEN = "/recognisers/garden"


def yesterdays(text):
    """So that the history is never too old to be kept."""
    return text.replace("2027-01-02T", f"{date.today() - timedelta(2)}T")


THEN = json.loads(yesterdays((RELEASED / "data-0.1.0.json").read_text()))


def within(now, then):
    """`now` without the keys that have been added since `then`."""
    if isinstance(then, dict):
        return {key: within(now[key], value) for key, value in then.items()}
    if isinstance(then, list) and len(now) == len(then):
        return list(map(within, now, then))
    return now


def shape(value):
    return {key: shape(inner) for key, inner in value.items()} if isinstance(value, dict) else None


@pytest.fixture
def data(tmp_path):
    zipfile.ZipFile(RELEASED / "data-0.1.0.zip").extractall(data := tmp_path / "data")
    (data / "history.json").write_text(yesterdays((data / "history.json").read_text()))
    return data


@pytest.fixture
def site(data, synthetic_dataset, broker):
    mqtt = (data / "mqtt.yaml").read_text().replace("1883", str(broker.port))
    (data / "mqtt.yaml").write_text(
        mqtt.replace("'abc #1'", json.dumps(broker.settings["password"]))
    )
    with running(synthetic_dataset, data) as started:
        yield started


def test_its_settings_mean_what_they_meant(data):
    rig = load_settings(data / "rig.yaml").model_dump(mode="json")
    for key, value in THEN["rig"].items():
        saved = (
            {k: v for k, v in value.items() if k in (data / "rig.yaml").read_text()}
            if isinstance(value, dict)
            else value
        )
        assert within(rig[key], saved) == saved
    mqtt = load_mqtt(data / "mqtt.yaml", pytest.fail)
    assert (mqtt.device, mqtt.password.get_secret_value()) == ("raspberrypi", "abc #1")
    assert Access.for_address("0.0.0.0", [], data).token == (data / "token").read_text().strip()


def test_its_data_folder_opens_whole_and_unchanged(site):
    status = site.status()
    teaching = {each["name"]: each["teaching"] for each in status["recognisers"]}
    assert within(teaching, THEN["recognisers"]) == THEN["recognisers"]
    assert (status["problems"], teaching["garden"]["out_of_date"]) == ([], False)
    assert within(site.ok("GET", f"{GARDEN}/pairs")[-2:], THEN["inbox"]) == THEN["inbox"]
    assert within(site.ok("GET", "/history")[:5], THEN["history"]) == THEN["history"]
    [deleted] = site.ok("GET", f"{GARDEN}/pairs", params={"place": "trash"})
    assert deleted["days_left"] == 30
    eventually(lambda: site.status()["mqtt"]["state"] == "connected")
    files = {
        half: (RELEASED / f"lake_{band}.png").read_bytes()
        for half, band in (("visible", "rgb"), ("nir", "nir"))
    }
    for _ in ("the live model", "the one before"):
        assert site.ok("POST", "/classify?recogniser=garden", files=files)["best"] == "lake"
        site.ok("POST", f"{GARDEN}/model/previous")
    with zipfile.ZipFile(RELEASED / "data-0.1.0.zip") as written:
        for name in written.namelist():
            if name.startswith("recognisers") and name.endswith((".png", ".json", ".yaml")):
                assert (site.data / name).read_bytes() == written.read(name)


def test_the_calls_in_its_manual_still_work(site):
    ok, lake = site.ok, f"{GARDEN}/classes/lake"
    assert ok("POST", "/live/refresh").keys() >= THEN["status"]["reading"].keys()
    for view in ("visible", "nir", "false-colour", "attention", "entropy"):
        assert site.http.get(f"/live/{view}.jpg").content.startswith(b"\xff\xd8")
    with site.http.stream("GET", "/events") as stream:
        assert "event: status" in stream.iter_lines()

    ok("POST", "/recognisers", json={"name": "gate", "classes": ["open"], "preset": "scene"})
    ok("PATCH", "/recognisers/gate", json={"roi": {"left": 0.5}, "preset": "place", "bands": "rgb"})
    assert ok("POST", "/recognisers/gate/classes", json={"name": "shut"}) == {"name": "shut"}
    ok("PATCH", "/recognisers/gate/classes/shut", json={"name": "closed"})
    ok("DELETE", "/recognisers/gate")
    assert site.http.get("/recognisers/gate/pairs").json().keys() == {"detail"}

    captured = ok("POST", f"{lake}/capture")
    uploaded = site.upload("lake", sorted(RELEASED.glob("lake_*.png")))
    assert (captured["captured"], len(uploaded["added"]), uploaded["refused"]) == (True, 1, [])
    examples = ok("GET", f"{GARDEN}/pairs", params={"place": "dataset/lake"})
    ok(
        "POST",
        f"{GARDEN}/moves",
        json=ok("POST", f"{GARDEN}/moves", json={"places": {captured["id"]: "trash"}}),
    )
    undo = ok("DELETE", lake)
    ok("POST", f"{GARDEN}/classes", json={"name": "lake"})
    ok("POST", f"{GARDEN}/moves", json=undo)
    assert ok("GET", f"{GARDEN}/pairs", params={"place": "dataset/lake"}) == examples
    names = zipfile.ZipFile(io.BytesIO(site.http.get(f"{GARDEN}/dataset.zip").content)).namelist()
    assert {name.partition("/")[0] for name in names} == {"settings.yaml", "dataset"}

    old_model = site.http.get(f"{GARDEN}/model").content
    assert site.train()["state"] == "done"
    ok("DELETE", "/training")
    ok("POST", f"{GARDEN}/model", files={"file": old_model})
    site.show("lake")
    status, then = site.status(), THEN["status"]
    for now, earlier in (status, then), (status["recognisers"][1], then["recognisers"][1]):
        assert shape(within(now, shape(earlier))) == shape(earlier)

    assert shape(within(ok("GET", "/rig"), THEN["rig"])) == shape(THEN["rig"])
    assert ok("PATCH", "/rig", json={"pace": {"idle_s": 300}})["pace"]["idle_s"] == 300
    assert all("message" in check for check in ok("POST", "/rig/checks"))
    shown = ok("GET", "/mqtt")
    assert shown["has_password"]
    ok("PUT", "/mqtt", json=shown["broker"] | {"device": "shed"})
    ok("DELETE", "/mqtt")
    assert ok("GET", "/mqtt")["broker"] is None
