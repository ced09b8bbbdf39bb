"""A recogniser of what is unusual in the running service, in front of the simulated rig."""

import hashlib
import shutil
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

import nirscene
from benchmarks.scenarios import Stage
from nirscene.device.captured import CapturedPair
from nirscene.live.events import StateChange
from nirscene.pipeline.settings import UnusualSettings
from nirscene.pipeline.unusual.teaching import Teacher
from nirscene.service.outlines import outline_in, outlined
from nirscene.service.usual import SelfTeaching
from nirscene.store import usual_views
from nirscene.store.journal_pictures import to_jpeg
from tests.bays import write_pair
from tests.porch import SIZE, has_outline, porch, show
from tests.web.home_assistant import home_assistant
from tests.web.running import eventually, running

PORCH = "/recognisers/porch"


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """A folder with the scene, and the data of a service that has taught itself."""
    root = tmp_path_factory.mktemp("porch")
    write_pair(root / "scenes" / "clear" / "1", porch())
    with running(root / "scenes", root / "data") as site:
        site.create("porch", preset="unusual")
        site.ok("PATCH", f"{PORCH}/unusual", json={"stay_s": 0})
        site.ok("POST", f"{PORCH}/unusual/start")
        site.service.trainer.wait()
        assert site.status()["training"]["state"] == "done"
    return root


@pytest.fixture
def site(taught, tmp_path):
    with running(taught / "scenes", shutil.copytree(taught / "data", tmp_path / "data")) as site:
        becomes(site, "usual")
        yield site


def becomes(site, state):
    eventually(lambda: site.recogniser()["state"] == state)


def views(site):
    return site.ok("GET", f"{PORCH}/pairs", params={"place": "dataset/usual"})


def test_this_is_usual_applies_at_once_survives_a_backup_and_can_be_undone(site):
    show(site, parcel=1)
    becomes(site, "unusual")
    change = f"/journal/{site.ok('GET', '/history')[-1]['id']}"
    assert has_outline(site.http.get(f"{change}/visible.jpg").content)

    site.ok("PUT", f"{change}/label", json={"label": "usual"})
    becomes(site, "usual")
    assert not has_outline(site.http.get(f"{PORCH}/pairs/{views(site)[0]['id']}/lit.jpg").content)
    teaching = site.recogniser()["teaching"]
    assert (teaching["out_of_date"], teaching["inbox"]) == (False, 0)
    downloaded = nirscene.Model.from_bytes(site.http.get(f"{PORCH}/model").content)
    pair = site.loop.snapshot.reading.pair
    assert downloaded.classify(pair.rgb, pair.nir).label == "usual"
    backup = site.http.get("/backup.zip").content

    site.ok("DELETE", f"{change}/label")
    becomes(site, "unusual")
    site.ok("POST", "/restore", content=backup, headers={"Content-Type": "application/zip"})
    becomes(site, "usual")
    assert site.recogniser()["teaching"]["unusual"]["stay_s"] == 0


def test_it_learns_gradual_change_within_a_fixed_size_and_forgets_on_request(site, monkeypatch):
    def play(shares):
        for share in shares:
            rgb, nir = (
                np.clip(band + share * (ends[1] - ends[0]), 0, 255).astype(np.uint8)
                for band, *ends in zip(
                    first, porch(), map(np.float32, porch(parcel=1)), strict=True
                )
            )
            learner.offer(replace(reading, pair=CapturedPair(rgb, nir)))
        return [view for view in views(site) if view["learned"]]

    reading = site.loop.snapshot.reading
    first, learner = (
        (reading.pair.rgb, reading.pair.nir),
        SelfTeaching(site.service, count(0, 60).__next__),
    )
    assert not play([0, 1, 1, 1, 0])
    site.ok("PATCH", f"{PORCH}/unusual", json={"learn": False})
    assert not play(np.linspace(0, 1, 20))
    site.ok("PATCH", f"{PORCH}/unusual", json={"learn": True})
    monkeypatch.setattr(usual_views, "MAX_LEARNED", 1)
    [learned] = play(np.linspace(0, 1, 20))
    assert (len(views(site)), site.recogniser()["teaching"]["trash"]) == (4, 0)

    show(site, parcel=1)
    assert site.recogniser()["result"]["label"] == "usual"
    site.ok("POST", f"{PORCH}/moves", json={"places": {learned["id"]: "trash"}})
    becomes(site, "unusual")


def test_a_downloaded_model_makes_a_recogniser_that_can_be_told_more(site):
    content = site.http.get(f"{PORCH}/model").content
    site.ok("DELETE", PORCH)
    site.ok("POST", "/models", files={"file": ("porch.nirscene", content)})
    becomes(site, "usual")
    assert site.recogniser()["teaching"]["examples"] == {"usual": 0}
    show(site, parcel=1)
    becomes(site, "unusual")
    site.ok("POST", f"{PORCH}/classes/usual/capture")
    becomes(site, "usual")


def test_what_does_not_apply_is_refused(site):
    site.create("gate", ["open"], preset="scene")
    assert "not made to report" in site.http.post("/recognisers/gate/unusual/start").text
    assert site.http.patch(f"{PORCH}/unusual", json={"stay_s": -1}).status_code == 422
    show(site, gain=0)
    assert "too dark" in site.http.post(f"{PORCH}/unusual/start").text
    assert len(views(site)) == 3


def test_a_thing_is_reported_once_it_has_stayed_and_a_passer_by_never(taught):
    def script(stage, time_s):
        if stage.showing != (is_there := 10 <= time_s < 25 or time_s >= 50):
            stage.world.optics.show(*porch(parcel=is_there))
            stage.showing = is_there

    [path] = (taught / "data").glob("recognisers/porch/models/*.nirscene")
    model = Teacher(nirscene.load(path)).taught([], options=UnusualSettings(stay_s=20))
    stage = Stage(model, script, size=SIZE, pace={"glance_s": 1}).play(85)
    assert stage.states == ["usual", "unusual"]
    assert 70 <= stage.reached_s("unusual") < 82


def test_home_assistant_gets_a_binary_sensor_and_the_outline(site, broker, tmp_path):
    binary, image = "binary_sensor.shed_porch", "image.shed_porch_picture"
    with home_assistant(broker, tmp_path / "home") as home:
        site.ok("PUT", "/mqtt", json=broker.settings | {"send_pictures": True})
        eventually(lambda: home.state(binary) == "off" and home.entities.get(image))
        assert home.entities[binary]["attributes"]["device_class"] == "problem"
        with site.loop.events.listen((changes := []).append, StateChange):
            show(site, parcel=1)
            [change] = changes
        eventually(lambda: home.state(binary) == "on")
        jpeg = to_jpeg(outlined(change.reading.pair.rgb, outline_in(change.reading, "porch")))
        assert has_outline(jpeg)
        eventually(lambda: home.entities[image].get("sha256") == hashlib.sha256(jpeg).hexdigest())
