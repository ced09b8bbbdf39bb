"""An installation's topics, and the discovery messages that announce them to Home Assistant."""

import json
from importlib.metadata import version
from typing import Any, NamedTuple

from nirscene.store.mqtt_settings import Broker
from nirscene.store.names import topic_level

ONLINE, OFFLINE = b"online", b"offline"
BIRTH = "homeassistant/status"  # whatever the discovery prefix
_LEAVES = ("state", "confidence", "attributes", "picture")


class Camera(NamedTuple):
    """The camera whose device an entity belongs to."""

    key: str
    name: str | None


MAIN_CAMERA = Camera("", None)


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
            *(self.config(platform, "+") for platform in ("sensor", "image")),
            *(self.leaf("+", leaf) for leaf in _LEAVES),
        ]
        self._device, self._release = device, version("nirscene")

    def config(self, platform: str, level: str) -> str:
        """`level` stands for a recogniser, here and in `leaf`."""
        return f"{self._discovery}/{platform}/{self._node}/{level}/config"

    def leaf(self, level: str, leaf: str) -> str:
        return f"{self._base}/{level}/{leaf}"

    def sensor_config(
        self, name: str, options: tuple[str, ...], camera: Camera = MAIN_CAMERA
    ) -> bytes:
        level = topic_level(name)
        return self._entity(
            camera,
            name=name,
            unique_id=f"{self._node}_{level}",
            device_class="enum",
            icon="mdi:camera-iris",
            options=options,
            state_topic=self.leaf(level, "state"),
            json_attributes_topic=self.leaf(level, "attributes"),
            # Without one, Home Assistant would go on using the template of release 0.1.0.
            json_attributes_template="{{ value }}",
        )

    def image_config(self, name: str, camera: Camera) -> bytes:
        level = topic_level(name)
        return self._entity(
            camera,
            name=f"{name} picture",
            unique_id=f"{self._node}_{level}_picture",
            image_topic=self.leaf(level, "picture"),
            content_type="image/jpeg",
        )

    def _entity(self, camera: Camera, **keys: Any) -> bytes:
        """Each camera is a device in Home Assistant. The main one has the installation's id."""
        device = {
            "identifiers": [f"{self._node}/{camera.key}" if camera.key else self._node],
            "name": camera.name or camera.key or self._device,
            "model": "nirscene",
            "sw_version": self._release,
        }
        origin = {"name": "nirscene", "sw_version": self._release}
        shared = {"availability_topic": self.availability, "origin": origin, "device": device}
        return json.dumps(keys | shared).encode()
