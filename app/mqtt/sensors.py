"""What each recogniser should show in Home Assistant now."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from nirscene.live.events import Reading
from nirscene.live.region_states import state_name
from nirscene.mqtt.topics import NO_STATE, Camera, Entity
from nirscene.pipeline.states import CAMERA_FAULT, NOT_CLASSES, UNUSUAL
from nirscene.service.cut_outs import cut_out
from nirscene.service.outlines import outline_in, outlined
from nirscene.service.outlook import LiveModel, Outlook
from nirscene.service.reasons import UNCONFIRMED, reason_for
from nirscene.store.binary_sensor import BinarySensor
from nirscene.store.journal_pictures import to_jpeg
from nirscene.store.names import topic_level


class Binary(NamedTuple):
    """A sensor's state once more, for the cards and automations of one kind of binary sensor."""

    device_class: str
    state: str  # ON, OFF or `NO_STATE`


@dataclass(frozen=True)
class Sensor:
    """A recogniser or region as Home Assistant sees it. `options` are all its possible states."""

    entity: Entity
    options: tuple[str, ...]
    state: str
    attributes: dict[str, Any]  # ready for JSON, with `confidence`
    has_image: bool = False
    picture: bytes | None = None  # of the last change; None until there has been one
    binary: Binary | None = None


@dataclass(frozen=True)
class Count:
    """How many of a recogniser's regions are in one class."""

    entity: Entity
    state: str  # a number, or `NO_STATE`


class Sensors:
    """Reads the service. `dated` adds the pair's time, for an answer that outlives the program."""

    def __init__(self, outlook: Callable[[], Outlook], *, send_pictures: bool, dated: bool) -> None:
        self._outlook, self._send_pictures, self._dated = outlook, send_pictures, dated
        self._pictured: dict[str, tuple[str, bytes | None]] = {}  # the state, and its picture
        self._settled = False

    @property
    def have_seen(self) -> bool:
        """Whether every camera has had a pair or a fault."""
        return all(each.reading or not each.health.ok for each in self._outlook().cameras.values())

    @property
    def have_settled(self) -> bool:
        """Whether every recogniser has, at some time, had an answer that enough pairs agree on."""
        if not self._settled and self.have_seen:
            sensors = (each for each in self.read() if isinstance(each, Sensor))
            self._settled = all(each.attributes["reason"] != UNCONFIRMED for each in sensors)
        return self._settled

    def read(self) -> list[Sensor | Count]:
        models = self._outlook().models.values()
        names = {name for live in models for name in live.states}
        self._pictured = {name: kept for name, kept in self._pictured.items() if name in names}
        return [each for live in models for each in self._of_model(live)]

    def _of_model(self, live: LiveModel) -> Iterator[Sensor | Count]:
        camera = Camera(live.camera_key, live.camera.settings.name if live.camera else None)
        level, regions = topic_level(live.name), live.model.settings.regions
        if not regions:
            yield self._sensor(Entity(live.name, level, camera), live, live.name, live.state)
            return
        states, counts = live.states, live.counts
        for region, own in _levels(regions).items():
            entity = Entity(f"{live.name} {region}", f"{level}/regions/{own}", camera)
            name = state_name(live.name, region)
            yield self._sensor(entity, live, name, states[name])
        for label, own in _levels(live.model.classes).items():
            entity = Entity(f"{live.name} {label} count", f"{level}/counts/{own}", camera)
            yield Count(entity, str(counts[label]) if counts else NO_STATE)

    def _sensor(self, entity: Entity, live: LiveModel, name: str, state: str) -> Sensor:
        """`name` is that of the state: the recogniser's, or `RECOGNISER/REGION`."""
        reading = live.reading
        result = reading.result_of(name) if reading else None
        attributes: dict[str, Any] = {
            "confidence": round(result.scores.get(state, 0.0), 2) if result else 0.0,
            "reason": reason_for(state, name, reading) if reading else None,
        }
        if state == CAMERA_FAULT:
            attributes["reason"] = live.fault
        if self._dated and reading:
            attributes["time"] = reading.time.isoformat(timespec="seconds")
        picture = self._picture(name, state, reading) if self._send_pictures else None
        options, binary = (*live.model.classes, *NOT_CLASSES), _binary(live, state)
        return Sensor(entity, options, state, attributes, self._send_pictures, picture, binary)

    def _picture(self, name: str, state: str, reading: Reading | None) -> bytes | None:
        pictured_state, picture = self._pictured.get(name, (None, None))
        if state == CAMERA_FAULT:
            self._pictured[name] = state, picture
        elif state != pictured_state and reading and reading.states.get(name) == state:
            pair, result = reading.pair.pixels, reading.result_of(name)
            if result and result.box:
                pair = cut_out(reading.pair, result.box, result.pose)
            lit = pair.rgb if pair.nir is None or pair.rgb.any() else pair.nir
            picture = to_jpeg(outlined(lit, outline_in(reading, name)))
            self._pictured[name] = state, picture
        return picture


def _binary(live: LiveModel, state: str) -> Binary | None:
    chosen, classes = live.binary_sensor, live.model.classes
    if live.model.settings.head == "unusual":
        chosen = chosen or BinarySensor(device_class="problem", on=UNUSUAL)
    if chosen is None or (on := chosen.on_among(classes)) is None:
        return None
    known = "ON" if state == on else "OFF"
    return Binary(chosen.device_class, known if state in classes else NO_STATE)


def _levels(names: Iterable[str]) -> dict[str, str]:
    """A topic level for each name. "a b" and "a_b" would otherwise share one."""
    levels: dict[str, str] = {}
    for name in names:
        level = topic_level(name)
        while level in levels.values():
            level += "_"
        levels[name] = level
    return levels
