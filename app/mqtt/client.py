"""A connection to the broker that keeps trying, and tells what happens as a stream of events."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode

from nirscene.store.mqtt_settings import MqttSettings

KEEPALIVE_S = 30
LONGEST_RETRY_S = 30
_CLOSING_S = 2.0
_UNUSED_TOPIC = "nirscene/unused"


class Connected:
    """The broker has accepted the login."""


class CaughtUp:
    """The broker has answered all that was sent before `catch_up`."""


@dataclass(frozen=True)
class Lost:
    """The connection has ended, or could not be made. The client keeps trying."""

    why: str


@dataclass(frozen=True)
class Received:
    """A message has come from the broker."""

    topic: str
    payload: bytes
    retained: bool  # held from before the subscription, not just published


ClientEvent = Connected | CaughtUp | Lost | Received | Exception  # an error has ended the client


class _Client(Client):
    """Tells `on_error` of an error that ends its network thread."""

    on_error: Callable[[Exception], None]

    def loop_forever(self, *arguments: Any, **options: Any) -> MQTTErrorCode:
        try:
            return super().loop_forever(*arguments, **options)
        except Exception as error:
            self.on_error(error)
            return MQTTErrorCode.MQTT_ERR_UNKNOWN


class BrokerClient:
    """`tell` is called on the network thread. `will` is sent if the connection dies."""

    def __init__(
        self,
        settings: MqttSettings,
        will: tuple[str, bytes] | None,
        tell: Callable[[ClientEvent], None],
    ) -> None:
        port = settings.port or (8883 if settings.tls else 1883)
        self.address = f"{settings.host}:{port}"
        self._tell, self._refused = tell, False
        self._client = client = _Client(CallbackAPIVersion.VERSION2)
        client.on_error = tell
        if settings.username:
            password = settings.password.get_secret_value() if settings.password else None
            client.username_pw_set(settings.username, password)
        if settings.tls:
            client.tls_set_context(settings.tls_context())
        if will:
            client.will_set(*will, qos=1, retain=True)
        client.reconnect_delay_set(1, LONGEST_RETRY_S)
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_message, client.on_disconnect = self._on_message, self._on_disconnect
        client.on_unsubscribe = lambda *_: tell(CaughtUp())
        client.connect_async(settings.host, port, KEEPALIVE_S)
        client.loop_start()

    def subscribe(self, filters: list[str]) -> None:
        self._client.subscribe([(topic, 0) for topic in filters])

    def publish(self, topic: str, payload: bytes) -> None:
        """Send a retained message. It is dropped if the connection is down."""
        self._client.publish(topic, payload, retain=True)

    def catch_up(self) -> None:
        """Ask for a `CaughtUp` event.

        MQTT marks no end of the retained messages, but a broker answers requests in order.
        """
        self._client.unsubscribe(_UNUSED_TOPIC)

    def close(self) -> None:
        """Disconnect once all that was published has been sent. The broker drops the will."""
        # A socket closed with messages still coming in is reset, and the broker then drops
        # whatever it had not yet read from us.
        if self._client.is_connected():
            caught_up = Event()
            self._client.on_unsubscribe = lambda *_: caught_up.set()
            self.catch_up()
            caught_up.wait(_CLOSING_S)
        self._client.disconnect()
        self._client.loop_stop()

    def _on_connect(self, _: Client, __: Any, ___: Any, reason: Any, ____: Any) -> None:
        self._refused = reason.is_failure
        refusal = f"{self.address} refused the connection ({reason}); check user and password"
        self._tell(Lost(refusal) if self._refused else Connected())

    def _on_connect_fail(self, *_: Any) -> None:
        # paho passes no cause, but calls this while it handles the exception.
        self._tell(Lost(f"Cannot reach {self.address} ({sys.exception()})"))

    def _on_disconnect(self, *_: Any) -> None:
        if not self._refused:
            why = f"{self.address} closed the connection; is it running, and is TLS set right?"
            self._tell(Lost(why))

    def _on_message(self, _: Client, __: Any, message: MQTTMessage) -> None:
        self._tell(Received(message.topic, bytes(message.payload), message.retain))
