import threading
from queue import SimpleQueue

import pytest

from benchmarks import scenarios
from benchmarks.rigs import simulated_rig
from benchmarks.scenarios import Scripted, Stage
from nirscene.device.clock import RealClock
from nirscene.device.errors import RigError
from nirscene.device.simulated.light import LIGHTINGS, Lighting
from nirscene.device.sources import filter_rig
from nirscene.device.sources.choice import source_of
from nirscene.live.events import Health, Reading, StateChange
from nirscene.live.loop import LiveLoop
from nirscene.pipeline.errors import NirsceneError

SLOW_GLANCES = {"glance_s": 2}  # to get through minutes quickly


@pytest.mark.parametrize("kind", ["nir-pass", "ir-cut"])
def test_a_real_change_becomes_the_state_within_eight_seconds(synthetic_model, kind):
    stage = Stage(synthetic_model, scenarios.lake_between(12), filter=kind).play(30)
    assert stage.states == ["street", "lake"]
    assert stage.reached_s("lake") - 12 <= 8
    assert stage.world.mechanism.moves <= 2 * (3 + 1)  # three pairs, and back to its band


@pytest.mark.parametrize("mode", ["watch", "continuous"])
def test_a_passer_by_changes_nothing(synthetic_model, mode):
    stage = Stage(synthetic_model, scenarios.lake_between(8, 11), pace={"mode": mode}).play(15)
    assert "lake" in [reading.results["view"].label for reading in stage.readings_between(8, 12)]
    assert stage.states == ["street"]


@pytest.mark.parametrize("lighting", ["led", "ir-lamp"])
def test_the_filter_rests_on_the_band_that_has_light(lighting):
    for pairs in (1, 2):  # whichever band the last pair ends on
        script = scenarios.lake_between(20)
        stage = Stage(Scripted("a"), script, lighting, steady={"pairs": pairs}).play(25)
        assert not stage.readings_between(10, 20)
        assert stage.readings_between(20, 25)


def test_drifting_light_costs_only_the_idle_pair():
    script = scenarios.drifting_light(LIGHTINGS["day"])
    stage = Stage(Scripted("a"), script, pace=SLOW_GLANCES).play(1300)
    assert [round(time_s, -2) for time_s, _ in stage.timed(Reading)] == [0, 0, 0, 1200]


def test_foliage_is_learnt_and_a_change_behind_it_is_still_seen():
    stage = Stage(Scripted("a"), scenarios.waving_foliage(change_at_s=100)).play(104)
    assert len(stage.readings_between(40, 100)) <= 2
    assert stage.readings_between(100, 102.5)


def test_a_flickering_label_is_given_up_on():
    stage = Stage(Scripted("a", "b"), pace=SLOW_GLANCES).play(100)
    assert stage.world.mechanism.moves == 7 + 1
    assert stage.states == []


def test_the_budget_of_moves_holds_however_restless_the_view():
    stage = Stage(Scripted("a", "b"), scenarios.restless_view, pace=SLOW_GLANCES).play(400)
    assert 30 < stage.world.mechanism.moves <= 30 + 90 * 400 / 3600


def test_interval_mode_ignores_the_view():
    pace = {"mode": "interval", "interval_s": 10}
    stage = Stage(None, scenarios.lake_between(3), pace=pace).play(25)
    assert [int(time_s / 10) for time_s, _ in stage.timed(Reading)] == [0, 1, 2]


def test_darkness_is_a_state_and_light_ends_it():
    def script(stage, time_s):
        stage.world.optics.lighting = Lighting(0, 0) if 10 < time_s < 40 else LIGHTINGS["led"]

    stage = Stage(Scripted("a"), script).play(60)
    assert stage.states == ["a", "too dark", "a"]
    assert not stage.timed(Health)


@pytest.mark.parametrize("mode", ["watch", "continuous"])
@pytest.mark.parametrize(("fault", "start_s"), [("stall", 6), ("unplugged", 6), ("busy", 0)])
def test_a_camera_fault_is_reported_in_time_and_mends_unaided(fault, start_s, mode):
    def script(stage, time_s):
        scenarios.fault_between(fault, start_s, 30)(stage, time_s)
        if time_s < 30 and not stage.loop.snapshot.health.ok:
            moves_while_faulty.add(stage.rig.moves)

    moves_while_faulty = set()
    stage = Stage(Scripted("a"), script, pace={"mode": mode}).play(52)
    assert 0 <= stage.first_fault_s - start_s <= 5
    assert not stage.readings_between(stage.first_fault_s, 30)
    assert stage.states[-3:] == ["camera fault", "unknown", "a"]
    assert stage.loop.snapshot.health.ok
    assert len(moves_while_faulty) == 1


def test_changes_of_state_are_dated_in_order_when_a_fault_ends():
    script = scenarios.fault_between("busy", 0, 1)
    stage = Stage(Scripted("a"), script, steady={"pairs": 1}).play(5)
    times = [change.time for _, change in stage.timed(StateChange)]
    assert (stage.states, times) == (["camera fault", "unknown", "a"], sorted(times))


def test_a_stall_between_the_two_frames_publishes_no_half_pair():
    def script(stage, time_s):
        if time_s > 1 and stage.world.mechanism.moves == 4:
            stage.world.clock.sleep = stall_once_moving

    def stall_once_moving(seconds, wake=None):
        stage.world.fault = "stall" if stage.world.mechanism.moves == 5 else None
        sleep(seconds, wake)

    stage = Stage(Scripted("a"), script, pace={"mode": "continuous"})
    sleep = stage.world.clock.sleep
    stage.play(10)
    assert [reading.number for _, reading in stage.timed(Reading)] == [1, 2, 3, 4]
    assert stage.loop.snapshot.health.layer == "stall"


@pytest.mark.parametrize("kind", ["nir-pass", "ir-cut"])
def test_a_stuck_filter_gives_no_label_is_reported_by_the_second_pair_and_is_retried(kind):
    def script(stage, time_s):
        scenarios.fault_between("stuck", 8, 30)(stage, time_s)
        scenarios.lake_between(10)(stage, time_s)

    stage = Stage(Scripted("a"), script, filter=kind, pace=SLOW_GLANCES).play(150)
    first, second = stage.readings_between(8, 30)
    assert first.results == second.results == {}
    assert "stuck" in second.as_dict()["reason"]
    assert second.states == {"view": "camera fault"}
    assert stage.states[-1] == "a"


def test_models_share_one_registration_and_keep_their_own_states(synthetic_model, monkeypatch):
    seeds, align = [], filter_rig.align
    monkeypatch.setattr(
        filter_rig, "align", lambda pair, seed: seeds.append(seed) or align(pair, seed)
    )
    stage = Stage(synthetic_model)
    stage.loop.set_model("again", synthetic_model)
    stage.loop.set_model("door", Scripted("open"))
    stage.play(6)
    assert stage.loop.snapshot.states == {"view": "street", "again": "street", "door": "open"}
    assert [seed is None for seed in seeds] == [True, False, False]
    assert stage.loop.snapshot.reading.as_dict()["models"]["door"]["label"] == "open"


def test_other_threads_swap_models_ask_for_pairs_and_run_jobs_past_a_stalled_reader():
    quick = {"settle_s": 0.02, "pulse_s": 0.01}
    rig, world = simulated_rig(clock=RealClock(), switcher=quick, steady={"pairs": 1})
    world.delay_frames, world.mechanism.travel_s = 3, 0.005
    loop = LiveLoop(source_of(rig))
    thread = threading.Thread(target=loop.run)
    read, go_on, changes = [], threading.Event(), SimpleQueue()

    def stall(reading):
        go_on.wait()
        read.append(reading)

    with loop.events.follow("Stalling", stall, Reading, capacity=2):
        thread.start()
        try:
            assert loop.request_pair().result(30).results == {}
            with loop.events.listen(changes.put, StateChange):
                for label in ("open", "shut"):
                    loop.set_model("door", Scripted(label))
                    while (state := changes.get(timeout=30).state) != label:
                        assert state == "unknown"  # the new model does not know the old class
            loop.set_model("door", None)
            assert loop.submit(lambda source: threading.current_thread()).result(30) is thread
            with pytest.raises(ZeroDivisionError):
                loop.submit(lambda source: 1 / 0).result(30)
            assert loop.request_pair().result(30).states == {}
            loop.submit(lambda source: (source.close(), setattr(world, "fault", "busy"))).result(30)
            with pytest.raises(RigError, match="Another program"):
                loop.request_pair().result(30)
        finally:
            loop.stop()
            thread.join()
            go_on.set()
    assert read[2:] == [loop.snapshot.reading]
    assert not loop.events.listeners
    with pytest.raises(NirsceneError, match="stopped"):
        loop.request_pair().result(0)


def test_no_wrong_frame_under_random_delays_drops_and_light():
    assert scenarios.wrong_frames(150) == 0
