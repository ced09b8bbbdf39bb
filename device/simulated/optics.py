"""The light that reaches the simulated sensor, and the counts it makes of it."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from nirscene.device import gamma
from nirscene.device.simulated.lamp import under_lamp
from nirscene.pipeline.arrays import Bytes, Floats
from nirscene.pipeline.view import shrink

FULL_SCALE_S = 0.001  # white in daylight fills the sensor in this time
VISIBLE_RESPONSE = (0.6, 1, 0.62)  # of the red, green and blue sites
NIR_RESPONSE = 0.7  # of all three
CLEAR_GLASS = 1.03  # visible light through an IR-cut module's second position
FULL_WELL_ELECTRONS = 16_000
READ_NOISE = 0.0004  # of full scale, at gain 1
LUX_SECONDS = 145  # lux for each full scale a second, about as on an IMX219
STRIP_VALUES = 1 << 15


@dataclass(frozen=True)
class Lighting:
    """Strengths relative to daylight."""

    visible: float
    nir: float
    lamp_nir: float = 0


LIGHTINGS = {
    "day": Lighting(1, 1),
    "led": Lighting(0.015, 1e-5),
    "ir-lamp": Lighting(1e-6, 1e-6, lamp_nir=0.02),
}


@dataclass(frozen=True)
class Shot:
    """The conditions of one exposure."""

    position: float  # of the filter: 0 visible, 1 NIR, in between while it travels
    ir_cut: bool  # position 1 passes visible light too
    lamp_on: bool
    dioptres: float
    exposure_s: float
    gain: float


class Optics:
    """A scene, its lighting and a lens, in front of a sensor with `size` Bayer cells."""

    def __init__(self, size: tuple[int, int], random: np.random.Generator) -> None:
        self.size = size  # width, height
        self.lighting = LIGHTINGS["day"]
        self.shift_px = (1.5, -1.0)  # of the picture through the second position
        self.sharp_dioptres: tuple[float, float] | None = None  # visible, NIR; None has no lens
        self._random = random
        self._noise = random.standard_normal(2 * STRIP_VALUES, np.float32)
        self.show(np.zeros((2, 2, 3), np.uint8), np.zeros((2, 2), np.uint8))

    def show(self, rgb: Bytes, nir: Bytes) -> None:
        """Fill the view with a gamma-encoded pair: (H, W, 3) R G B and (H, W)."""
        self._scene = np.dstack([shrink(rgb, self.size), shrink(nir, self.size)])
        self._lamplit: Bytes | None = None

    def lux(self, shot: Shot) -> float:
        light = (
            gamma.decode(self._view(shot)[::16, ::16]).mean(axis=(0, 1)) @ self._response(shot).T
        )
        return LUX_SECONDS * float(light.mean())

    def expose(self, shot: Shot) -> Iterator[tuple[slice, Floats]]:
        """Strips of rows and their noisy R G B levels, clipped at 1.

        Strips, so that the simulation adds little to the memory that a run is measured at.
        """
        scene, (width, height) = self._view(shot), self.size
        if shot.position:
            shift = np.column_stack([np.eye(2), np.multiply(self.shift_px, shot.position)])
            scene = cv2.warpAffine(scene, shift, self.size, borderMode=cv2.BORDER_REPLICATE)
        if self.sharp_dioptres:
            blur_px = 0.3 + abs(shot.dioptres - self.sharp_dioptres[round(shot.position)])
            scene = cv2.GaussianBlur(scene, (0, 0), blur_px)
        response = self._response(shot) * shot.exposure_s * shot.gain
        strip_rows = STRIP_VALUES // (3 * width)
        for top in range(0, height, strip_rows):
            rows = slice(top, top + strip_rows)
            levels: Floats = cv2.transform(gamma.decode(scene[rows]), response)
            shot_noise = levels * np.float32(shot.gain / FULL_WELL_ELECTRONS)
            spread = np.sqrt(shot_noise + (READ_NOISE * shot.gain) ** 2)
            start = self._random.integers(STRIP_VALUES)  # fresh noise would take most of the time
            levels += spread * self._noise[start : start + levels.size].reshape(levels.shape)
            yield rows, np.minimum(levels, 1)

    def _view(self, shot: Shot) -> Bytes:
        """(H, W, 4) gamma-encoded R G B NIR, relit if the lamp outshines the scene's own NIR."""
        if self.lighting.lamp_nir * shot.lamp_on <= self.lighting.nir:
            return self._scene
        if self._lamplit is None:
            self._lamplit = np.dstack([self._scene[..., :3], under_lamp(self._scene[..., 3])])
        return self._lamplit

    def _response(self, shot: Shot) -> Floats:
        """(3, 4): full scales a second at the R, G and B sites, for each of R, G, B and NIR."""
        lighting, position = self.lighting, shot.position
        visible = (
            lighting.visible / FULL_SCALE_S * (1 - position + position * CLEAR_GLASS * shot.ir_cut)
        )
        nir = position * NIR_RESPONSE * (lighting.nir + lighting.lamp_nir * shot.lamp_on)
        nir /= FULL_SCALE_S
        return np.column_stack([np.diag(VISIBLE_RESPONSE) * visible, [nir] * 3])
