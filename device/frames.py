"""One exposure of the sensor, and the light it measured."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from nirscene.pipeline.arrays import Bytes, Floats
from nirscene.pipeline.view import shrink

THUMBNAIL_SIZE = (40, 30)  # width, height
CLIPPED_LEVEL = 0.97
MID_GREY = 0.18  # the reflectance of an average view
DARK_LEVEL = 0.008  # of full scale: below it a frame is mostly noise


class Band(StrEnum):
    """A position of the filter. On an IR-cut module `NIR` passes visible light as well."""

    VISIBLE = "visible"
    NIR = "nir"

    @property
    def other(self) -> "Band":
        return Band.NIR if self is Band.VISIBLE else Band.VISIBLE


@dataclass(frozen=True)
class Controls:
    """What the camera is asked for."""

    exposure_us: int
    gain: float
    colour_gains: tuple[float, float]  # red, blue
    focus_dioptres: float


@dataclass(frozen=True, eq=False)
class Frame:
    """The camera's finished picture, and the linear raw mosaic that all measuring is done on."""

    rgb: Bytes  # (H, W, 3), R G B, gamma-encoded
    mosaic: NDArray[np.uint16]  # (h, w), black level included
    bayer_order: str  # such as "BGGR"
    bits: int
    metadata: dict[str, Any]  # libcamera's
    sensor_model: str  # such as "imx219"

    @property
    def exposure_s(self) -> float:
        """Exposure time × analogue gain: a level divided by it is comparable between frames."""
        return float(self.metadata["ExposureTime"] * self.metadata["AnalogueGain"] / 1e6)

    @property
    def began_s(self) -> float:
        return float(self.metadata["SensorTimestamp"] / 1e9 - self.metadata["ExposureTime"] / 1e6)

    @cached_property
    def samples(self) -> Floats:
        """(about 120, about 160, 3) linear R G B in 0..1 on a sparse grid, for metering."""
        red, green, _, blue = self._planes(max(1, self.mosaic.shape[1] // 320))
        return self._linear(np.dstack([red, green, blue]).astype(np.float32))

    @cached_property
    def thumbnail(self) -> Floats:
        """(30, 40, 3) linear R G B in 0..1, averaged enough to hide the noise."""
        return cast(Floats, cv2.resize(self.samples, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA))

    @property
    def dark(self) -> bool:
        return bool(self.thumbnail.mean() < DARK_LEVEL)

    @property
    def lux(self) -> float:
        """The light that falls on the view, at least.

        libcamera's estimate takes the view to be mid-grey, so a pale room reads several times too
        bright. Here the view's highlights are taken to be white, if that gives less.
        """
        green = self.thumbnail[..., 1]
        reflectance = green.mean() / max(np.percentile(green, 99), DARK_LEVEL)
        return float(self.metadata.get("Lux", 0) * MID_GREY / max(reflectance, MID_GREY))

    def grey(self, *, with_red: bool = True) -> Floats:
        """(H, W) linear 0..1, the size of `rgb`: the mean of green, blue and, if wanted, red."""
        red, green, other_green, blue = self._planes(1)
        total: Floats = np.add(green, other_green, dtype=np.float32)
        total *= 0.5
        total += blue
        if with_red:
            total += red
        total /= 3 if with_red else 2
        return self._linear(shrink(total, (self.rgb.shape[1], self.rgb.shape[0])))

    def _planes(self, step: int) -> list[NDArray[np.uint16]]:
        """Views of the red, both green and the blue sites of every `step`th Bayer cell."""
        sites = sorted(range(4), key=lambda site: "RGB".index(self.bayer_order[site]))
        return [self.mosaic[site // 2 :: 2 * step, site % 2 :: 2 * step] for site in sites]

    def _linear(self, counts: Floats) -> Floats:
        """Scales in place. The black level is always on a 16-bit scale, whatever the format."""
        black = self.metadata["SensorBlackLevels"][0] / 2 ** (16 - self.bits)
        counts -= black
        counts /= 2**self.bits - 1 - black
        return counts


Exposures = dict[Band, Frame]  # one frame from each position of the filter
