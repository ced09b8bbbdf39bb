"""What each recogniser should show in Home Assistant now."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nirscene.live.events import Reading
from nirscene.mqtt.topics import MAIN_CAMERA, Camera
from nirscene.pipeline.states import CAMERA_FAULT, NOT_CLASSES
from nirscene.service.outlook import LiveModel, Outlook
from nirscene.service.reasons import UNCONFIRMED, reason_for
from nirscene.store.journal_pictures import to_jpeg


@dataclass(frozen=True)
class Sensor:
    """One recogniser as Home Assistant sees it. `options` are all the states that it can have."""

    name: str
    options: tuple[str, ...]
    state: str
    attributes: dict[str, Any]  # ready for JSON, with `confidence`
    has_image: bool = False
    picture: bytes | None = None  # of the last change; None until there has been one
    camera: Camera = MAIN_CAMERA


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
        self._settled = self._settled or (
            self.have_seen and all(s.attributes["reason"] != UNCONFIRMED for s in self.read())
        )
        return self._settled

    def read(self) -> list[Sensor]:
        models = self._outlook().models
        self._pictured = {name: kept for name, kept in self._pictured.items() if name in models}
        return [self._sensor(live) for live in models.values()]

    def _sensor(self, live: LiveModel) -> Sensor:
        name, state, reading = live.name, live.state, live.reading
        result = reading.results.get(name) if reading else None
        attributes: dict[str, Any] = {
            "confidence": round(result.scores.get(state, 0.0), 2) if result else 0.0,
            "reason": reason_for(state, name, reading) if reading else None,
        }
        if state == CAMERA_FAULT:
            attributes["reason"] = live.fault
        if self._dated and reading:
            attributes["time"] = reading.time.isoformat(timespec="seconds")
        picture = self._picture(name, state, reading) if self._send_pictures else None
        camera = Camera(live.camera_key, live.camera.settings.name if live.camera else None)
        options = (*live.model.classes, *NOT_CLASSES)
        return Sensor(name, options, state, attributes, self._send_pictures, picture, camera)

    def _picture(self, name: str, state: str, reading: Reading | None) -> bytes | None:
        pictured_state, picture = self._pictured.get(name, (None, None))
        if state == CAMERA_FAULT:
            self._pictured[name] = state, picture
        elif state != pictured_state and reading and reading.states.get(name) == state:
            rgb, nir = reading.pair.rgb, reading.pair.nir
            picture = to_jpeg(rgb if nir is None or rgb.any() else nir)  # at night, only NIR
            self._pictured[name] = state, picture
        return picture
