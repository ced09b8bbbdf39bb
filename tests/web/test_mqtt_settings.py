"""`mqtt.yaml` as people type it."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nirscene.pipeline.errors import SettingsError
from nirscene.store.mqtt_settings import MqttSettings, load_mqtt, save_mqtt


@pytest.fixture
def typed(tmp_path):
    def write(password):
        (tmp_path / "mqtt.yaml").write_text(f"password: {password}\nhost: localhost\nusername: me")
        return tmp_path / "mqtt.yaml"

    return write


@pytest.mark.parametrize(
    "password",
    [
        *("*hunter2", "!hunter2 x", "[hunter2]", "{hunter2: 1}", "&a hunter2", "!!str hunter2"),
        *("hunter2 #1", "hunter2\t#1", "#hunter2", "\n  hunter2 #1", "hunter2,\xa0x"),
    ],
)
def test_a_password_that_yaml_would_misread_is_refused_and_not_repeated(password, typed):
    with pytest.raises(SettingsError, match="password") as refusal:
        load_mqtt(typed(password))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("password", "meant"),
    [("'abc #1'", "abc #1"), ('"abc #1" #x', "abc #1"), ("a#1", "a#1"), ("007", "007"), ("", None)],
)
def test_a_password_is_kept_whole(password, meant, typed):
    said = []
    read = load_mqtt(typed(password), said.append).password
    assert (read and read.get_secret_value(), said) == (meant, [])


def test_a_comment_after_a_password_still_works_but_is_pointed_out(typed):
    said = []
    assert load_mqtt(typed("abc  # the shed's"), said.append).password.get_secret_value() == "abc"
    assert ["starts a comment" in note and "abc" not in note for note in said] == [True]


@given(st.text(min_size=1) | st.text("a #'\":,\t\xa0\n", min_size=1))
@example("long words " * 20 + "end")
@example("null")
def test_any_password_saved_by_the_page_is_read_back(password):
    settings = MqttSettings(host="localhost", username="me", password=password)
    with tempfile.TemporaryDirectory() as folder:
        save_mqtt(settings, path := Path(folder, "mqtt.yaml"))
        assert load_mqtt(path) == settings
