"""The loop watches what its models look at, and says when it cannot."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import scenarios
from benchmarks.rigs import simulated_rig
from benchmarks.scenarios import Scripted, Stage, Yard
from nirscene.device.frames import Band
from nirscene.device.sources import filter_rig
from nirscene.device.sources.choice import source_of
from nirscene.device.sources.pictures import turned, turned_matrix
from nirscene.live.events import CameraNotice, Reading, StateChange
from nirscene.pipeline.registration import Alignment
from nirscene.pipeline.view import transform_points

YARD = Yard(scenarios.view("street"))
NO_SWITCHER = {"switcher": {"kind": "none", "pins": []}}
SLOW_GLANCES = {"glance_s": 2}  # to get through minutes quickly


def looking_at_the_bin(band="visible"):
    return Scripted("a", roi=YARD.region, telling_bands=(band,))


def notices(stage):
    return [event.notice.kind for _, event in stage.timed(CameraNotice)]


@pytest.mark.parametrize("rig", [{}, {"filter": "ir-cut"}, NO_SWITCHER], ids=str)
@pytest.mark.parametrize("lighting", ["day", "led"])
def test_a_change_inside_the_smallest_region_is_seen_at_once(rig, lighting):
    stage = Stage(looking_at_the_bin(), YARD.opening(20), lighting, **rig).play(23)
    assert not stage.readings_between(8, 20)
    assert stage.readings_between(20, 22)


def test_a_change_left_behind_by_long_movement_is_seen_once_that_stops():
    stage = Stage(looking_at_the_bin(), YARD.fiddling(10, 25)).play(30)
    assert stage.readings_between(25.5, 29.5)


@pytest.mark.parametrize("band", Band)
def test_movement_outside_every_region_costs_no_move(band):
    busy, still = (
        Stage(looking_at_the_bin(band), script).play(90).world.mechanism.moves
        for script in (YARD.traffic, YARD.opening(np.inf))
    )
    assert busy == still
    assert Stage(Scripted("a"), YARD.traffic).play(30).world.mechanism.moves > still


@pytest.mark.parametrize("kind", ["nir-pass", "ir-cut"])
@pytest.mark.parametrize("pairs", [1, 2])  # so that the last pair ends on either band
@pytest.mark.parametrize("band", Band)
def test_the_filter_rests_on_the_band_in_which_the_classes_differ(band, pairs, kind):
    script = YARD.opening(12, [band])
    stage = Stage(looking_at_the_bin(band), script, filter=kind, steady={"pairs": pairs}).play(15)
    assert not stage.readings_between(6, 12)
    assert stage.readings_between(12, 14)


def test_models_that_need_both_bands_get_colour_at_once_and_nir_within_two_minutes():
    stage = Stage(looking_at_the_bin("nir"), YARD.opening(150, ["visible"]), pace=SLOW_GLANCES)
    stage.loop.set_model("colour", looking_at_the_bin())
    times_s = [time_s for time_s, _ in stage.play(160).timed(Reading)]
    assert times_s[3] - times_s[2] == pytest.approx(110, abs=1)
    assert 150 < times_s[4] < 155


def test_a_spent_budget_is_reported_once_and_the_report_ends_with_the_commotion():
    def script(stage, time_s):
        scenarios.restless_view(stage, min(time_s, 100))
        in_force[time_s // 100] = stage.loop.snapshot.notices

    in_force = {}
    pace = SLOW_GLANCES | {"moves_per_hour": 60}
    stage = Stage(Scripted("a", "b"), script, pace=pace, steady={"pairs": 2}).play(900)
    assert notices(stage) == ["budget"]
    assert [notice.kind for notice in in_force[1]] == ["budget"]
    assert stage.loop.snapshot.notices == ()


def test_pairs_that_a_person_asks_for_cost_one_move_each_and_none_of_the_budget():
    def script(stage, time_s):
        if 10 < time_s < 30:
            stage.loop.request_pair()
        scenarios.lake_between(40)(stage, time_s)

    stage = Stage(Scripted("a"), script).play(43)
    assert len(stage.timed(Reading)) > 40
    assert stage.world.mechanism.moves <= len(stage.timed(Reading)) + 3
    assert stage.readings_between(40, 43)
    assert not notices(stage)


@pytest.mark.parametrize("stuck", [True, False])
def test_an_ir_cut_filter_stuck_in_dim_light_is_unconfirmed(stuck):
    stage = Stage(Scripted("a"), filter="ir-cut")
    stage.world.optics.lighting = replace(stage.world.optics.lighting, visible=0.01, nir=0.01)
    stage.world.mechanism.stuck = stuck
    assert notices(stage.play(10)) == ["unconfirmed"] * stuck
    assert stage.loop.snapshot.health.ok


def test_the_last_pose_is_handed_back_and_a_moved_camera_is_reported_once():
    class Knocked(Scripted):
        def classify_pair(self, pair, register, last_pose):
            poses.append(last_pose)
            result = super().classify_pair(pair)
            return replace(result, reason="moved", pose=len(poses))

    poses = []
    stage = Stage(Knocked("a")).play(7)
    assert poses[:3] == [None, 1, 2]
    assert notices(stage) == ["moved"]


def test_a_state_change_carries_the_reading_that_settled_it():
    stage = Stage(Scripted("a")).play(6)
    [(_, change)] = stage.timed(StateChange)
    assert (change.reading.number, change.reading.states) == (3, {"view": "a"})


@pytest.mark.parametrize("kind", ["nir-pass", "ir-cut"])
def test_a_pair_is_registered_once_and_a_refused_one_keeps_the_last_fit(kind, monkeypatch):
    source, seeds = source_of(simulated_rig(filter=kind)[0]), []
    fitted = source.take().alignment
    refuse = lambda pair, seed: seeds.append(seed) or Alignment(False, 0, None)  # noqa: E731
    monkeypatch.setattr(filter_rig, "align", refuse)
    refused = source.take().alignment
    assert (fitted.accepted, refused.accepted, len(seeds)) == (True, False, 1)
    assert np.array_equal(seeds[0].matrix, fitted.matrix)
    assert np.allclose(refused.matrix, fitted.matrix)


@given(st.sampled_from([0, 90, 180, 270]), st.integers(-3, 3), st.integers(-3, 3))
def test_an_alignment_holds_for_the_turned_pictures(degrees, right_px, down_px):
    visible, nir = np.zeros((2, 20, 30), np.uint8)
    visible[8, 11] = nir[8 + down_px, 11 + right_px] = 1
    matrix = turned_matrix(np.array([[1.0, 0, right_px], [0, 1, down_px]]), nir.shape, degrees)
    here, there = (np.argwhere(turned(band, degrees))[:, ::-1] for band in (visible, nir))
    assert np.allclose(transform_points(matrix, here), there)
