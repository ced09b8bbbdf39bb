"""What the page and MQTT are shown of the cameras and the models on them."""

from collections.abc import Mapping
from dataclasses import dataclass

from nirscene.live.events import Reading
from nirscene.live.region_states import overall_state, state_names
from nirscene.live.snapshot import Snapshot
from nirscene.pipeline.model import Model
from nirscene.pipeline.states import CAMERA_FAULT
from nirscene.store.binary_sensor import BinarySensor
from nirscene.store.recogniser import Recogniser

NO_CAMERA = "Its camera is not running"


@dataclass(frozen=True, eq=False)
class LiveModel:
    """A model, with the camera that it belongs to as that was at one moment."""

    name: str
    model: Model
    camera_key: str
    camera: Snapshot | None  # None if it is not running
    binary_sensor: BinarySensor | None

    @property
    def states(self) -> dict[str, str]:
        """Its one confirmed state, or one for each region, named as in `region_states`."""
        names = state_names(self.name, self.model)
        return {name: self.camera.states[name] if self.camera else CAMERA_FAULT for name in names}

    @property
    def state(self) -> str:
        return overall_state(self.name, self.states)

    @property
    def counts(self) -> dict[str, int] | None:
        """How many regions are in each class. None while none is in any: "0 free" would mislead."""
        states = list(self.states.values()) if self.model.settings.regions else []
        counts = {name: states.count(name) for name in self.model.classes}
        return counts if any(counts.values()) else None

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
    def live(name: str, model: Model, key: str) -> LiveModel:
        stored = recognisers.get(name)
        return LiveModel(
            name, model, key, cameras.get(key), stored.binary_sensor if stored else None
        )

    models = {
        name: live(name, model, recogniser.camera)
        for name, recogniser in recognisers.items()
        if recogniser.camera not in cameras and (model := recogniser.live_model)
    }
    for key, camera in cameras.items():
        models |= {name: live(name, each, key) for name, each in camera.models.items()}
    return Outlook(cameras, models)
