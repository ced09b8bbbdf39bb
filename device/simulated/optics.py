"""The light that reaches the simulated sensor, and the counts it makes of it."""

from dataclasses import dataclass

import cv2
import numpy as np

from nirscene.device import gamma
from nirscene.pipeline.arrays import Bytes, Floats
from nirscene.pipeline.view import shrink

FULL_SCALE_S = 0.001  # white in daylight fills the sensor in this time
VISIBLE_RESPONSE = np.array([0.6, 1, 0.62], np.float32)  # of the red, green and blue sites
NIR_RESPONSE = 0.7  # of all three
CLEAR_GLASS = 1.03  # visible light through an IR-cut module's second position
FULL_WELL_ELECTRONS = 16_000
READ_NOISE = 0.0004  # of full scale, at gain 1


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


class Optics:
    """A scene, its lighting and a lens, in front of a sensor with `size` Bayer cells."""

    def __init__(self, size: tuple[int, int], random: np.random.Generator) -> None:
        self.size = size  # width, height
        self.lighting = LIGHTINGS["day"]
        self.shift_px = (1.5, -1.0)  # of the picture through the second position
        self.sharp_dioptres: tuple[float, float] | None = None  # visible, NIR; None has no lens
        self._random = random
        self._noise = random.standard_normal(size[0] * size[1] * 3 + 4096, np.float32)
        self.show(np.zeros((2, 2, 3), np.uint8), np.zeros((2, 2), np.uint8))

    def show(self, rgb: Bytes, nir: Bytes) -> None:
        """Fill the view with a gamma-encoded pair: (H, W, 3) R G B and (H, W)."""
        visible = _scaled(gamma.decode(shrink(rgb, self.size)), VISIBLE_RESPONSE)
        self._scene = visible, gamma.decode(shrink(nir, self.size))

    def light(self, position: float, ir_cut: bool, lamp_on: bool, dioptres: float) -> Floats:
        """(h, w, 3) full scales per second, with the filter at `position`: 0 visible, 1 NIR."""
        (visible, nir), lighting = self._scene, self.lighting
        visible_share = 1 - position + position * CLEAR_GLASS * ir_cut
        nir_share = position * NIR_RESPONSE * (lighting.nir + lighting.lamp_nir * lamp_on)
        light: Floats = visible * np.float32(visible_share * lighting.visible / FULL_SCALE_S)
        if position:
            light += cv2.merge([nir * np.float32(nir_share / FULL_SCALE_S)] * 3)
            shift = np.column_stack([np.eye(2), np.multiply(self.shift_px, position)])
            light = cv2.warpAffine(light, shift, self.size, borderMode=cv2.BORDER_REPLICATE)
        if self.sharp_dioptres:
            blur_px = 0.3 + abs(dioptres - self.sharp_dioptres[round(position)])
            light = cv2.GaussianBlur(light, (0, 0), blur_px)
        return light

    def expose(self, light: Floats, exposure_s: float, gain: float) -> Floats:
        """Turn `light`, in place, into levels with shot and read noise, clipped at 1."""
        light *= exposure_s * gain
        noise = light * np.float32(gain / FULL_WELL_ELECTRONS)
        noise += (READ_NOISE * gain) ** 2
        np.sqrt(noise, out=noise)
        start = self._random.integers(4096)  # fresh random numbers would take most of the time
        noise *= self._noise[start : start + light.size].reshape(light.shape)
        light += noise
        return np.minimum(light, 1, out=light)


def processed(levels: Floats, colour_gains: tuple[float, float], size: tuple[int, int]) -> Bytes:
    """What the Pi's image processor makes of `levels`: balanced, scaled and gamma-encoded."""
    gains = np.array([colour_gains[0], 1, colour_gains[1]], np.float32)
    return gamma.encode(_scaled(shrink(levels, size), gains))


def _scaled(image: Floats, gains: Floats) -> Floats:
    return cv2.transform(image, np.diag(gains))
