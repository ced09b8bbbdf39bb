"""An error in one part is told as what it is, on the page and in the log, and the rest runs on."""

import sys
from threading import Thread

import pytest
from paho.mqtt.client import Client

from nirscene.live.events import Reading
from nirscene.live.failures import Failures
from nirscene.mqtt import connector
from nirscene.mqtt.mirror import Mirror
from nirscene.service import service as service_module
from nirscene.service.inbox import Inbox
from nirscene.store.folder import DataFolder
from nirscene.store.journal import Journal
from nirscene.store.shelf import Shelf
from tests.web.running import eventually, running

ERROR = "ZeroDivisionError: the real cause"


def crash(*_, **__):
    raise ZeroDivisionError("the real cause")


def logged_once(site):
    """Takes the traceback out of the log, where any other fails the test."""
    [told] = [line for line in site.said if "Traceback" in line]
    site.said.remove(told)
    assert ERROR in told
    return told


def problem_with(site, words):
    return [problem for problem in site.status()["problems"] if words in problem]


def test_a_models_error_leaves_its_neighbour_running_and_goes_when_it_is_mended(
    site, synthetic_model_path, monkeypatch
):
    for name in "garden", "gate":
        site.create(name, model=synthetic_model_path)
    eventually(lambda: site.states() == {"garden": "forest", "gate": "forest"})
    monkeypatch.setattr(site.service.recogniser("garden").shelf.model, "classify_pair", crash)
    for scene in "lake", "street":
        site.show(scene)
        assert site.states() == {"garden": "unknown", "gate": scene}
    assert site.status()["problems"] == [f"The recogniser 'garden' failed: {ERROR}"]
    assert ERROR in site.status()["recognisers"][0]["withheld"]
    logged_once(site)
    monkeypatch.undo()
    site.show("lake")
    assert (site.states()["garden"], site.status()["problems"]) == ("lake", [])


def test_an_error_in_a_source_is_that_cameras_fault_and_quotes_no_password(
    three_cameras, drive, monkeypatch
):
    def quote_the_address(**_):
        raise ZeroDivisionError(f"the real cause, with s3cret@word\nat {elsewhere}")

    elsewhere = f"{drive.url}video?key=k3y"
    site, source = three_cameras, three_cameras.cameras.loops["drive"].source
    for call in "take", "glance":
        monkeypatch.setattr(source, call, quote_the_address)
    eventually(lambda: site.states()["car"] == "camera fault")
    site.show("lake")
    assert site.states()["garden"] == "lake"
    message = site.status()["cameras"][1]["rig"]["message"]
    assert ERROR in message
    assert not any(secret in message + "".join(site.said) for secret in ("s3cret", "k3y"))
    monkeypatch.undo()
    eventually(lambda: site.states()["car"] == "street")
    logged_once(site)


@pytest.mark.parametrize("broken", [(Mirror, "plan"), (Client, "loop_misc")])
def test_after_an_mqtt_error_the_sensors_are_unavailable_and_then_come_back(
    site, broker, synthetic_model_path, monkeypatch, broken
):
    def crash_in_ours(self, *arguments):
        return works(self, *arguments) if self is home else crash()

    monkeypatch.setattr(connector, "RESTART_S", 0.3)
    site.create(model=synthetic_model_path)
    site.ok("PUT", "/mqtt", json=broker.settings)
    with broker.listener() as home, pytest.MonkeyPatch.context() as breaking:
        eventually(lambda: home.seen.get("nirscene/shed/garden/state") == "forest")
        works = getattr(*broken)
        breaking.setattr(*broken, crash_in_ours)
        site.show("lake")
        eventually(lambda: home.seen["nirscene/shed/availability"] == "offline")
        assert site.status()["mqtt"]["state"] == "failed"
        assert ERROR in site.status()["mqtt"]["message"]
        site.show("street")
        breaking.undo()
        eventually(lambda: home.seen["nirscene/shed/availability"] == "online")
        eventually(lambda: home.seen["nirscene/shed/garden/state"] == "street")
    logged_once(site)


@pytest.mark.parametrize(
    ("sabotage", "told"),
    [
        ("import nirscene.service.training_work as w; w.load_examples = crash", ERROR),
        ("sys.modules['nirscene.service.training_work'] = None", "ModuleNotFoundError"),
        ("os.kill(os.getpid(), 11)", "crashed (Segmentation fault)"),
        ("os._exit(3)", "ended with status 3"),
        ("", ERROR),  # it succeeds, and the service fails to install the model
    ],
)
def test_training_tells_its_real_error_and_blames_no_memory(
    site, synthetic_dataset, monkeypatch, tmp_path, sabotage, told
):
    (child := tmp_path / "child").write_text(
        f"#!{sys.executable}\nimport os, sys\n"
        "def crash(*_, **__): raise ZeroDivisionError('the real cause')\n"
        f"{sabotage}\nfrom nirscene.service.training_child import main\nmain()\n"
    )
    child.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(child))
    monkeypatch.setattr(Shelf, "install", crash)
    site.create(classes=["forest", "lake"], preset="scene")
    for label in "forest", "lake":
        site.upload(label, sorted((synthetic_dataset / label).iterdir())[:4])
    training = site.train()
    assert (training["state"], told in training["error"]) == ("failed", True)
    assert "memory" not in training["error"]
    assert told in site.said.pop()


@pytest.mark.parametrize(
    ("owner", "method", "part"),
    [
        (Journal, "record", "The journal"),
        (Inbox, "offer", "Collecting"),
        (DataFolder, "age_trash", "Emptying the trash"),
    ],
)
def test_each_other_thread_tells_its_error_until_it_works_again(
    synthetic_dataset, synthetic_model_path, tmp_path, monkeypatch, owner, method, part
):
    monkeypatch.setattr(service_module, "AGE_TRASH_EVERY_S", 0.1)
    with running(synthetic_dataset, tmp_path) as site, pytest.MonkeyPatch.context() as breaking:
        site.create(model=synthetic_model_path)
        breaking.setattr(owner, method, crash)
        site.show("lake")
        [problem] = eventually(lambda: problem_with(site, part))
        assert (problem.endswith(ERROR), site.states()) == (True, {"garden": "lake"})
        breaking.undo()
        site.show("street")
        eventually(lambda: not site.status()["problems"])
        logged_once(site)


def test_a_request_or_a_hearer_that_crashes_says_why_and_harms_no_other(site, monkeypatch):
    with site.service.events.listen(crash, Reading):
        site.ok("POST", "/live/refresh")
    logged_once(site)
    monkeypatch.setattr(DataFolder, "deleted", crash)
    answer = site.http.get("/trash")
    assert (answer.status_code, ERROR in answer.json()["detail"]) == (500, True)
    logged_once(site)


def test_a_thread_that_has_no_guard_of_its_own_is_still_reported():
    failures = Failures((said := []).append, lambda: None)
    with failures.watching_threads():
        (thread := Thread(target=crash, name="stray")).start()
        thread.join()
    assert failures.problems == [f"The thread 'stray' failed: {ERROR}"]
    assert "Traceback" in said[0]
