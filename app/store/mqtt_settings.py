"""`mqtt.yaml`: which broker to use. It holds a password, so only its owner may read it."""

import re
import socket
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Self

import yaml
from pydantic import Field, SecretStr, field_validator, model_validator

from nirscene.config import read_text, read_yaml
from nirscene.pipeline.atomic import write_atomically
from nirscene.pipeline.errors import SettingsError
from nirscene.pipeline.validation import Strict

MQTT_SETTINGS = "mqtt.yaml"
LOGIN = ("host", "port", "username", "tls", "ca_certificate")  # where a password is sent, and how
_HOST = r"([\w:%-]{1,63}\.)*[\w:%-]{1,63}\.?"
Text = Annotated[str, Field(max_length=200)]


def host_name() -> str:
    return socket.gethostname().partition(".")[0].lower()


class Broker(Strict):
    """The settings that may be shown: all but the password."""

    host: Text
    port: int | None = Field(None, ge=1, le=65535, description="Default: 1883, or 8883 with TLS")
    username: Text = ""
    tls: bool = False
    ca_certificate: str = Field("", description="PEM text. Default: the system's authorities")
    device: Text = Field(default_factory=host_name, min_length=1)
    topic_prefix: Text = "nirscene"
    discovery_prefix: Text = "homeassistant"
    send_pictures: bool = Field(False, description="Send the picture of each change of state")

    @field_validator("host")
    @classmethod
    def _is_a_bare_host(cls, host: str) -> str:
        host = host.strip()
        if host.count(":") == 1 or not re.fullmatch(_HOST, host, re.ASCII):
            raise ValueError("give only a name or an address, such as homeassistant.local")
        return host

    @field_validator("topic_prefix", "discovery_prefix")
    @classmethod
    def _is_a_topic(cls, topic: str) -> str:
        topic = topic.strip().strip("/")
        if not topic or not topic.isprintable() or set(topic) & set("#+$~"):
            raise ValueError("must be a topic without #, +, $ or ~")
        return topic

    @model_validator(mode="after")
    def _certificate_is_usable(self) -> Self:
        if self.ca_certificate and not self.tls:
            raise ValueError("`ca_certificate` needs `tls` to be on")
        try:
            if self.ca_certificate:
                self.tls_context()
        except (ssl.SSLError, TypeError):
            raise ValueError("`ca_certificate` is not a certificate in PEM form") from None
        return self

    def tls_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cadata=self.ca_certificate or None)
        # Python 3.13's strict checks refuse the authorities that most home guides make.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return context


class MqttSettings(Broker):
    """All of `mqtt.yaml`, the password included."""

    password: SecretStr | None = Field(None, max_length=1000)

    @model_validator(mode="after")
    def _password_has_a_user(self) -> Self:
        if self.password and not self.username:
            raise ValueError("a password needs a username")
        return self

    def with_password_of(self, saved: "MqttSettings | None") -> Self:
        """Fill in a missing password from `saved`, but never for another broker or user."""
        if self.password is not None or not (self.username and saved and saved.password):
            return self
        keys = set(LOGIN)
        if self.model_dump(include=keys) != saved.model_dump(include=keys):
            raise SettingsError("The broker or the user has changed, so enter the password again")
        return self.model_copy(update={"password": saved.password})


def load_mqtt(path: Path, say: Callable[[str], None] = lambda note: None) -> MqttSettings:
    """Read the file. `say` is told if a part of the password's line was taken for a comment."""
    try:
        values, text = read_yaml(path), read_text(path)
    except SettingsError as error:  # the parser's own words may quote the password
        where = str(error).partition(": ")[0]
        raise SettingsError(f"{where}: cannot be read as YAML; is the password quoted?") from None
    settings = MqttSettings.parse(values, str(path))
    for key in ("username", "password"):
        typed, comment = _unquoted_value(text, key)
        # A long value may go on in the next line.
        if typed not in ("null", "~") and not (values.get(key) or "").startswith(typed):
            raise SettingsError(
                f"{path}: YAML would drop a part of the {key}, such as a # and all after it. "
                f"Put the {key} in single quotes"
            )
        if typed and comment:
            say(f"{path}: the # after the {key} starts a comment. If it should not, use quotes")
    return settings


def _unquoted_value(text: str, key: str) -> tuple[str, bool]:
    """What was typed after `key:`, unless it is quoted, and whether a comment follows.

    Only a `#` with a space on both sides is surely meant as a comment.
    """
    line = re.search(rf"(?m)^([^\S\n]*){key}\s*:(?:\s*\n\1[^\S\n])?(.*)$", text)
    if not line or line[2].strip().startswith(("'", '"', "|", ">")):
        return "", False
    typed, *comment = re.split(r"\s#(?=\s|$)", line[2], maxsplit=1)
    return typed.strip(), bool(comment)


def save_mqtt(settings: MqttSettings, path: Path) -> None:
    values = settings.model_dump(exclude_none=True)
    if settings.password is not None:
        values["password"] = settings.password.get_secret_value()
    write_atomically(path, yaml.safe_dump(values, sort_keys=False).encode(), mode=0o600)
