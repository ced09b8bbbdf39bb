"""Whether a recogniser of two classes is also a binary sensor in Home Assistant."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from nirscene.pipeline.atomic import write_atomically

DeviceClass = Literal[
    "door", "garage_door", "window", "occupancy", "presence", "problem", "running"
]
_FILE = "binary-sensor.json"  # in the recogniser's folder


class BinarySensor(BaseModel, frozen=True):
    """The kind of sensor, and the class for which it is on."""

    device_class: DeviceClass
    on: str
    earlier_names: tuple[str, ...] = ()  # of that class, newest first: a model keeps the old one

    def on_among(self, classes: Sequence[str]) -> str | None:
        """Which of a model's classes turns it on; None if that model cannot drive it."""
        known = (name for name in (self.on, *self.earlier_names) if name in classes)
        return next(known, None) if len(classes) == 2 else None

    def renamed(self, name: str) -> Self:
        """The same sensor, once its class is called `name`."""
        return self.model_copy(update={"on": name, "earlier_names": (self.on, *self.earlier_names)})


def read_binary_sensor(folder: Path) -> BinarySensor | None:
    with suppress(OSError, ValueError):
        return BinarySensor.model_validate_json((folder / _FILE).read_bytes())
    return None


def write_binary_sensor(folder: Path, sensor: BinarySensor | None) -> None:
    if sensor:
        write_atomically(folder / _FILE, sensor.model_dump_json().encode())
    else:
        (folder / _FILE).unlink(missing_ok=True)
