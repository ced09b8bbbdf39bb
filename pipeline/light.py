"""How each exposure is lit: its level, and whether it shows anything at all."""

from dataclasses import dataclass

import numpy as np

from nirscene.pipeline.arrays import Bytes, Floats
from nirscene.pipeline.jit import kernel
from nirscene.pipeline.manifest import LightKind
from nirscene.pipeline.settings import ColourSettings
from nirscene.pipeline.view import View

# A dim exposure is lifted until its highlights reach this. Brighter ones are left alone: their
# level says something about the scene, and levelling them all cost two points of accuracy.
_WHITE_LEVEL = 170.0
_MAX_GAIN = 4.0
_MIN_SPREAD = 2.5  # grey levels of variation that noise does not explain
_MAX_PLAIN_SPREAD = 8.0  # grey levels: a picture with no structure that varies more is noise
_MIN_STRUCTURE = 0.25  # share of the variance that nearby pixels have in common
_MAX_GREY_CHROMA = 1.0  # mean |R − G| + |B − G|; what compression leaves in a grey video
_STEP_PX = 4  # between the pixels that are measured
_LAG_PX = 3  # to a "nearby" pixel


@dataclass(frozen=True)
class Exposure:
    """How one half of a pair is lit."""

    white: float  # the level that only highlights exceed
    has_signal: bool  # False if black, white, flat or noise
    blind: bool  # no signal, and not merely because a plain surface fills the view
    grey: bool  # it has no colour


@dataclass(frozen=True)
class Light:
    """How a view is lit, which decides the reader that answers for it."""

    visible: Exposure
    nir: Exposure | None
    rgb_means: tuple[float, float, float]

    @property
    def signals(self) -> bool:
        """Whether either exposure shows anything."""
        return self.visible.has_signal or (self.nir is not None and self.nir.has_signal)

    @property
    def blind(self) -> bool:
        """Whether every exposure is black, white or noise."""
        return self.visible.blind and (self.nir is None or self.nir.blind)

    @property
    def white(self) -> float:
        """The highlight level of the brighter exposure."""
        return max(self.visible.white, 0 if self.nir is None else self.nir.white)

    @property
    def lighting(self) -> LightKind:
        """Which exposures can be used: under LEDs NIR cannot, under an IR lamp the visible one."""
        if self.nir is None:
            return "grey" if self.visible.grey else "visible"
        if self.nir.blind:
            return "visible"
        return "nir" if self.visible.blind else "both"

    def gains(self, settings: ColourSettings) -> Floats:
        """(4,) factors for R, G, B and NIR."""
        gains = np.ones(4, np.float32)
        if settings.level_exposure:
            gains[:3] = _gain(self.visible)
            gains[3] = 0 if self.nir is None else _gain(self.nir)
        if settings.constancy:
            gains[:3] = 127.5 / np.maximum(self.rgb_means, 127.5 / _MAX_GAIN)
        return gains


def measure_light(view: View) -> Light:
    visible, means = measure_exposure(view.rgb)
    return Light(visible, None if view.nir is None else measure_exposure(view.nir)[0], means)


def measure_exposure(image: Bytes) -> tuple[Exposure, tuple[float, float, float]]:
    """The exposure of a small (h, w) or (h, w, 3) image, and its channel means."""
    channels = 1 if image.ndim == 2 else 3
    rows = np.ascontiguousarray(image).reshape(len(image), -1)
    white, variance, shared, chroma, means = _statistics(rows, channels)
    has_signal = shared >= _MIN_SPREAD**2 and shared >= _MIN_STRUCTURE * variance
    plain = _WHITE_LEVEL / _MAX_GAIN <= white < 255 and variance < _MAX_PLAIN_SPREAD**2
    blind = not has_signal and not plain
    return Exposure(white, has_signal, blind, grey=chroma <= _MAX_GREY_CHROMA), means


def _gain(exposure: Exposure) -> float:
    if exposure.blind:
        return 0.0  # it holds only noise, which must not be described as texture
    return min(_MAX_GAIN, max(1.0, _WHITE_LEVEL / max(exposure.white, 1.0)))


@kernel
def _statistics(
    rows: Bytes, channels: int
) -> tuple[float, float, float, float, tuple[float, float, float]]:
    """Measured on a sparse grid: the 95th percentile; green's variance, and the part of it that
    nearby pixels share; the mean chroma; and the channel means.
    """
    histogram = np.zeros(256, np.int32)
    middle, last = channels // 2, channels - 1
    count = red = green = blue = squares = across = down = chroma = np.int64(0)
    for y in range(0, rows.shape[0] - _LAG_PX, _STEP_PX):
        here, right, lower = rows[y], rows[y, _LAG_PX * channels :], rows[y + _LAG_PX]
        for x in range(0, len(right), _STEP_PX * channels):
            r, g, b = np.int64(here[x]), np.int64(here[x + middle]), np.int64(here[x + last])
            histogram[max(r, g, b)] += 1
            count, red, green, blue = count + 1, red + r, green + g, blue + b
            squares += g * g
            chroma += abs(r - g) + abs(b - g)
            across += (g - np.int64(right[x + middle])) ** 2
            down += (g - np.int64(lower[x + middle])) ** 2
    white, above = 255, histogram[255]
    while white > 0 and above < 0.05 * count:
        white -= 1
        above += histogram[white]
    count = max(count, np.int64(1))
    variance = squares / count - (green / count) ** 2
    shared = variance - min(across, down) / count / 2  # stripes repeat along one direction only
    return (
        float(white),
        variance,
        shared,
        chroma / count,
        (red / count, green / count, blue / count),
    )
