import json
import re
import signal

import jinja2
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nirscene
from nirscene.mqtt.messages import topic_level
from nirscene.mqtt.settings import load_mqtt
from nirscene.pipeline.errors import SettingsError
from tests.web.broker import PASSWORD
from tests.web.running import eventually, running

CONFIG = "homeassistant/sensor/nirscene_shed/garden/config"
STATE, AVAILABILITY = "nirscene/shed/garden/state", "nirscene/shed/availability"


def mqtt_says(site, words):
    return eventually(lambda: words in site.status()["mqtt"]["message"])


@given(st.text(min_size=1))
def test_any_name_is_one_safe_topic_level_of_its_own(name):
    assert re.fullmatch(r"[a-z0-9_-]+", topic_level(name))
    assert topic_level(name) != topic_level(name + "#")


def test_home_assistant_finds_an_entity_that_follows_states_models_and_restarts(
    site, broker, synthetic_model_path, synthetic_model
):
    site.create(model=synthetic_model_path)
    site.show("lake")
    site.ok("PUT", "/mqtt", json=broker.settings)
    with broker.listener() as early:
        eventually(lambda: AVAILABILITY in early.seen)
    with broker.listener() as home:
        eventually(lambda: len(home.retained) == 4)
        entity = json.loads(home.seen[CONFIG])
        assert (entity["device_class"], entity["unique_id"]) == ("enum", "nirscene_shed_garden")
        assert not {"state_class", "unit_of_measurement"} & set(entity)  # not allowed with options
        assert home.seen[entity["availability_topic"]] == "online"
        assert home.seen[entity["state_topic"]] == "lake"
        template = jinja2.Template(entity["json_attributes_template"])
        attributes = json.loads(template.render(value=home.seen[entity["json_attributes_topic"]]))
        assert 0.5 < attributes["confidence"] <= 1

        names = ("<b>", "Küche", "{{ x }}", "+", "#")
        manifest = synthetic_model.manifest.model_copy(update={"classes": names})
        site.service.install(
            "garden", nirscene.Model(manifest, synthetic_model.weights).to_bytes(), ""
        )
        eventually(lambda: home.seen[STATE] == "Küche")
        assert json.loads(home.seen[CONFIG])["options"] == [
            *names,
            "unknown",
            "too dark",
            "camera fault",
        ]

        home.seen = {}
        home.publish("homeassistant/status", "online")
        eventually(lambda: {CONFIG, STATE, AVAILABILITY} <= set(home.seen))
        site.ok("DELETE", "/recognisers/garden")
        eventually(lambda: set(home.seen) == {AVAILABILITY, "homeassistant/status"})
        site.ok("DELETE", "/mqtt")
        eventually(lambda: AVAILABILITY not in home.seen)


def test_home_assistants_birth_topic_does_not_follow_the_discovery_prefix(site, broker):
    with broker.listener() as home:
        site.ok("PUT", "/mqtt", json=broker.settings | {"discovery_prefix": "elsewhere"})
        eventually(lambda: AVAILABILITY in home.seen)
        home.seen = {}
        # Retained, because the service may not have subscribed yet.
        home.publish("homeassistant/status", "online", retain=True)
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
            eventually(lambda: set(home.seen) == {neighbour, AVAILABILITY})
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


@pytest.mark.parametrize("password", ["*hunter2", "!hunter2 x", "[hunter2]", "{hunter2: 1}"])
def test_a_password_that_yaml_misreads_is_not_repeated(password, tmp_path):
    (tmp_path / "mqtt.yaml").write_text(f"host: localhost\nusername: me\npassword: {password}\n")
    with pytest.raises(SettingsError, match="password") as refusal:
        load_mqtt(tmp_path / "mqtt.yaml")
    assert "hunter2" not in str(refusal.value)
