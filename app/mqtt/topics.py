"""An installation's topics, and the discovery messages that announce them to Home Assistant."""

import json
from importlib.metadata import version
from typing import Any, NamedTuple

from nirscene.store.mqtt_settings import Broker
from nirscene.store.names import topic_level

ONLINE, OFFLINE = b"online", b"offline"
NO_STATE = "None"  # Home Assistant shows it as unknown
BIRTH = "homeassistant/status"  # whatever the discovery prefix
_LEAVES = ("state", "confidence", "attributes", "picture", "binary")
_PLATFORMS = ("sensor", "image", "binary_sensor")


class Camera(NamedTuple):
    """The camera whose device an entity belongs to."""

    key: str
    name: str | None


MAIN_CAMERA = Camera("", None)


class Entity(NamedTuple):
    """A recogniser, one of its regions or one of its counts."""

    name: str  # as Home Assistant shows it
    level: str  # its part of a topic: NAME, NAME/regions/REGION or NAME/counts/CLASS
    camera: Camera = MAIN_CAMERA


class Topics:
    """`device` is the name to publish under, which may differ from `broker.device`."""

    def __init__(self, broker: Broker, device: str) -> None:
        level = topic_level(device)
        self._base, self._node = f"{broker.topic_prefix}/{level}", f"nirscene_{level}"
        self._discovery = broker.discovery_prefix
        self.availability = f"{self._base}/availability"
        # Two installations clash if they share either prefix, so each tree is claimed.
        self.claims = (f"{self._base}/owner", f"{self._discovery}/sensor/{self._node}/owner")
        self.filters = [
            self.availability,
            *(f"{self._discovery}/{platform}/{self._node}/+/config" for platform in _PLATFORMS),
            *(self.leaf(level, leaf) for level in ("+", "+/regions/+") for leaf in _LEAVES),
            self.leaf("+/counts/+", "state"),
        ]
        self._device, self._release = device, version("nirscene")

    def config(self, platform: str, level: str) -> str:
        """`level` is an `Entity.level`, here and in `leaf`."""
        return f"{self._discovery}/{platform}/{self._node}/{topic_level(level)}/config"

    def leaf(self, level: str, leaf: str) -> str:
        return f"{self._base}/{level}/{leaf}"

    def sensor_config(self, entity: Entity, options: tuple[str, ...]) -> bytes:
        return self._entity(
            entity,
            device_class="enum",
            icon="mdi:camera-iris",
            options=options,
            state_topic=self.leaf(entity.level, "state"),
            json_attributes_topic=self.leaf(entity.level, "attributes"),
            # Without one, Home Assistant would go on using the template of release 0.1.0.
            json_attributes_template="{{ value }}",
        )

    def image_config(self, entity: Entity) -> bytes:
        topic = self.leaf(entity.level, "picture")
        return self._entity(entity, "picture", image_topic=topic, content_type="image/jpeg")

    def binary_config(self, entity: Entity, device_class: str) -> bytes:
        topic = self.leaf(entity.level, "binary")
        return self._entity(entity, device_class=device_class, state_topic=topic)

    def count_config(self, entity: Entity) -> bytes:
        topic = self.leaf(entity.level, "state")
        return self._entity(
            entity, icon="mdi:counter", state_class="measurement", state_topic=topic
        )

    def _entity(self, entity: Entity, suffix: str = "", **keys: Any) -> bytes:
        """Each camera is a device in Home Assistant. The main one has the installation's id."""
        camera, unique_id = entity.camera, f"{self._node}_{topic_level(entity.level)}"
        named = {
            "name": f"{entity.name} {suffix}" if suffix else entity.name,
            "unique_id": f"{unique_id}_{suffix}" if suffix else unique_id,
        }
        device = {
            "identifiers": [f"{self._node}/{camera.key}" if camera.key else self._node],
            "name": camera.name or camera.key or self._device,
            "model": "nirscene",
            "sw_version": self._release,
        }
        origin = {"name": "nirscene", "sw_version": self._release}
        shared = {"availability_topic": self.availability, "origin": origin, "device": device}
        return json.dumps(named | keys | shared).encode()
