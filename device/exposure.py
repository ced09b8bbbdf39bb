"""Automatic exposure and white balance, kept for each band.

libcamera's own follow the stream of frames, so they would chase the filter back and forth.
"""

import math

import numpy as np

from nirscene.device.frames import CLIPPED_LEVEL, Band, Controls, Frame
from nirscene.device.settings import CameraSettings
from nirscene.pipeline.arrays import Floats

MAX_DIGITAL_GAIN = 4.0
HEADROOM = 1.6  # the sensor is exposed this much below the finished picture
MEAN_LEVELS = (0.06, 0.22)  # limits on a finished picture's linear mean; 0.18 is mid-grey
MAX_CLIPPED_SHARE = 0.1
SHORT_EXPOSURE_US = 20_000  # gain rises before exposure passes this, to keep frames coming
SHORTEST_EXPOSURE_US = 50
DAYLIGHT_COLOUR_GAINS = (1.6, 1.6)


def wanted_gain(levels: Floats) -> float:
    """The factor that puts the highlights just under white, unless the mean then strays.

    The limits on the mean stop a lamp in view from blacking out the rest, and fog going white.
    """
    mean = max(float(levels.mean()), 1e-4)
    highlight = max(float(np.percentile(levels, 99)), 1e-4)
    return min(max(0.95 / highlight, MEAN_LEVELS[0] / mean), MEAN_LEVELS[1] / mean)


class AutoExposure:
    """The controls for the next frame of one band, learnt from its last."""

    def __init__(self, band: Band, settings: CameraSettings) -> None:
        self._settings = settings
        self._exposure_us = 1000.0  # time × gain
        visible = band is Band.VISIBLE
        self._balancing = visible and settings.colour_gains is None
        self._colour_gains = (settings.colour_gains or DAYLIGHT_COLOUR_GAINS) if visible else (1, 1)
        self._focus = settings.visible_focus_dioptres if visible else settings.nir_focus_dioptres

    @property
    def controls(self) -> Controls:
        gain = min(max(self._exposure_us / SHORT_EXPOSURE_US, 1), self._settings.max_gain)
        time_us = min(self._exposure_us / gain, self._settings.max_exposure_us)
        gain = self._exposure_us / time_us
        return Controls(round(time_us), gain, self._colour_gains, self._focus)

    def update(self, frame: Frame, asked: Controls) -> bool:
        """Learn from `frame`. False if it is so badly exposed that another would be better."""
        levels = frame.samples[::2, ::2]
        clipped_share = float((levels > CLIPPED_LEVEL).mean(axis=(0, 1)).max())
        # Clipping hides how far over a frame is, so step down hard.
        factor = 0.1 if clipped_share > 0.7 else wanted_gain(levels) / HEADROOM
        # Digital gain covers a moderately dim frame, and unchanged controls need no waiting for.
        if not 0.85 < factor < 2:
            longest_us = self._settings.max_exposure_us * self._settings.max_gain
            wanted_us = frame.exposure_s * 1e6 * min(factor, 64)
            self._exposure_us = min(max(wanted_us, SHORTEST_EXPOSURE_US), longest_us)
        if (
            clipped_share > MAX_CLIPPED_SHARE and factor < 0.85
        ) or factor * HEADROOM > MAX_DIGITAL_GAIN:
            return math.isclose(asked.exposure_us * asked.gain, self._exposure_us, rel_tol=0.1)
        return True

    def balance(self, frame: Frame) -> None:
        """Lean towards the gains that make the nearly grey parts of `frame` grey.

        Averaging the whole view instead would turn a lawn grey, and shift every colour when a
        red car parks.
        """
        if not self._balancing or frame.dark:
            return
        cells = frame.thumbnail.reshape(-1, 3)
        cells = cells[(cells.min(axis=1) > 0.01) & (cells.max(axis=1) < CLIPPED_LEVEL)]
        cast = np.log(cells[:, ::2] * self._colour_gains / cells[:, 1:2])
        weights = cells[:, 1] * np.exp(-(cast**2).sum(axis=1) / (2 * 0.25**2))
        if weights.sum() > 1e-3:
            gains = self._colour_gains * np.exp(-0.1 * np.average(cast, axis=0, weights=weights))
            red, blue = np.clip(gains, 0.8, 3.5).tolist()
            self._colour_gains = (red, blue)
