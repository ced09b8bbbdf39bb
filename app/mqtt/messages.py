"""The retained messages that describe the recognisers now. docs/home-assistant.md lists them."""

import hashlib
import json
import re
import unicodedata
from importlib.metadata import version

from nirscene.live.loop import LiveLoop
from nirscene.live.steady import CAMERA_FAULT, TOO_DARK, UNKNOWN
from nirscene.mqtt.settings import Broker

ONLINE, OFFLINE = "online", "offline"
BIRTH = "homeassistant/status"  # whatever the discovery prefix


def topic_level(name: str) -> str:
    """`name` in the characters that a discovery topic allows. A hash stands for any it loses."""
    spaced = name.casefold().replace(" ", "_")
    level = re.sub(r"[^a-z0-9_-]", "", unicodedata.normalize("NFKD", spaced))
    if level == spaced:
        return level
    return f"{level}-{hashlib.sha256(ascii(spaced).encode()).hexdigest()[:6]}".lstrip("-")


class Topics:
    def __init__(self, broker: Broker) -> None:
        device = topic_level(broker.device)
        self._base, self._node = f"{broker.topic_prefix}/{device}", f"nirscene_{device}"
        self._discovery = f"{broker.discovery_prefix}/sensor/{self._node}"
        self.availability = f"{self._base}/availability"
        self.ours = [f"{self._discovery}/+/config", self.availability]
        self.ours += [f"{self._base}/+/{leaf}" for leaf in ("state", "confidence")]
        release = version("nirscene")
        self._shared = {
            "device_class": "enum",
            "icon": "mdi:camera-iris",
            "availability_topic": self.availability,
            "json_attributes_template": "{{ {'confidence': value | float(0)} | tojson }}",
            "origin": {"name": "nirscene", "sw_version": release},
            "device": {
                "identifiers": [self._node],
                "name": broker.device,
                "model": "nirscene",
                "sw_version": release,
            },
        }

    def messages(self, loop: LiveLoop) -> dict[str, str]:
        """Payloads by topic, in the order to send them: an entity's options before its state."""
        messages, states, reading = {}, loop.states, loop.latest
        for name, model in loop.models.items():
            level, state = topic_level(name), states.get(name, UNKNOWN)
            if reading and state in model.classes:  # a new class waits for its own confidence
                state = reading.states.get(name, UNKNOWN)
            base = f"{self._base}/{level}"
            entity = {
                "name": name,
                "unique_id": f"{self._node}_{level}",
                "options": [*model.classes, UNKNOWN, TOO_DARK, CAMERA_FAULT],
                "state_topic": f"{base}/state",
                "json_attributes_topic": f"{base}/confidence",
            }
            result = reading.results.get(name) if reading else None
            messages[f"{self._discovery}/{level}/config"] = json.dumps(entity | self._shared)
            messages[f"{base}/confidence"] = f"{result.scores.get(state, 0) if result else 0:.2f}"
            messages[f"{base}/state"] = state
        return messages | {self.availability: ONLINE}
