"""What other threads may know of a camera."""

from dataclasses import dataclass, field

from nirscene.device.settings import RigSettings
from nirscene.live.events import Health, Notice, Reading
from nirscene.pipeline.model import Model


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One camera at one moment. It never changes, so its parts agree with each other."""

    settings: RigSettings
    has_nir: bool
    health: Health
    moves: int = 0  # of the filter, so far
    notices: tuple[Notice, ...] = ()
    reading: Reading | None = None  # the latest
    models: dict[str, Model] = field(default_factory=dict)  # by name
    states: dict[str, str] = field(default_factory=dict)  # named as in `region_states`

    @property
    def name(self) -> str:
        return self.settings.shown_name
