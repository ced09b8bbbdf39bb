"""What every source delivers: a finished pair to recognise, or a glance to watch for change."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from nirscene.device.errors import RigError
from nirscene.device.frames import Band
from nirscene.pipeline.arrays import Bytes, Floats
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.registration import Alignment


@dataclass(frozen=True, eq=False)
class CapturedPair:
    """Upright, gamma-encoded pictures. A band without light is all zeros, not amplified noise."""

    rgb: Bytes  # (H, W, 3), R G B
    nir: Bytes | None = None  # (H, W), not warped onto `rgb`; None from a colour-only camera
    dark_bands: tuple[Band, ...] = ()
    alignment: Alignment | Literal[False] = False  # for a model's `register`; False: nothing to fit
    fault: RigError | None = None  # the pictures show that the rig is at fault
    metadata: dict[str, Any] = field(default_factory=dict)  # about the exposure; ready for JSON
    time: datetime = field(default_factory=lambda: datetime.now(UTC))
    timings_ms: dict[str, float] = field(default_factory=dict)  # by stage of making the pair

    @property
    def pixels(self) -> Pair:
        return Pair(self.rgb, self.nir)

    @property
    def matrix(self) -> Floats | None:
        """(2, 3) from visible pixels (x, y) to NIR pixels, or None if there is no fit."""
        return self.alignment.matrix if self.alignment else None

    @property
    def too_dark(self) -> bool:
        """Whether no band has light."""
        return Band.VISIBLE in self.dark_bands and (self.nir is None or Band.NIR in self.dark_bands)

    @property
    def notes(self) -> dict[str, Any]:
        """What is saved beside the pictures; ready for JSON."""
        return {"time": self.time.isoformat(), "dark_bands": self.dark_bands} | self.metadata

    def require_light(self) -> None:
        """Call before keeping the pair as an example."""
        if self.too_dark:
            raise InputError("It is too dark to see anything; nothing was saved")


@dataclass(frozen=True, eq=False)
class Glance:
    """One upright picture of one band, which cost no move of a filter."""

    picture: Bytes  # (H, W, 3), gamma-encoded
    band: Band = Band.VISIBLE
    exposure: float = 1.0  # proportional to time × gain, where the camera tells them
    matrix: Floats | None = None  # (2, 3) from visible pixels (x, y) to this picture's
