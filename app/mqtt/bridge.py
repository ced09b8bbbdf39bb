"""Keep a broker's retained messages equal to the recognisers' states.

Nothing is queued during an outage: each connection starts by sending everything as it is now.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any, Literal, Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from nirscene.live.loop import LiveLoop
from nirscene.mqtt.messages import BIRTH, OFFLINE, ONLINE, Topics
from nirscene.mqtt.settings import MqttSettings, load_mqtt, save_mqtt
from nirscene.pipeline.errors import SettingsError

KEEPALIVE_S = 30
LONGEST_RETRY_S = 30


@dataclass(frozen=True)
class MqttStatus:
    state: Literal["off", "connecting", "connected", "failed"] = "off"
    message: str = ""


class Bridge:
    """Follows the settings in `path`, if there are any."""

    def __init__(
        self, loop: LiveLoop, path: Path, changed: Callable[[], None], say: Callable[[str], None]
    ) -> None:
        self.settings: MqttSettings | None = None
        self.status = MqttStatus()
        self._loop, self._path, self._changed, self._say = loop, path, changed, say
        self._connection: _Connection | None = None
        self._configuring = Lock()

    def __enter__(self) -> Self:
        try:
            self._connect(load_mqtt(self._path) if self._path.exists() else None)
        except SettingsError as error:
            self._report(MqttStatus("failed", str(error)))
        return self

    def __exit__(self, *_: object) -> None:
        if self._connection:
            self._connection.close(withdraw=False)

    def configure(self, settings: MqttSettings | None) -> None:
        """Save and use `settings`. None turns MQTT off and takes the entities away."""
        with self._configuring:
            if settings:
                settings = settings.with_password_of(self.settings)
                save_mqtt(settings, self._path)
            else:
                self._path.unlink(missing_ok=True)
            if old := self._connection:
                old.close(withdraw=not settings or Topics(settings).ours != old.topics.ours)
            self._connect(settings)

    def publish(self) -> None:
        """Send what has changed. Never waits for the network."""
        if connection := self._connection:
            connection.publish()

    def _connect(self, settings: MqttSettings | None) -> None:
        self._report(MqttStatus("connecting" if settings else "off"))
        self.settings = settings
        self._connection = _Connection(self._loop, settings, self._report) if settings else None

    def _report(self, status: MqttStatus) -> None:
        if status != self.status:
            self.status = status
            if status.message:
                self._say(f"MQTT: {status.message}")
            self._changed()


class _Connection:
    def __init__(
        self, loop: LiveLoop, settings: MqttSettings, report: Callable[[MqttStatus], None]
    ) -> None:
        self.topics = Topics(settings)
        self._loop, self._report = loop, report
        self._sent: dict[str, str] = {}
        self._sending = Lock()
        self._closing = self._refused = False
        port = settings.port or (8883 if settings.tls else 1883)
        self._where = f"{settings.host}:{port}"
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        if settings.username:
            password = settings.password.get_secret_value() if settings.password else None
            client.username_pw_set(settings.username, password)
        if settings.tls:
            client.tls_set_context(settings.tls_context())
        client.will_set(self.topics.availability, OFFLINE, qos=1, retain=True)
        client.reconnect_delay_set(1, LONGEST_RETRY_S)
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_message, client.on_disconnect = self._on_message, self._on_disconnect
        client.connect_async(settings.host, port, KEEPALIVE_S)
        client.loop_start()

    def publish(self, *, everything: bool = False) -> None:
        with self._sending:
            if self._closing or not self._client.is_connected():
                return
            wanted = self.topics.messages(self._loop)
            for topic, payload in (dict.fromkeys(self._sent, "") | wanted).items():
                if everything or payload != self._sent.get(topic):
                    self._client.publish(topic, payload, retain=True)
            self._sent = wanted

    def close(self, *, withdraw: bool) -> None:
        with self._sending:
            self._closing = True
        last = dict.fromkeys(self._sent, "") if withdraw else {self.topics.availability: OFFLINE}
        for topic, payload in last.items():
            with suppress(RuntimeError):  # not connected
                self._client.publish(topic, payload, retain=True).wait_for_publish(1)
        self._client.disconnect()
        self._client.loop_stop()

    def _on_connect(self, client: Client, _: Any, __: Any, reason: Any, ___: Any) -> None:
        self._refused = reason.is_failure
        if self._refused:
            self._fail(f"{self._where} refused the connection ({reason}); check user and password")
            return
        self.publish(everything=True)
        client.subscribe([(topic, 0) for topic in (BIRTH, *self.topics.ours)])
        self._report(MqttStatus("connected", f"Connected to {self._where}"))

    def _on_connect_fail(self, *_: Any) -> None:
        # paho passes no cause, but calls this while it handles the exception.
        self._fail(f"Cannot reach {self._where} ({sys.exception()})")

    def _on_disconnect(self, *_: Any) -> None:
        if not self._refused:
            self._fail(f"{self._where} closed the connection; is it running, and is TLS set right?")

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        online = message.payload == ONLINE.encode()
        if message.topic == BIRTH:
            if online:
                self.publish(everything=True)
        elif message.topic == self.topics.availability:
            if not online:  # after a power cut, the old connection's will comes late
                self.publish(everything=True)
        elif message.retain:  # left by a recogniser that was removed while we were away?
            with self._sending:
                if message.topic not in self._sent:
                    client.publish(message.topic, "", retain=True)

    def _fail(self, message: str) -> None:
        if not self._closing:
            self._report(MqttStatus("failed", message))
