"""Work out which messages bring the broker up to date, in an order that Home Assistant accepts.

It logs an error if a sensor's state is not among its options even for a moment, and it acts on a
discovery message a little after later messages. So a state that both lists hold goes before new
options, and whatever depends on a discovery message waits for `SETTLE_S`.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from nirscene.mqtt.sensors import Count, Sensor
from nirscene.mqtt.topics import ONLINE, Topics
from nirscene.pipeline.states import UNKNOWN

SETTLE_S = 1.0
REPEAT_S = 10.0  # a state is sent once more, in case Home Assistant was too busy to settle

Message = tuple[str, bytes]  # a topic and its retained payload; an empty one clears the topic


@dataclass(frozen=True)
class _NewOptions:
    sent_s: float
    shared: frozenset[str]  # the states that were options before as well


class Mirror:
    """What the broker holds of one device. It does no I/O."""

    def __init__(self, topics: Topics) -> None:
        self._topics = topics
        self._held: dict[str, bytes] = {}
        self._to_repeat: set[str] = set()
        # By config topic. Home Assistant still has these after a broker that lost its messages.
        self._options: dict[str, frozenset[str]] = {}
        self._new_options: dict[str, _NewOptions] = {}
        self._cleared_config_s = -SETTLE_S
        self.waiting = False  # the last plan left something for later

    def start_from(self, retained: dict[str, bytes]) -> None:
        self._held = dict(retained)
        for topic, payload in retained.items():
            if topic.endswith("/config"):
                with suppress(ValueError, TypeError, KeyError):
                    self._options[topic] = frozenset(json.loads(payload)["options"])
        self.repeat_all()

    def repeat_all(self) -> None:
        """Send everything again but the pictures, which Home Assistant would take for new ones."""
        self._to_repeat = {topic for topic in self._held if not topic.endswith("/picture")}

    def plan(self, sensors: Sequence[Sensor | Count] | None, now_s: float) -> list[Message]:
        """The messages to send now, which then count as held. None removes the whole device."""
        self.waiting = False
        planned: list[Message] = []
        wanted: set[str] = set()
        for sensor in sensors or ():
            own = (
                self._count(sensor) if isinstance(sensor, Count) else self._describe(sensor, now_s)
            )
            for topic, payload in own:
                wanted.add(topic)
                if payload is not None:
                    planned += self._if_new(topic, payload)
        if sensors is not None:
            wanted.add(self._topics.availability)
            planned += self._if_new(self._topics.availability, ONLINE)
        return planned + self._clear(self._held.keys() - wanted, now_s)

    def _count(self, count: Count) -> Iterator[tuple[str, bytes | None]]:
        topics, level = self._topics, count.entity.level
        yield topics.config("sensor", level), topics.count_config(count.entity)
        yield topics.leaf(level, "state"), count.state.encode()

    def _describe(self, sensor: Sensor, now_s: float) -> Iterator[tuple[str, bytes | None]]:
        """The sensor's topics and payloads, in order. None leaves a topic as it is for now.

        The state comes last, since automations act on it.
        """
        topics, entity, level = self._topics, sensor.entity, sensor.entity.level
        config, state = topics.config("sensor", level), topics.leaf(level, "state")
        options = frozenset(sensor.options)
        if (before := self._options.get(config, options)) != options:
            if unsettled := self._unsettled(config, now_s):
                before &= unsettled.shared
            self._new_options[config] = _NewOptions(now_s, before & options)
            shown = self._held.get(state, b"").decode(errors="replace")
            if shown not in options:
                yield state, (sensor.state if sensor.state in before else UNKNOWN).encode()
        self._options[config] = options
        yield config, topics.sensor_config(entity, sensor.options)
        if sensor.has_image:
            yield topics.config("image", level), topics.image_config(entity)
            yield topics.leaf(level, "picture"), sensor.picture
        if binary := sensor.binary:
            config_text = topics.binary_config(entity, binary.device_class)
            yield topics.config("binary_sensor", level), config_text
            yield topics.leaf(level, "binary"), binary.state.encode()

        unsettled = self._unsettled(config, now_s)
        must_wait = unsettled is not None and sensor.state not in unsettled.shared
        self.waiting |= must_wait
        if config in self._new_options and now_s - self._new_options[config].sent_s >= REPEAT_S:
            del self._new_options[config]
            self._to_repeat.add(state)
        for leaf, text in (
            ("confidence", f"{sensor.attributes['confidence']:.2f}"),
            ("attributes", json.dumps(sensor.attributes)),
            ("state", sensor.state),
        ):
            yield topics.leaf(level, leaf), None if must_wait else text.encode()

    @property
    def has_plans(self) -> bool:
        """Whether `plan` may have more to send later, though no sensor changes."""
        return self.waiting or bool(self._new_options)

    def _unsettled(self, config: str, now_s: float) -> _NewOptions | None:
        new = self._new_options.get(config)
        return new if new and now_s - new.sent_s < SETTLE_S else None

    def _if_new(self, topic: str, payload: bytes) -> list[Message]:
        if self._held.get(topic) == payload and topic not in self._to_repeat:
            return []
        self._held[topic] = payload
        self._to_repeat.discard(topic)
        return [(topic, payload)]

    def _clear(self, unwanted: set[str], now_s: float) -> list[Message]:
        """Clear topics, discovery first, so that no entity is left to read an empty state."""
        due = {topic for topic in unwanted if topic.endswith("/config")}
        if due:
            self._cleared_config_s = now_s
        elif now_s - self._cleared_config_s >= SETTLE_S:
            due = unwanted
        self.waiting |= due != unwanted
        for topic in due:
            del self._held[topic]
            self._options.pop(topic, None)
            self._new_options.pop(topic, None)
        return [(topic, b"") for topic in sorted(due)]
