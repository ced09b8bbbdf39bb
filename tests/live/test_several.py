"""Loops on threads of their own: swapping models, stopping, the watchdog and the Pi's lock."""

import sys
import threading
import uuid
from dataclasses import replace
from threading import Event, Thread

import pytest

from benchmarks.rigs import simulated_rig
from benchmarks.scenarios import SIZE, Scripted, view
from nirscene.device import lock
from nirscene.device.clock import RealClock
from nirscene.device.errors import RigError
from nirscene.device.rig import Rig
from nirscene.device.sources.choice import source_of
from nirscene.live.cameras import MAIN, Cameras
from nirscene.live.events import Reading, StateChange
from nirscene.live.recognisers import Recognisers
from nirscene.pipeline.errors import NirsceneError
from tests.web.running import PATIENCE_S, eventually


def plain_camera(**changes):
    colour = {"switcher": {"kind": "none", "pins": []}, "steady": {"pairs": 1}}
    rig, world = simulated_rig("day", SIZE, clock=RealClock(), **colour | changes)
    world.optics.show(*view("street"))
    return rig, world


def test_a_swap_is_made_on_the_loops_thread_and_a_removed_model_is_heard_no_more(monkeypatch):
    def set_and_note(*arguments):
        swapped_on.add(threading.current_thread().name)
        return really_set(*arguments)

    def classify_slowly(*arguments, **options):
        recognising.set()
        removed.wait(0.3)  # which would end at once, were the removal not to wait for this pair
        return really_classify(*arguments, **options)

    swapped_on, recognising, removed, heard = set(), Event(), Event(), []
    really_set, really_classify = Recognisers.set, (model := Scripted("a", "b")).classify_pair
    monkeypatch.setattr(Recognisers, "set", set_and_note)
    model.classify_pair, model.needs_nir = classify_slowly, False
    cameras = Cameras(pytest.fail)
    loop = cameras.add(MAIN, source_of(plain_camera(pace={"mode": "continuous"})[0]))
    with cameras.running():
        loop.set_model("door", model)
        assert recognising.wait(PATIENCE_S)
        loop.set_model("door", None)
        with cameras.events.listen(heard.append, Reading, StateChange):
            removed.set()
            eventually(lambda: len(heard) > 2)
    assert all(isinstance(event, Reading) and not event.states for event in heard)
    assert (swapped_on, loop.snapshot.models, loop.snapshot.states) == ({"loop"}, {}, {})


def test_stopping_breaks_into_a_long_job_and_closes_the_rig():
    def calibrate_for_ever(source):
        began.set()
        while True:
            source.hardware.clock.sleep(0.05)

    rig, world = plain_camera()
    cameras, began = Cameras(pytest.fail), Event()
    loop = cameras.add(MAIN, source_of(rig))
    with cameras.running():
        loop.request_pair().result(PATIENCE_S)
        job = loop.submit(calibrate_for_ever)
        assert began.wait(PATIENCE_S)
        assert world.camera
    with pytest.raises(NirsceneError, match="stopped"):
        job.result(PATIENCE_S)
    eventually(lambda: world.camera is None)


def test_the_watchdog_is_fed_only_while_every_camera_goes_round(monkeypatch):
    monkeypatch.setattr("nirscene.live.cameras._POLL_S", 0.01)
    cameras, beats, wedged, mended = Cameras(pytest.fail), [], Event(), Event()
    sound, other = (cameras.add(key, source_of(plain_camera(name=key)[0])) for key in "ab")
    with cameras.running():
        Thread(target=cameras.wait, args=(lambda: beats.append(1),)).start()
        eventually(lambda: len(beats) > 1)
        other.submit(lambda _: (wedged.set(), mended.wait(PATIENCE_S)))
        assert wedged.wait(PATIENCE_S)
        before = len(beats) + 2  # for the steps that it took before
        for _ in range(8):
            sound.request_pair().result(PATIENCE_S)
        assert len(beats) <= before
        mended.set()
        eventually(lambda: len(beats) > before)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's sockets")
def test_the_pi_cameras_lock_is_held_from_its_first_use_until_another_camera_is_chosen(monkeypatch):
    def is_free(number):
        try:
            with lock.holding_camera(number):
                return True
        except RigError:
            return False

    def choose(**camera):
        settings = loop.snapshot.settings.changed(camera=camera)
        loop.submit(lambda _: loop.configure(settings)).result(PATIENCE_S)

    monkeypatch.setattr(lock, "LOCK_NAME", f"nirscene-test-{uuid.uuid4()}")
    simulated, world = plain_camera()
    rig = Rig(simulated.settings, replace(world.hardware, camera_lock=lock.holding_camera))
    cameras = Cameras(pytest.fail)
    loop = cameras.add(MAIN, source_of(rig))
    assert is_free(0)
    with cameras.running():
        loop.request_pair().result(PATIENCE_S)
        assert not is_free(0)
        choose(source="absent.mp4")
        with lock.holding_camera(0):
            choose(source="pi")
            eventually(lambda: loop.snapshot.health.layer == "busy")
            assert world.camera is None
        eventually(lambda: loop.snapshot.health.ok)
        assert not is_free(0)
    eventually(lambda: is_free(0))
