"""The light that reaches the simulated sensor, and the counts it makes of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, cast

import cv2
import numpy as np
from cv2.typing import MatLike

from nirscene.device import gamma
from nirscene.device.simulated.lamp import under_lamp
from nirscene.device.simulated.light import FAR_NIR, LAMP_NIR, LIGHTINGS, NEAR_NIR
from nirscene.device.simulated.sensors import COLOUR_MATRIX, SimulatedSensor
from nirscene.pipeline.arrays import Bytes, Floats
from nirscene.pipeline.view import shrink

FULL_SCALE_S = 0.001  # white in daylight fills the sensor in this time
# A surface's reflectance between the bands, as a mix of its R, G, B and NIR. Leaves turn at 700 nm.
DEEP_RED_REFLECTANCE = (0.7, 0, 0, 0.3)
NEAR_NIR_REFLECTANCE = (0.1, 0, 0, 0.9)
FAR_NIR_REFLECTANCE = (0.0, 0.0, 0.0, 1.0)
CROSSTALK = np.linalg.inv(COLOUR_MATRIX)  # each site also sees the other two colours
CLEAR_GLASS = 1.03  # visible light through an IR-cut module's second position, against its first
FULL_WELL_ELECTRONS = 16_000
READ_NOISE = 0.0004  # of full scale, at gain 1
LUX_SECONDS = 145  # lux for each full scale a second, about as on an IMX219
STRIP_VALUES = 1 << 15


@dataclass(frozen=True)
class Shot:
    """The conditions of one exposure."""

    position: float  # of the filter: 0 visible, 1 NIR, in between while it travels
    ir_cut: bool  # position 1 passes visible light too
    lamp_on: bool
    dioptres: float
    began_s: float
    exposure_s: float
    gain: float


class Optics:
    """A scene, its lighting and a lens, in front of a sensor with `size` Bayer cells."""

    def __init__(
        self, size: tuple[int, int], sensor: SimulatedSensor, random: np.random.Generator
    ) -> None:
        self.sensor = sensor
        self.size = size  # width, height
        self.lighting = LIGHTINGS["day"]
        self.long_pass_nm: Literal[720, 850] = 720  # the edge of a two-filter rig's NIR filter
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
        """libcamera's estimate, which counts whatever light reaches the sensor."""
        reflectance = gamma.decode(self._view(shot)[::16, ::16]).mean(axis=(0, 1))
        response = self._ambient_response(shot) + self._lamp_response(shot)
        return LUX_SECONDS * float((response @ reflectance).mean())

    def expose(self, shot: Shot) -> Iterator[tuple[slice, Floats]]:
        """Strips of rows and their noisy R G B levels, clipped at 1.

        Strips, so that the simulation adds little to the memory that a run is measured at.
        """
        scene: MatLike = self._view(shot)
        width, height = self.size
        if shot.position:
            shift = np.column_stack([np.eye(2), np.multiply(self.shift_px, shot.position)])
            scene = cv2.warpAffine(scene, shift, self.size, borderMode=cv2.BORDER_REPLICATE)
        if self.sharp_dioptres:
            blur_px = 0.3 + abs(shot.dioptres - self.sharp_dioptres[round(shot.position)])
            scene = cv2.GaussianBlur(scene, (0, 0), blur_px)
        ambient, lamp = (
            response * shot.exposure_s * shot.gain
            for response in (self._ambient_response(shot), self._lamp_response(shot))
        )
        # The shutter rolls: each row is exposed a little later than the one above.
        rows_began_s = shot.began_s + np.linspace(0, self.sensor.readout_s, height)
        ripple = self.lighting.ripple(rows_began_s, shot.exposure_s)[:, None, None]
        strip_rows = STRIP_VALUES // (3 * width)
        for top in range(0, height, strip_rows):
            rows = slice(top, top + strip_rows)
            reflectance = gamma.decode(cast(Bytes, scene[rows]))
            levels = cast(Floats, cv2.transform(reflectance, ambient + lamp))
            if self.lighting.flicker:
                levels += (ripple[rows] - 1) * cv2.transform(reflectance, ambient)
                np.maximum(levels, 0, out=levels)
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

    def _ambient_response(self, shot: Shot) -> Floats:
        """(3, 4): full scales a second at the R, G and B sites, from white in R, G, B and NIR."""
        lighting, spectrum = self.lighting, self.lighting.spectrum
        red_gain, blue_gain = np.exp(self.sensor.greys.log_gains(spectrum.kelvin))
        grey = lighting.visible / np.array([red_gain * self.sensor.red_shading, 1, blue_gain])
        visible = np.column_stack([grey[:, None] * CROSSTALK, np.zeros(3)])
        second: Floats = np.outer(np.multiply(FAR_NIR, lighting.nir), FAR_NIR_REFLECTANCE)
        if shot.ir_cut or self.long_pass_nm == 720:
            tail = np.multiply(spectrum.tail, lighting.visible)
            near = np.multiply(NEAR_NIR, lighting.nir) + tail
            second += np.outer(near, NEAR_NIR_REFLECTANCE)
        if shot.ir_cut:
            deep_red = np.outer(grey * spectrum.deep_red, DEEP_RED_REFLECTANCE)
            second += CLEAR_GLASS * visible + deep_red
        return np.asarray((visible + shot.position * (second - visible)) / FULL_SCALE_S)

    def _lamp_response(self, shot: Shot) -> Floats:
        """The same for the IR lamp, whose supply does not flicker."""
        strength = self.lighting.lamp_nir * shot.lamp_on * shot.position
        return np.outer(LAMP_NIR, FAR_NIR_REFLECTANCE) * strength / FULL_SCALE_S
