"""Choosing, testing and changing the camera through the service."""

import json

import numpy as np
import pytest

from benchmarks.cameras import HttpCamera, write_video
from benchmarks.scenarios import view
from nirscene.device.sources.checks import check_source
from nirscene.live.settings_file import load_settings
from tests.web.running import eventually, running


@pytest.fixture
def site(synthetic_dataset, tmp_path):
    with running(synthetic_dataset, tmp_path / "data") as site:
        yield site


@pytest.fixture
def camera():
    with HttpCamera(view("street")[0]) as camera:
        yield camera


def choose(site, source, **more):
    return site.http.patch("/rig", json={"camera": {"source": source, **more}})


def test_a_network_camera_is_chosen_taught_and_left_without_showing_its_password(site, camera):
    shown = choose(site, camera.url + "video").json()["camera"]["source"]
    assert shown == f"http://viewer:***@127.0.0.1:{camera.port}/video"
    site.create(classes=["lake", "street"])
    for name in ("lake", "street"):
        for shift_px in range(3):
            camera.show(np.roll(view(name)[0], shift_px, axis=0))
            site.ok("POST", "/live/refresh")  # a frame of the last view may be on its way
            site.ok("POST", f"/recognisers/garden/classes/{name}/capture")
    assert site.train()["state"] == "done"
    eventually(lambda: site.recogniser()["state"] == "street")
    assert choose(site, shown, rotation=90).is_success
    eventually(lambda: site.loop.snapshot.reading.pair.rgb.shape == (240, 180, 3))
    assert load_settings(site.data / "rig.yaml").camera.source == camera.url + "video"
    camera.stop()
    eventually(lambda: site.status()["rig"]["layer"] == "network")
    told = [site.status(), site.ok("GET", "/rig"), site.ok("POST", "/rig/checks"), site.said]
    assert "s3cret" not in json.dumps([*told, site.ok("GET", "/history")])
    camera.start()
    assert choose(site, "pi").is_success
    eventually(lambda: site.loop.snapshot.reading.pair.nir is not None)


def test_the_page_can_name_no_file_and_cannot_send_the_password_elsewhere(site, camera, tmp_path):
    video = write_video(tmp_path / "private.mp4", [(view("lake")[0], 1)])
    shown = choose(site, camera.url + "still.jpg").json()["camera"]["source"]
    for source in (str(video), f"file://{video}", f"concat:{video}", shown + "?other", 5):
        assert choose(site, source).is_client_error
        assert site.http.post("/rig/checks", json={"camera": {"source": source}}).is_client_error
    for restored in (video, shown):
        site.service.setups[""].path.write_text(f"camera: {{source: '{restored}'}}")
        site.service.setups[""].reload()
        assert load_settings(site.service.setups[""].path).camera.source == camera.url + "still.jpg"
    assert site.loop.snapshot.settings.camera.source == camera.url + "still.jpg"


def test_unsaved_settings_are_tested_and_neither_shown_nor_kept(site, monkeypatch):
    def check(source):
        assert site.ok("GET", "/rig") == before
        return check_source(source)

    before = site.ok("GET", "/rig")
    monkeypatch.setattr("nirscene.service.setup.check_source", check)
    checks = site.ok("POST", "/rig/checks", json={"switcher": {"reversed": True}})
    assert (checks[-1]["outcome"], "`switcher.reversed`" in checks[-1]["message"]) == (
        "failed",
        True,
    )
    assert site.loop.snapshot.settings.model_dump(mode="json") == before
    assert not (site.data / "rig.yaml").exists()


def test_saving_one_setting_keeps_what_was_saved_meanwhile(site):
    site.ok("PATCH", "/rig", json={"switcher": {"settle_s": 0.05}})
    saved = site.ok("PATCH", "/rig", json={"switcher": {"pulse_s": 0.02}})
    assert (saved["switcher"]["settle_s"], saved["switcher"]["pulse_s"]) == (0.05, 0.02)
