"""The service, a real Mosquitto and the real Home Assistant Core."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

import nirscene
from benchmarks.broker import Mosquitto, find_mosquitto
from nirscene.live.events import StateChange
from nirscene.mqtt.topics import Entity, Topics
from nirscene.store.journal_pictures import to_jpeg
from nirscene.store.mqtt_settings import Broker
from tests.web.home_assistant import home_assistant
from tests.web.running import eventually

GUIDE = Path(__file__).parents[2] / "docs" / "home-assistant.md"
SENSOR, IMAGE = "sensor.shed_garden", "image.shed_garden_picture"


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    """Shared, like Core, which takes seconds to start. Each test has its own device name."""
    if not (program := find_mosquitto()):
        pytest.skip("mosquitto is not installed")
    with Mosquitto(program, tmp_path_factory.mktemp("mqtt") / "broker") as started:
        yield started


@pytest.fixture(scope="module")
def home(broker, tmp_path_factory):
    """With the guide's automation, and a copy for a gate that waits for one second."""
    [documented] = re.findall(r"```yaml\n(.*?)```", GUIDE.read_text(), re.S)
    quick = re.sub("(?i)garage.door", "gate", documented).replace("00:10:00", "00:00:01")
    automations = [yaml.safe_load(text) for text in (documented, quick)]
    with home_assistant(broker, tmp_path_factory.mktemp("core") / "home", automations) as started:
        yield started


def test_a_sensor_follows_states_renamed_classes_pictures_and_erasing(
    site, broker, home, synthetic_model_path, synthetic_model
):
    site.create(model=synthetic_model_path)
    site.show("lake")
    site.ok("PUT", "/mqtt", json=broker.settings)
    eventually(lambda: home.state(SENSOR) == "lake")
    eventually(lambda: home.entities[SENSOR]["attributes"].get("confidence", 0) > 0.5)
    assert IMAGE not in home.entities

    names = ("<b>", "Küche", "{{ x }}", "+", "#")
    manifest = synthetic_model.manifest.model_copy(update={"classes": names})
    site.install(nirscene.Model(manifest, synthetic_model.weights).to_bytes())
    eventually(lambda: home.state(SENSOR) == "Küche")
    options = home.entities[SENSOR]["attributes"]["options"]
    assert options == [*names, "unknown", "too dark", "camera fault"]

    site.ok("PUT", "/mqtt", json=broker.settings | {"send_pictures": True})
    eventually(lambda: home.entities.get(IMAGE, {}).get("sha256"))
    with site.loop.events.listen((changes := []).append, StateChange):
        site.show("street")
        [change] = changes
    jpeg = to_jpeg(change.reading.pair.rgb)
    eventually(lambda: home.entities[IMAGE].get("sha256") == hashlib.sha256(jpeg).hexdigest())

    board = (np.indices((240, 320)) // 20).sum(axis=0).astype(np.uint8) % 2 * 200 + 20
    site.simulation.world.optics.show(np.dstack([board] * 3), board)
    site.ok("POST", "/live/refresh")
    reason = site.recogniser()["result"]["reason"]
    assert reason
    eventually(lambda: home.entities[SENSOR]["attributes"]["reason"] == reason)
    eventually(lambda: home.state(SENSOR) == "unknown")

    site.ok("DELETE", "/recognisers/garden")
    eventually(lambda: not {SENSOR, IMAGE} & home.entities.keys())
    site.ok("DELETE", "/mqtt")  # returns once the other topics are cleared too


def test_a_sensor_of_the_last_release_keeps_its_entity_and_takes_an_answer_from_cron(
    cli, broker, home, synthetic_dataset, synthetic_model_path, tmp_path
):
    entity, base = "sensor.porch_garden", "nirscene/porch"
    released = {
        "name": "garden",
        "unique_id": "nirscene_porch_garden",
        "options": ["gone", "unknown", "too dark", "camera fault"],
        "device_class": "enum",
        "state_topic": f"{base}/garden/state",
        "availability_topic": f"{base}/availability",
        "json_attributes_topic": f"{base}/garden/confidence",
        "json_attributes_template": "{{ {'confidence': value | float(0)} | tojson }}",
        "device": {"identifiers": ["nirscene_porch"], "name": "porch"},
    }
    with broker.listener() as old:
        old.publish("homeassistant/sensor/nirscene_porch/garden/config", json.dumps(released), 0, 1)
        old.publish(f"{base}/garden/state", "gone", retain=True)
        old.publish(f"{base}/availability", "online", retain=True)
        eventually(lambda: home.state(entity) == "gone")
    (tmp_path / "mqtt.yaml").write_text(yaml.safe_dump(broker.settings | {"device": "porch"}))
    model = shutil.copy(synthetic_model_path, tmp_path / "garden.nirscene")
    lake = synthetic_dataset / "lake"
    assert (
        cli("run", "--model", model, "--pairs", 1, "--data", tmp_path, "--simulate", lake)[0] == 0
    )
    eventually(lambda: home.state(entity) == "lake")
    eventually(lambda: home.entities[entity]["attributes"].get("confidence", 0) > 0.5)
    assert "time" in home.entities[entity]["attributes"]
    assert [name for name in home.entities if "porch" in name] == [entity]


def test_each_camera_is_a_device_and_its_sensors_keep_their_ids(three_cameras, broker, home):
    def device_of(entity):
        return home.entities.get(entity, {}).get("device")

    site, car = three_cameras, "sensor.drive_car"
    site.ok("PUT", "/mqtt", json=broker.settings | {"device": "house"})
    wanted = {"sensor.house_garden": "forest", car: "street", "sensor.porch_parcel": "lake"}
    eventually(lambda: {entity: home.state(entity) for entity in wanted} == wanted)
    assert list(map(device_of, wanted)) == ["house", "drive", "porch"]

    site.ok("PATCH", "/rig?camera=porch", json={"name": "Front door"})
    site.ok("PATCH", "/recognisers/car", json={"camera": "Front door"})
    eventually(lambda: (home.state(car), device_of(car)) == ("lake", "Front door"))
    assert home.state("sensor.porch_parcel") == "lake"
    site.ok("DELETE", "/mqtt")
    eventually(lambda: not wanted.keys() & home.entities.keys())


def test_the_documented_automation_outlasts_unknown_and_is_stopped_by_shut(broker, home):
    topics = Topics(Broker(host="localhost"), "raspberrypi")

    def show(level, *states):
        for state in states:
            camera.publish(topics.leaf(level, "state"), state, retain=True)
            eventually(lambda state=state: home.state(f"sensor.raspberrypi_{level}") == state)

    def waiting():
        return home.entities["automation.garage_door_left_open"]["attributes"]["current"]

    with broker.listener() as camera:
        camera.publish(topics.availability, "online", retain=True)
        for level in "garage_door", "gate":
            config = topics.sensor_config(Entity(level, level), ("open", "shut", "unknown"))
            camera.publish(topics.config("sensor", level), config, retain=True)
            show(level, "shut")
        show("garage_door", "open", "unknown", "open", "unknown")
        show("gate", "open", "unknown")  # which would end a `for:`
        eventually(lambda: home.of_kind("notified"))
        assert waiting()
        show("garage_door", "shut")
        eventually(lambda: not waiting())
        show("gate", "shut")  # a round trip, by which time a second alert would be here
    [alert] = home.of_kind("notified")
    assert "gate" in alert["message"]
