"""The MQTT settings and status, where the page and the connector both find them.

The page changes the settings and shows the status. The connector in `nirscene.mqtt` follows the
settings and reports the status.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Literal, Protocol

from nirscene.pipeline.errors import SettingsError
from nirscene.store.errors import ConflictError
from nirscene.store.installation import (
    INSTALLATION,
    Installation,
    load_installation,
    save_installation,
)
from nirscene.store.mqtt_settings import MQTT_SETTINGS, MqttSettings, load_mqtt, save_mqtt

MqttState = Literal["off", "connecting", "connected", "failed", "blocked", "uncleared"]


@dataclass(frozen=True)
class MqttStatus:
    """`blocked`: the broker drops our messages. `uncleared`: off, but the sensors remain."""

    state: MqttState = "off"
    message: str = ""
    name_taken: bool = False  # another installation has the device name, so ours has a suffix


class Connector(Protocol):
    """What the link needs of `nirscene.mqtt`, which this layer may not import."""

    def disconnect(self, successor: MqttSettings | None, *, withdraw: bool | None = None) -> None:
        """End the connection. By default the sensors are removed if `successor` has others."""

    def connect(self, *, take_over: bool = False) -> None:
        """Start a connection with the link's settings, if it has any."""


class MqttLink:
    """Keeps `mqtt.yaml` and the installation's identity. Safe from any thread."""

    def __init__(self, data: Path, changed: Callable[[], None], say: Callable[[str], None]) -> None:
        self.settings: MqttSettings | None = None
        self.status = MqttStatus()
        self.connector: Connector | None = None  # set by the connector while it runs
        self._path, self._installation_path = data / MQTT_SETTINGS, data / INSTALLATION
        self._installation: Installation | None = None
        self._changed, self._say = changed, say
        self._configuring = Lock()
        self._load()

    @property
    def installation(self) -> Installation:
        """Made when first needed, so that cards cloned before then each get their own."""
        if self._installation is None:
            self._installation = load_installation(self._installation_path, announced=False)
        return self._installation

    def update_installation(self, **changes: object) -> None:
        changed = self.installation.model_copy(update=changes)
        if changed != self._installation:
            self._installation = changed
            save_installation(changed, self._installation_path)

    def configure(self, settings: MqttSettings | None) -> None:
        """Save and use `settings`. None turns MQTT off and takes the sensors away."""
        with self._configuring:
            if settings:
                settings = settings.with_password_of(self.settings)
                self.update_installation()  # before mqtt.yaml, or it would pass for an old one
                save_mqtt(settings, self._path)
            else:
                self._path.unlink(missing_ok=True)
            if self.connector:
                self.connector.disconnect(settings)
            self.settings = settings
            if self.connector:
                self.connector.connect()

    def take_over(self) -> None:
        """Use the device name although another installation, which this one replaces, had it."""
        with self._configuring:
            if not (self.connector and self.status.name_taken):
                raise ConflictError("No other installation is known to have this device name")
            self.connector.disconnect(self.settings, withdraw=True)
            self.update_installation(taken_name=None)
            self.connector.connect(take_over=True)

    def reload(self) -> None:
        """Read the files again, after a restore has replaced them."""
        with self._configuring:
            if self.connector:
                self.connector.disconnect(None, withdraw=False)
            self._load()
            if self.connector:
                self.connector.connect()

    def report(self, status: MqttStatus) -> None:
        if status != self.status:
            self.status = status
            if status.message:
                self._say(f"MQTT: {status.message}")
            self._changed()

    def _load(self) -> None:
        self.settings, self._installation, self.status = None, None, MqttStatus()
        if self._path.exists():
            # Settings without an identity may be from release 0.1.0, whose topics must stay ours.
            self._installation = load_installation(self._installation_path, announced=True)
            try:
                self.settings = load_mqtt(self._path, self._say)
            except SettingsError as error:
                self.report(MqttStatus("failed", str(error)))
