"""The colour gains that make the grey parts of one frame grey.

Averaging the whole view would turn a lawn grey, and shift every colour when a red car parks. So
only those parts count whose raw colour is one that grey can have on this sensor, in some light.
"""

from functools import cache

import numpy as np

from nirscene.device.frames import CLIPPED_LEVEL, DARK_LEVEL, Frame
from nirscene.device.greys import DAYLIGHT_KELVIN, GREY_CURVES, RED_SHADING
from nirscene.pipeline.arrays import Floats

KELVINS = 1 / np.linspace(1 / 7500, 1 / 2500, 14)  # from shade to a dim bulb, in even steps
TOLERANCE = 0.09  # of log gain: lamps, lenses and filters differ from those that were measured
DAYLIGHT_SPREAD = 3e-5  # of 1 / kelvin: about 4700 to 6600 K
INDOOR_LUX, OUTDOOR_LUX = 1000, 5000
LAMP_ODDS_OUTDOORS = 0.01  # that light as bright as day has a lamp's colour
NIR_COLOUR = (1.2, 0.9)  # red and blue for each unit of green
NIR_AMOUNTS = (0, 0.25, 0.6, 1.5, 6)  # for each unit of visible green, with no IR-cut filter


def estimate_gains(frame: Frame, *, unfiltered: bool) -> tuple[float, float] | None:
    """(red, blue), or None if the frame shows too little. `unfiltered` light may hold NIR."""
    cells = frame.thumbnail[::2, ::2].reshape(-1, 3)
    cells = cells[(cells.min(axis=1) > DARK_LEVEL / 2) & (cells.max(axis=1) < CLIPPED_LEVEL)]
    if frame.dark or not len(cells):
        return None
    greys, kelvins = _possible_greys(frame.sensor_model, unfiltered)
    lux = max(frame.lux, 1)
    lamp_odds = LAMP_ODDS_OUTDOORS ** np.interp(
        np.log(lux), np.log([INDOOR_LUX, OUTDOOR_LUX]), [0, 1]
    )
    from_daylight = (1 / kelvins - 1 / DAYLIGHT_KELVIN) / DAYLIGHT_SPREAD
    odds = np.maximum(np.exp(-0.5 * from_daylight**2), lamp_odds)

    wanted = np.log(cells[:, 1:2] / cells[:, ::2] / (RED_SHADING, 1))  # to make each cell grey
    distance = ((wanted[:, None] - greys) ** 2).sum(axis=2) / TOLERANCE**2
    weights = np.exp(-0.5 * distance) @ odds * cells[:, 1] / cells[:, 1].sum()
    # A view with nothing grey in it gets the gains of the likeliest light.
    usual, usual_weight = np.average(greys, axis=0, weights=odds), 1e-4
    red, blue = np.exp((weights @ wanted + usual_weight * usual) / (weights.sum() + usual_weight))
    return float(red), float(blue)


@cache
def _possible_greys(sensor_model: str, unfiltered: bool) -> tuple[Floats, Floats]:
    """(N, 2) log gains that some light calls for, and (N,) that light's colour temperature."""
    known = GREY_CURVES.get(sensor_model.partition("_")[0])  # as in "imx708_wide_noir"
    curves = [known] if known else list(GREY_CURVES.values())
    visible = np.exp(-np.concatenate([curve.log_gains(KELVINS) for curve in curves]))
    colours = np.concatenate(
        [
            (visible + np.multiply(NIR_COLOUR, nir)) / (1 + nir)
            for nir in (NIR_AMOUNTS if unfiltered else [0])
        ]
    )
    return -np.log(colours), np.resize(KELVINS, len(colours))
