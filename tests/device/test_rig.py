import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.rigs import correlation, scene, simulated_rig, take_pair
from nirscene.device import gamma
from nirscene.device.bands import develop
from nirscene.device.frames import Band
from nirscene.device.simulated.lamp import under_lamp
from nirscene.device.simulated.light import Lighting
from nirscene.device.verdict import Verdict, judge_filter
from nirscene.offline.images import read_pair
from nirscene.offline.pairing import find_pairs

KINDS = ["nir-pass", "ir-cut"]


@pytest.mark.parametrize("kind", KINDS)
def test_both_kinds_of_rig_give_back_the_scene(kind):
    rig, world = simulated_rig(size=(320, 240), filter=kind)
    world.optics.shift_px = (2, -1)
    rgb, nir = scene(size=(320, 240))
    if kind == "ir-cut":  # its band begins at 650 nm, so some deep red remains
        nir = gamma.encode(0.85 * gamma.decode(nir) + 0.15 * gamma.decode(rgb[..., 0]))
    for _ in range(2):  # in both orders
        pair = take_pair(rig)
        assert correlation(pair.rgb, rgb) > 0.99
        assert correlation(pair.nir[:-1, 2:], nir[1:, :-2]) > 0.99


def test_both_kinds_of_rig_make_nir_equally_bright():
    means = []
    for kind in KINDS:
        rig, world = simulated_rig(filter=kind)
        world.optics.lighting = Lighting(0.3, 0.15)  # as in open shade
        take_pair(rig)
        means.append(take_pair(rig).nir.mean())
    assert means[1] == pytest.approx(means[0], abs=5)


def test_a_red_thing_is_hardly_brighter_in_subtracted_nir():
    rig, world = simulated_rig(filter="ir-cut")
    rgb = np.full((120, 160, 3), 120, np.uint8)
    rgb[:, :80, 0] = 200  # three times the red
    world.optics.show(rgb, np.full((120, 160), 140, np.uint8))
    nir = gamma.decode(take_pair(rig).nir)
    assert nir[:, :70].mean() / nir[:, 90:].mean() < 1.3


def test_plain_surfaces_have_no_colour_speckle_and_edges_stay_sharp():
    rig, world = simulated_rig()
    rgb = np.full((120, 160, 3), 160, np.uint8)
    rgb[:, 80:] = 60
    world.optics.show(rgb, scene()[1])
    red, green, blue = np.moveaxis(take_pair(rig).rgb.astype(float), 2, 0)
    assert max((red - green)[:, :70].std(), (blue - green)[:, :70].std()) < 1.5
    step = green[:, :70].mean() - green[:, 90:].mean()
    assert (green[:, 79] - green[:, 80]).mean() > 0.95 * step


def test_a_pair_costs_one_move_and_twelve_frames():
    rig, world = simulated_rig()
    rig.expose(), rig.expose()
    began_s, moves, rendered = rig.clock.now(), world.mechanism.moves, world.frames_rendered
    frames = [frame for _ in range(10) for frame in rig.expose().values()]
    assert (rig.clock.now() - began_s) / 10 == pytest.approx(0.4, abs=0.001)
    assert (world.mechanism.moves - moves, world.frames_rendered - rendered) == (10, 20)
    assert len({frame.began_s for frame in frames}) == 20


@settings(max_examples=15)
@given(
    delays=st.lists(st.integers(3, 12), min_size=4, max_size=4),
    drop_share=st.floats(0, 0.4),
    lighting=st.sampled_from(["day", "led", "ir-lamp"]),
)
def test_no_frame_has_the_wrong_band_or_settings(delays, drop_share, lighting):
    rig, world = simulated_rig(lighting, size=(80, 60))
    world.drop_share = drop_share
    rig.expose(), rig.expose()
    for world.delay_frames in delays:
        asked = {band: rig.controls(band) for band in Band}
        for band, frame in rig.expose().items():
            assert frame.metadata["SimulatedPosition"] == (band is Band.NIR)
            assert frame.metadata["ColourGains"] == pytest.approx(
                asked[band].colour_gains, abs=0.05
            )
            wanted_s = asked[band].exposure_us * asked[band].gain / 1e6
            assert frame.exposure_s == pytest.approx(wanted_s, rel=0.05)


def test_the_simulated_filter_does_give_mixed_frames_if_not_waited_for():
    rig, world = simulated_rig(switcher={"settle_s": 0.1})
    world.delay_frames = 3
    assert 0 < rig.expose()[Band.NIR].metadata["SimulatedPosition"] < 1


@pytest.mark.parametrize("strength", [8, 1, 0.03, 0.002])
def test_the_first_pair_is_well_exposed_in_any_light(strength):
    rig, world = simulated_rig()
    world.optics.lighting = Lighting(strength, strength / 3)
    pair = take_pair(rig)
    for picture in (pair.rgb, pair.nir):
        assert 105 < picture.mean() < 165
        assert (picture == 255).mean() < 0.1
    assert pair.metadata["nir"]["ExposureTime"] <= rig.settings.camera.max_exposure_us
    assert pair.metadata["nir"]["ColourGains"] == (1, 1)


def test_white_balance_removes_a_cast_but_leaves_a_lawn_green():
    rig, world = simulated_rig(size=(80, 60))
    rgb = np.full((60, 80, 3), (60, 150, 50), np.uint8)
    rgb[:15] = (225, 200, 180)  # a white wall in warm light
    world.optics.show(rgb, scene()[1])
    for _ in range(40):
        pair = take_pair(rig)
    wall, lawn = pair.rgb[:12].mean(axis=(0, 1)), pair.rgb[20:].mean(axis=(0, 1))
    assert np.ptp(wall) < 6
    assert lawn[1] > 2 * max(lawn[0], lawn[2])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("lighting", "dark"), [("led", Band.NIR), ("ir-lamp", Band.VISIBLE)])
def test_a_band_without_light_is_black_and_no_fault(kind, lighting, dark):
    rig, world = simulated_rig(lighting, filter=kind)
    world.optics.shift_px = (0, 0)
    pair, (rgb, nir) = take_pair(rig), scene()
    assert pair.dark_bands == (dark,)
    black, lit, truth = (
        (pair.nir, pair.rgb, rgb) if dark is Band.NIR else (pair.rgb, pair.nir, under_lamp(nir))
    )
    assert not black.any()
    assert correlation(lit, truth) > 0.98


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("stuck_on", list(Band))
def test_a_stuck_filter_is_seen_in_daylight(kind, stuck_on):
    rig, world = simulated_rig(filter=kind)
    rig.shoot(stuck_on)
    world.mechanism.stuck = True
    assert develop(rig.expose(), rig.settings).verdict is Verdict.STUCK


@pytest.mark.parametrize("kind", KINDS)
def test_real_scenes_are_judged_rightly_whichever_way_the_filter_is_wired(kind, shared_data):
    rig, world = simulated_rig(filter=kind)
    for files in find_pairs([shared_data / "epfl-9x20"])[::6]:
        pair = read_pair(files)
        world.optics.show(pair.rgb, pair.nir)
        exposures = rig.expose()
        assert judge_filter(exposures, rig.settings) is Verdict.WORKS, files.visible
        swapped = {band.other: frame for band, frame in exposures.items()}
        assert judge_filter(swapped, rig.settings) is Verdict.REVERSED, files.visible
