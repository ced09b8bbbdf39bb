"""Doctor and calibration."""

import os
from dataclasses import replace

import pytest

from benchmarks.rigs import simulated_rig, take_pair
from benchmarks.sensors import LIGHTS
from nirscene.device.calibrate import calibrate
from nirscene.device.doctor import run_checks
from nirscene.device.errors import RigError
from nirscene.offline.synthetic import render_scene


def troubles(rig):
    checks = run_checks(rig)
    return [f"{c.outcome} {c.layer}: {c.message}" for c in checks if c.outcome != "ok"]


def miswire(world, **changes):
    world.mechanism.wiring = world.mechanism.wiring.changed(**changes)


@pytest.mark.parametrize("kind", ["nir-pass", "ir-cut"])
@pytest.mark.parametrize(
    ("spoil", "trouble"),
    [
        (lambda world: setattr(world, "fault", "unplugged"), "failed camera: No camera"),
        (lambda world: setattr(world, "fault", "busy"), "failed busy"),
        (lambda world: setattr(world, "fault", "stall"), "failed stall"),
        (lambda world: miswire(world, switcher={"pins": [5, 6]}), "filter is stuck"),
        (lambda world: miswire(world, switcher={"reversed": True}), "filter is reversed"),
    ],
)
def test_doctor_names_the_one_thing_that_is_wrong(kind, spoil, trouble):
    rig, world = simulated_rig(filter=kind)
    assert troubles(rig) == []
    rig.close()
    spoil(world)
    [found] = troubles(rig)
    assert trouble in found


@pytest.mark.parametrize("lighting", [LIGHTS["fluorescent, flickering"], LIGHTS["IR lamp"]])
def test_doctor_admits_when_the_light_hides_what_the_filter_does(lighting):
    rig, world = simulated_rig(filter="ir-cut")
    world.optics.lighting = lighting
    [found] = troubles(rig)
    assert found.startswith("unsure filter")


@pytest.mark.parametrize("view", ["forest", "street", "lake"])
@pytest.mark.parametrize(("built", "set_as"), [("ir-cut", "nir-pass"), ("nir-pass", "ir-cut")])
def test_the_wrong_filter_setting_fails_doctor_and_is_mended_by_calibration(built, set_as, view):
    rig, world = simulated_rig(filter=set_as)
    world.optics.show(*render_scene(view, 0))
    miswire(world, filter=built)
    [found] = troubles(rig)
    assert found.startswith("failed filter")
    assert f"Set `filter` to `{built}`" in found
    assert calibrate(rig).filter == built


def test_filters_that_were_swapped_by_hand_are_not_blamed_on_wiring():
    rig, world = simulated_rig(filter="nir-pass", switcher={"kind": "manual", "pins": []})
    rig.hardware = replace(rig.hardware, prompt=lambda b: world.mechanism.move_by_hand(b.other))
    for attempt in take_pair, calibrate:
        with pytest.raises(RigError, match=r"swapped\. Try again: the IR-cut filter looks clear"):
            attempt(rig)


def test_a_camera_without_a_switcher_is_checked_and_focused():
    rig, world = simulated_rig(sensor="imx708", switcher={"kind": "none", "pins": []})
    world.optics.sharp_dioptres = (2.0, 2.0)
    assert {check.layer: check.outcome for check in run_checks(rig)} == dict.fromkeys(
        ["library", "permissions", "camera"], "ok"
    )
    assert calibrate(rig).camera.visible_focus_dioptres == 2.0


@pytest.mark.parametrize("dioptres", [0, 0.5, 2])
def test_focus_is_found_although_frames_report_the_lens_early(dioptres):
    rig, world = simulated_rig(sensor="imx708")
    world.optics.sharp_dioptres = (dioptres, dioptres + 1)
    found = calibrate(rig).camera
    assert (found.visible_focus_dioptres, found.nir_focus_dioptres) == (dioptres, dioptres + 1)


def test_a_lens_motor_that_libcamera_does_not_drive_gives_pairs_and_no_made_up_focus():
    rig, world = simulated_rig(sensor="imx477")
    world.optics.sharp_dioptres = (0.5, 0.5)
    assert troubles(rig) == []
    assert calibrate(rig).camera.model_fields_set == set()


def test_doctor_names_the_group_of_a_device_that_may_not_be_opened(tmp_path, monkeypatch):
    rig, _ = simulated_rig()
    rig.hardware = replace(rig.hardware, device_nodes=tmp_path)
    (tmp_path / "gpiochip0").touch()
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may open any real file
    [found] = troubles(rig)
    assert found.startswith("failed permissions")
    assert "usermod -aG gpio" in found


@pytest.mark.parametrize(
    ("switcher", "kind", "travel_s"),
    [
        ({"kind": "h-bridge", "pins": [17, 27]}, "ir-cut", 0.13),
        ({"kind": "level", "pins": [17]}, "nir-pass", 0.2),
        ({"kind": "servo", "pins": [18]}, "nir-pass", 0.45),
    ],
)
def test_calibration_finds_polarity_kind_settle_time_and_focus(switcher, kind, travel_s):
    rig, world = simulated_rig(sensor="imx708", filter="ir-cut", switcher=switcher)
    miswire(world, filter=kind, switcher={"reversed": True})
    world.mechanism.travel_s, world.optics.sharp_dioptres = travel_s, (1.0, 2.75)
    found = calibrate(rig)
    assert (found.filter, found.switcher.reversed) == (kind, True)
    assert travel_s <= found.switcher.settle_s <= travel_s * 1.15 + 0.06
    assert found.camera.visible_focus_dioptres == pytest.approx(1.0, abs=0.25)
    assert found.camera.nir_focus_dioptres == pytest.approx(2.75, abs=0.25)
    assert rig.clock.now() < 60
    assert troubles(rig) == []


def test_a_calibration_that_cannot_tell_changes_nothing():
    rig, _ = simulated_rig("ir-lamp", filter="ir-cut")
    before = rig.settings
    with pytest.raises(RigError, match="daylight"):
        calibrate(rig)
    assert rig.settings == before
