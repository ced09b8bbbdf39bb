"""Automatic exposure and white balance, kept for each band.

libcamera's own follow the stream of frames, so they would chase the filter back and forth.
"""

import math

import numpy as np

from nirscene.device.frames import CLIPPED_LEVEL, Band, Controls, Frame
from nirscene.device.settings import CameraSettings
from nirscene.device.white_balance import estimate_gains
from nirscene.pipeline.arrays import Floats

MAX_DIGITAL_GAIN = 4.0
HEADROOM = 1.6  # the sensor is exposed this much below the finished picture
MEAN_LEVELS = (0.06, 0.22)  # limits on a finished picture's linear mean; 0.18 is mid-grey
MAX_CLIPPED_SHARE = 0.1
# An exposure that is off by a factor in this range stays: digital gain covers a moderately dim
# frame, and a change of controls would have to be waited for.
GOOD_FACTORS = (0.85, 2)
LARGEST_FACTOR = 64  # in one step, since a nearly black frame says little of how dark it is
SHORTEST_EXPOSURE_US = 50
# Lamps flicker at 100 or 120 Hz. The two shorter times leave under a tenth of either ripple, and
# the longer ones none. Gain rises before the time passes 18 ms, to keep frames coming.
FLICKER_FREE_US = (9_100, 18_200, 50_000, 100_000)
FIRST_COLOUR_GAINS = (1.6, 1.6)
# Errors of the colour gains, as natural logarithms.
CAST_IGNORED = 0.03  # unchanged controls need no waiting for
CAST_OF_A_NEW_LIGHT = 0.25  # corrected at once; a smaller one may be a thing that came into view
CAST_FOLLOWED = 0.1  # the share of a smaller error that each frame corrects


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
        self._colour_gains = (settings.colour_gains or FIRST_COLOUR_GAINS) if visible else (1, 1)
        self._balanced = False  # until the first lit frame
        self._focus = settings.visible_focus_dioptres if visible else settings.nir_focus_dioptres

    @property
    def controls(self) -> Controls:
        time_us = self._time_us()
        return Controls(
            round(time_us), self._exposure_us / time_us, self._colour_gains, self._focus
        )

    def update(self, frame: Frame, asked: Controls, *, unfiltered: bool = False) -> bool:
        """Learn from `frame`. False if its exposure or colour is so far off that it needs retaking.

        `unfiltered` says that the camera may have no IR-cut filter in front of it.
        """
        well_exposed = self._learn_exposure(frame, asked)
        return self._learn_colour(frame, asked, unfiltered, well_exposed) and well_exposed

    def _time_us(self) -> float:
        """A time that hides flicker, if there is one that the gain can make up to the exposure."""
        longest_us = min(self._exposure_us, self._settings.max_exposure_us)
        shortest_us = self._exposure_us / self._settings.max_gain
        preferred = (*FLICKER_FREE_US[1::-1], *FLICKER_FREE_US[2:])
        usable = (time_us for time_us in preferred if shortest_us <= time_us <= longest_us)
        return next(usable, max(shortest_us, min(longest_us, FLICKER_FREE_US[1])))

    def _learn_exposure(self, frame: Frame, asked: Controls) -> bool:
        """Choose the next exposure. False if this frame is worth retaking with it."""
        levels = frame.samples[::2, ::2]
        clipped_share = float((levels > CLIPPED_LEVEL).mean(axis=(0, 1)).max())
        # Clipping hides how far over a frame is, so step down hard.
        factor = 0.1 if clipped_share > 0.7 else wanted_gain(levels) / HEADROOM
        if not GOOD_FACTORS[0] < factor < GOOD_FACTORS[1]:
            longest_us = self._settings.max_exposure_us * self._settings.max_gain
            wanted_us = frame.exposure_s * 1e6 * min(factor, LARGEST_FACTOR)
            self._exposure_us = min(max(wanted_us, SHORTEST_EXPOSURE_US), longest_us)
        too_bright = clipped_share > MAX_CLIPPED_SHARE and factor < GOOD_FACTORS[0]
        too_dim = factor * HEADROOM > MAX_DIGITAL_GAIN
        if too_bright or too_dim:  # but there is no use in retaking at the limit of the camera
            return math.isclose(asked.exposure_us * asked.gain, self._exposure_us, rel_tol=0.1)
        return True

    def _learn_colour(
        self, frame: Frame, asked: Controls, unfiltered: bool, well_exposed: bool
    ) -> bool:
        """Choose the next colour gains. False if this frame is worth retaking with them."""
        wanted = estimate_gains(frame, unfiltered=unfiltered) if self._balancing else None
        if wanted is None:
            return True
        tolerated = CAST_OF_A_NEW_LIGHT if self._balanced else CAST_IGNORED
        self._balanced |= well_exposed
        cast = np.log(np.divide(wanted, self._colour_gains))
        if np.abs(cast).max() > tolerated:
            self._colour_gains = wanted
        elif np.abs(cast).max() > CAST_IGNORED:
            red, blue = np.multiply(self._colour_gains, np.exp(CAST_FOLLOWED * cast)).tolist()
            self._colour_gains = (red, blue)
        return bool(np.abs(np.log(np.divide(wanted, asked.colour_gains))).max() <= tolerated)
