"""The rig with the constants of real sensors, and under real lamps."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from benchmarks import sensors as bench
from benchmarks.rigs import scene, simulated_rig, take_pair
from nirscene.device import gamma
from nirscene.device.doctor import check_filter
from nirscene.device.frames import Band
from nirscene.device.simulated import light
from nirscene.device.simulated.light import Lighting
from nirscene.device.simulated.sensors import SENSORS
from nirscene.device.verdict import Verdict, judge_filter
from nirscene.offline.synthetic import render_scene

LEDS = [name for name in bench.LIGHTS if name.endswith("LED") or name.startswith("LED")]
BRICK, SKY, LEAVES = (162, 105, 85, 166), (137, 173, 225, 89), (69, 115, 56, 195)  # R G B NIR


def plain_view(colour):
    """One material, in sun and shade."""
    shade = gamma.decode(scene()[1])[..., None] * 0.7 + 0.3
    bands = gamma.encode(gamma.decode(np.full((120, 160, 4), colour, np.uint8)) * shade)
    return bands[..., :3].copy(), bands[..., 3].copy()


@pytest.mark.parametrize("lighting", ["daylight", "halogen"])
@pytest.mark.parametrize("sensor", SENSORS)
def test_the_first_pair_is_white_balanced(sensor, lighting, monkeypatch):
    monkeypatch.setattr(bench, "SETTLING_PAIRS", 10)
    errors = bench.white_balance_errors(SENSORS[sensor], bench.LIGHTS[lighting], scene())
    assert max(errors) < 0.1


def test_a_sensor_of_unknown_make_is_white_balanced():
    sensor = replace(SENSORS["imx708"], model="imx519")
    assert max(bench.white_balance_errors(sensor, bench.LIGHTS["daylight"], scene())) < 0.1


def test_a_lamp_switched_on_is_balanced_at_once_and_a_red_car_changes_nothing():
    rig, world = simulated_rig()
    rgb, nir = scene()
    before = take_pair(rig).metadata["visible"]["ColourGains"]
    parked = rgb.copy()
    parked[60:, :80] = (200, 30, 30)
    world.optics.show(parked, nir)
    for _ in range(10):
        gains = take_pair(rig).metadata["visible"]["ColourGains"]
    assert gains == pytest.approx(before, rel=0.04)
    world.optics.lighting = bench.LIGHTS["halogen"]
    assert take_pair(rig).metadata["visible"]["ColourGains"] == pytest.approx((1.08, 2.26), rel=0.1)


@pytest.mark.parametrize("lighting", ["day", "led", "ir-lamp"])
@pytest.mark.parametrize("noir", [False, True])
def test_a_camera_without_a_switcher_shows_grey_as_grey(noir, lighting):
    rig, world = simulated_rig(lighting, filter="ir-cut", switcher={"kind": "none", "pins": []})
    world.mechanism.move_by_hand(Band.NIR if noir else Band.VISIBLE)
    world.optics.show(*plain_view((150, 150, 150, 150)))
    assert np.ptp(rig.shoot(Band.VISIBLE).rgb.mean(axis=(0, 1))) < 6
    assert rig.moves == 0


@pytest.mark.parametrize("lighting", LEDS)
@pytest.mark.parametrize(("kind", "long_pass_nm"), bench.BUILDS)
def test_leds_show_that_the_filter_moves_but_give_no_nir(kind, long_pass_nm, lighting):
    for sensor in (SENSORS["ov5647"], SENSORS["imx477"]):
        rig, _ = bench.build(sensor, bench.LIGHTS[lighting], scene(), kind, long_pass_nm)
        for _ in range(3):
            pair = take_pair(rig)
            assert (pair.verdict, pair.dark_bands) == (Verdict.WORKS, (Band.NIR,))


@pytest.mark.parametrize("lighting", ["daylight", "dusk", "halogen"])
@pytest.mark.parametrize(("kind", "long_pass_nm"), bench.BUILDS)
def test_nir_is_found_wherever_there_is_some(kind, long_pass_nm, lighting):
    for view in (scene(), plain_view(BRICK), plain_view(LEAVES)):
        rig, _ = bench.build(SENSORS["ov5647"], bench.LIGHTS[lighting], view, kind, long_pass_nm)
        assert take_pair(rig).dark_bands == ()


@pytest.mark.parametrize("lighting", ["dusk", "warm LED", "fluorescent, flickering"])
@pytest.mark.parametrize("mistake", ["stuck on visible", "stuck on NIR"])
def test_a_stuck_ir_cut_filter_in_dim_light_is_unconfirmed(mistake, lighting):
    rig, _ = bench.build(SENSORS["imx219"], bench.LIGHTS[lighting], scene(), mistake=mistake)
    pair = take_pair(rig)
    assert (pair.verdict, pair.dark_bands) == (Verdict.UNCONFIRMED, (Band.NIR,))


@pytest.mark.parametrize("mains_hz", [50, 60])
@pytest.mark.parametrize("strength", [0.07, 0.02, 0.003])
def test_exposures_long_enough_to_hide_flicker_do(strength, mains_hz):
    rig, world = simulated_rig()
    world.optics.lighting = Lighting(strength, 0, 0, light.WARM_LED, flicker=1, mains_hz=mains_hz)
    world.optics.show(np.full((8, 8, 3), 128, np.uint8), np.zeros((8, 8), np.uint8))
    rows = rig.shoot(Band.VISIBLE).samples.mean(axis=(1, 2))
    assert np.ptp(rows) / 2 < 0.11 * rows.mean()


@pytest.mark.parametrize("colour", [BRICK, SKY, LEAVES], ids=["brick", "sky", "leaves"])
@pytest.mark.parametrize(("kind", "long_pass_nm"), bench.BUILDS)
def test_a_view_of_one_colour_misleads_no_check(kind, long_pass_nm, colour):
    for lighting in ("daylight", "halogen"):
        parts = SENSORS["ov5647"], bench.LIGHTS[lighting], plain_view(colour), kind, long_pass_nm
        assert bench.doctor_outcome(*parts) != "failed"
        for mistake in ("reversed", "wrong filter setting"):
            assert bench.doctor_outcome(*parts, mistake) != "ok"


@pytest.mark.parametrize("lighting", bench.LIGHTS)
def test_a_healthy_rig_is_never_faulted_in_front_of_real_views(lighting, shared_data):
    rigs = product(SENSORS.values(), bench.BUILDS)
    for (sensor, parts), view in zip(rigs, real_views(shared_data), strict=True):
        rig, _ = bench.build(sensor, bench.LIGHTS[lighting], view, *parts)
        assert not any(
            judge_filter(rig.expose(), rig.settings).fault(rig.settings) for _ in range(2)
        )


@pytest.mark.parametrize("mistake", bench.MISTAKES)
def test_no_wrong_rig_passes_doctor_in_front_of_real_views(mistake, shared_data):
    rigs = product(SENSORS.values(), bench.BUILDS)
    outcomes = [
        check_filter(bench.build(sensor, light.LIGHTINGS["day"], view, *parts, mistake)[0]).outcome
        for (sensor, parts), view in zip(rigs, real_views(shared_data), strict=True)
    ]
    assert "ok" not in outcomes
    assert outcomes.count("failed") >= 10


@pytest.mark.parametrize("porch_light", [0.0004, 0.0014, 0.0036])
def test_a_porch_light_beside_the_ir_lamp_is_no_fault(porch_light):
    lighting = replace(bench.LIGHTS["IR lamp and a porch light"], visible=porch_light)
    rig, _ = bench.build(SENSORS["imx477"], lighting, render_scene("forest", 0))
    assert not any(judge_filter(rig.expose(), rig.settings).fault(rig.settings) for _ in range(6))


def real_views(shared_data):
    return bench.views(15, shared_data / "epfl-9x20")


def test_brightening_a_picture_clips_no_more_than_its_highlights():
    rig, world = simulated_rig()
    ramp = np.tile(np.linspace(0, 200, 160).astype(np.uint8), (120, 1))
    world.optics.show(np.dstack([ramp] * 3), ramp)
    green = take_pair(rig).rgb[..., 1]
    assert (green == 255).mean() < 0.02
    light_ratio = gamma.decode(green)[:, 140].mean() / gamma.decode(green)[:, 50].mean()
    assert light_ratio == pytest.approx(
        gamma.decode(ramp)[0, 140] / gamma.decode(ramp)[0, 50], rel=0.06
    )
    assert world.camera.find_tuning_algo(world.camera.tuning, "rpi.contrast")["ce_enable"] == 0
