"""What the page and MQTT are shown of the cameras and the models on them."""

from collections.abc import Mapping
from dataclasses import dataclass

from nirscene.live.events import Reading
from nirscene.live.snapshot import Snapshot
from nirscene.pipeline.model import Model
from nirscene.pipeline.states import CAMERA_FAULT
from nirscene.store.recogniser import Recogniser

NO_CAMERA = "Its camera is not running"


@dataclass(frozen=True, eq=False)
class LiveModel:
    """A model, with the camera that it belongs to as that was at one moment."""

    name: str
    model: Model
    camera_key: str
    camera: Snapshot | None  # None if it is not running

    @property
    def state(self) -> str:
        return self.camera.states[self.name] if self.camera else CAMERA_FAULT

    @property
    def reading(self) -> Reading | None:
        return self.camera.reading if self.camera else None

    @property
    def fault(self) -> str:
        """Why its state is `camera fault`, if it is."""
        return self.camera.health.message if self.camera else NO_CAMERA


@dataclass(frozen=True, eq=False)
class Outlook:
    """Every camera and every model at one moment."""

    cameras: dict[str, Snapshot]  # by key; the first answers whoever names no camera
    models: dict[str, LiveModel]  # by name


def outlook_of(cameras: dict[str, Snapshot], recognisers: Mapping[str, Recogniser]) -> Outlook:
    models = {
        name: LiveModel(name, model, recogniser.camera, None)
        for name, recogniser in recognisers.items()
        if (model := recogniser.shelf.model) and recogniser.camera not in cameras
    }
    for key, camera in cameras.items():
        models |= {name: LiveModel(name, each, key, camera) for name, each in camera.models.items()}
    return Outlook(cameras, models)
