"""Keep passwords out of a backup, and keep the working ones through a restore."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from nirscene.config import read_yaml
from nirscene.device.address import STARS, without_password
from nirscene.device.settings import RigSettings
from nirscene.pipeline.errors import SettingsError
from nirscene.store.mqtt_settings import LOGIN, MQTT_SETTINGS, MqttSettings

Values = dict[str, Any]


def read_valid(name: str, path: Path) -> Values | None:
    """The MQTT or camera settings that a backup calls `name`; None if missing or not valid."""
    with suppress(SettingsError):
        values = read_yaml(path)
        (MqttSettings if name == MQTT_SETTINGS else RigSettings).parse(values, name)
        return values
    return None


def source_in(values: Values) -> str:
    """The address in a camera's settings; empty if they give none."""
    return str((values.get("camera") or {}).get("source") or "")


def without_secrets(values: Values) -> Values:
    """The settings must be valid, or a password under a misspelt key would be missed."""
    if source := source_in(values):
        return _with_source(values, without_password(source))
    return {key: value for key, value in values.items() if key != "password"}


def with_present_password(restored: Values, present: Values) -> tuple[Values, str]:
    """The settings to use, and a note for the owner or "".

    A password goes only where it went before, so the present broker or address is kept with it.
    """
    keep = _with_present_login if "host" in restored else _with_present_address
    return keep(restored, present)


def _with_present_login(restored: Values, present: Values) -> tuple[Values, str]:
    if restored.get("password"):
        return restored, ""
    if not present.get("password"):
        note = "The backup holds no passwords: enter the MQTT broker's again."
        return restored, note if restored.get("username") else ""
    kept = {key: value for key, value in restored.items() if key not in LOGIN}
    kept |= {key: value for key, value in present.items() if key in (*LOGIN, "password")}
    note = "The backup has another MQTT broker or user, without a password. The present one stays."
    return kept, "" if all(kept.get(k) == restored.get(k) for k in ("host", "username")) else note


def _with_present_address(restored: Values, present: Values) -> tuple[Values, str]:
    theirs, ours, name = source_in(restored), source_in(present), restored.get("name")
    address = f"the address of {name!r}" if name else "the camera's address"
    if STARS not in theirs:
        return restored, ""
    if not ours or without_password(ours) == ours:
        return restored, f"The backup holds no passwords: enter {address} again."
    note = f"The backup has another address, without its password, so {address} stays as it is."
    is_same = without_password(theirs) == without_password(ours)
    return _with_source(restored, ours), "" if is_same else note


def _with_source(values: Values, source: str) -> Values:
    return values | {"camera": values["camera"] | {"source": source}}
