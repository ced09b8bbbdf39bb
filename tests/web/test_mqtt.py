import json
import re
import shutil
import signal

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.broker import PASSWORD
from nirscene.mqtt import session
from nirscene.store.mqtt_settings import load_mqtt
from nirscene.store.names import topic_level
from tests.web.running import eventually, running

CONFIG = "homeassistant/sensor/nirscene_shed/garden/config"
STATE, AVAILABILITY = "nirscene/shed/garden/state", "nirscene/shed/availability"
CLAIMS = {"nirscene/shed/owner", "homeassistant/sensor/nirscene_shed/owner"}


@pytest.fixture(autouse=True)
def quick_doubts(monkeypatch):
    monkeypatch.setattr(session, "ECHO_S", 0.2)
    monkeypatch.setattr(session, "RETRY_BLOCKED_S", 0.2)


def write_settings(data, broker):
    """As a user, or release 0.1.0, would leave them."""
    data.mkdir()
    (data / "mqtt.yaml").write_text(yaml.safe_dump(broker.settings))
    return data


def retained(broker):
    with broker.listener() as listener:
        return listener.seen


def mqtt_says(site, words):
    return eventually(lambda: words in site.status()["mqtt"]["message"])


@given(st.text(min_size=1))
def test_any_name_is_one_safe_topic_level_of_its_own(name):
    assert re.fullmatch(r"[a-z0-9_-]+", topic_level(name))
    assert topic_level(name) != topic_level(name + "#")


def test_the_documented_topics_are_retained_and_no_picture_is(site, broker, synthetic_model_path):
    site.create(model=synthetic_model_path)
    site.show("lake")
    site.ok("PUT", "/mqtt", json=broker.settings)
    mqtt_says(site, "Connected")
    held = retained(broker)
    confidence, attributes = (STATE.replace("state", x) for x in ("confidence", "attributes"))
    assert set(held) == {CONFIG, STATE, confidence, attributes, AVAILABILITY, *CLAIMS}
    assert (held[STATE], held[AVAILABILITY]) == ("lake", "online")
    assert 0.5 < float(held[confidence]) <= 1
    assert json.loads(held[CONFIG])["unique_id"] == "nirscene_shed_garden"
    site.ok("DELETE", "/mqtt")
    assert site.status()["mqtt"]["state"] == "off"
    eventually(lambda: not retained(broker))


def test_home_assistants_birth_topic_does_not_follow_the_discovery_prefix(site, broker):
    with broker.listener() as home:
        site.ok("PUT", "/mqtt", json=broker.settings | {"discovery_prefix": "elsewhere"})
        eventually(lambda: AVAILABILITY in home.seen)
        home.seen = {}
        home.publish("homeassistant/status", "online")
        eventually(lambda: AVAILABILITY in home.seen)


def test_recognition_ignores_an_outage_and_the_broker_then_gets_the_present(
    site, broker, synthetic_model_path
):
    site.create(model=synthetic_model_path)
    site.ok("PUT", "/mqtt", json=broker.settings)
    mqtt_says(site, "Connected")
    broker.process.send_signal(signal.SIGSTOP)
    site.show("lake")
    assert site.recogniser()["state"] == "lake"
    broker.stop()
    mqtt_says(site, "closed the connection")
    site.show("street")
    broker.start()
    with broker.listener() as home:
        assert eventually(lambda: home.seen.get(STATE)) == "street"


def test_entities_left_from_before_go_and_a_clean_stop_says_offline(
    broker, synthetic_dataset, tmp_path
):
    neighbour = CONFIG.replace("shed", "porch")
    with broker.listener() as home:
        for topic in (CONFIG, neighbour):
            home.publish(topic, "{}", retain=True)
        eventually(lambda: len(home.seen) == 2)
        with running(synthetic_dataset, tmp_path / "data") as site:
            site.ok("PUT", "/mqtt", json=broker.settings)
            eventually(lambda: set(home.seen) == {neighbour, AVAILABILITY, *CLAIMS})
            home.seen = {}
            home.publish(AVAILABILITY, "offline", retain=True)  # an earlier connection's will
            eventually(lambda: home.seen.get(AVAILABILITY) == "online")
        eventually(lambda: home.seen[AVAILABILITY] == "offline")


def test_tls_is_verified_and_the_password_goes_nowhere_else(site, broker):
    secure = broker.settings | {"port": broker.tls_port, "tls": True}
    site.ok("PUT", "/mqtt", json=secure)
    mqtt_says(site, "CERTIFICATE_VERIFY_FAILED")
    secure["ca_certificate"] = broker.certificate
    site.ok("PUT", "/mqtt", json=secure | {"password": "wrong"})
    mqtt_says(site, "refused the connection")
    site.ok("PUT", "/mqtt", json=secure)
    shown = site.ok("GET", "/mqtt")
    site.ok("PUT", "/mqtt", json=shown["broker"] | {"device": "porch"})  # keeps the password
    mqtt_says(site, "Connected")
    elsewhere = site.http.put("/mqtt", json=shown["broker"] | {"port": broker.port})
    assert "enter the password again" in elsewhere.text
    faults = [{"host": "mqtt://a:1"}, {"host": None}, {"topic_prefix": "a/#"}, {"username": ""}]
    refusals = [site.http.put("/mqtt", json=secure | fault) for fault in faults]
    assert [refusal.status_code for refusal in refusals] == [422] * len(faults)
    assert "pa:ss" not in str([shown, site.status(), site.said, [r.text for r in refusals]])
    assert (site.data / "mqtt.yaml").stat().st_mode & 0o777 == 0o600
    assert load_mqtt(site.data / "mqtt.yaml").password.get_secret_value() == PASSWORD


def test_dropped_messages_and_sensors_left_behind_are_reported(site, broker):
    broker.allow("read #", "write nirscene/+/owner")
    site.ok("PUT", "/mqtt", json=broker.settings)
    mqtt_says(site, f"{AVAILABILITY} did not come back")
    assert site.status()["mqtt"]["state"] == "blocked"
    assert not [message for message in site.said if "Connected" in message]
    broker.allow("readwrite nirscene/shed/availability")  # the claims are not needed
    mqtt_says(site, "Connected")
    broker.stop()
    site.ok("DELETE", "/mqtt")
    assert site.status()["mqtt"]["state"] == "uncleared"


def test_turning_off_a_broker_that_was_never_reached_is_simply_off(site, broker):
    broker.stop()
    site.ok("PUT", "/mqtt", json=broker.settings)
    mqtt_says(site, "Cannot reach")
    site.ok("DELETE", "/mqtt")
    assert site.status()["mqtt"]["state"] == "off"


@pytest.mark.parametrize("cloned", [False, True])
def test_a_second_installation_with_the_same_name_gets_its_own(
    cloned, broker, synthetic_dataset, synthetic_model_path, tmp_path
):
    one, two = (write_settings(tmp_path / name, broker) for name in ("one", "two"))
    with running(synthetic_dataset, one) as first, broker.listener() as home:
        first.create(model=synthetic_model_path)
        first.show("lake")
        eventually(lambda: home.seen.get(STATE) == "lake")
        if cloned:
            shutil.copy(one / "installation.json", two)
        names = []
        for _ in range(2):
            with running(synthetic_dataset, two) as second:
                mqtt_says(second, "another installation is called shed")
                names.append(re.search(r"as (shed-\w+)", second.status()["mqtt"]["message"])[1])
        assert names[0] == names[1]
        eventually(lambda: home.seen.get(f"nirscene/{names[0]}/availability") == "offline")
        assert not first.status()["mqtt"]["name_taken"]
        assert not {(CONFIG, ""), (STATE, ""), (AVAILABILITY, "offline")} & set(home.log)


def test_an_upgrade_keeps_its_topics_and_a_new_card_may_take_them_over(
    broker, synthetic_dataset, tmp_path
):
    with broker.listener() as home:
        home.publish(AVAILABILITY, "offline", retain=True).wait_for_publish()  # by release 0.1.0
        eventually(lambda: home.seen)
        with running(synthetic_dataset, tmp_path / "new") as new:
            new.ok("PUT", "/mqtt", json=broker.settings)
            mqtt_says(new, "another installation")
            with running(synthetic_dataset, write_settings(tmp_path / "old", broker)):
                eventually(lambda: home.seen[AVAILABILITY] == "online")
            eventually(lambda: home.seen[AVAILABILITY] == "offline")
            new.ok("POST", "/mqtt/take-over")
            eventually(lambda: set(home.seen) == {AVAILABILITY, *CLAIMS})
            eventually(lambda: home.seen[AVAILABILITY] == "online")


def test_one_command_from_cron_names_journals_and_publishes(
    cli, broker, synthetic_dataset, synthetic_model_path, tmp_path
):
    data = write_settings(tmp_path / "data", broker)
    model = shutil.copy(synthetic_model_path, tmp_path / "garden.nirscene")
    command = "run", "--model", model, "--pairs", 1, "--data", data, "--simulate"
    with broker.listener() as home:
        for scene in "lake", "street":
            assert cli(*command, synthetic_dataset / scene).status == 0
        eventually(lambda: home.seen[STATE] == "street")
    assert [payload for topic, payload in home.log if topic == STATE] == ["lake", "street"]
    assert {payload for topic, payload in home.log if topic == AVAILABILITY} == {"online"}

    broker.stop()
    failed = cli(*command, synthetic_dataset / "lake")
    assert failed.status != 0 and "not published: Cannot reach" in failed.err
    with running(synthetic_dataset, data) as site:
        rows = [(row["state"], row["has_picture"]) for row in site.ok("GET", "/history")]
    assert rows == [("lake", True), ("street", True), ("lake", True)]
