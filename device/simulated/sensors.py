"""The sensors that the stand-in can be, with constants from libcamera's tuning files."""

from dataclasses import dataclass

import numpy as np

from nirscene.device.greys import GREY_CURVES, RED_SHADING, GreyCurve

# Turns white-balanced raw colours into sRGB's: the IMX219's matrix at 5700 K, used for all.
COLOUR_MATRIX = np.array([[1.80, -0.73, -0.07], [-0.36, 1.83, -0.47], [-0.08, -0.57, 1.65]])
# Some of the points of the tone curve in the IMX219's tuning: in, out, in, out... on 16 bits.
FACTORY_TONE_CURVE = (
    *(0, 0, 1024, 5040, 2048, 9338, 4096, 15312, 8192, 25744, 12288, 33975, 16384, 40642),
    *(24576, 49621, 32768, 54876, 40960, 58656, 49152, 61183, 65535, 65535),
)


@dataclass(frozen=True)
class SimulatedSensor:
    """What differs between the Pi's cameras, as far as the simulation cares."""

    model: str
    greys: GreyCurve
    readout_s: float  # from the first row to the last, in the binned full-field mode
    bits: int = 10
    black_level: int = 4096  # on the 16-bit scale
    red_shading: float = RED_SHADING
    drives_lens: bool = False  # only a tuning with `rpi.af` moves a lens and reports its position


SENSORS = {
    sensor.model: sensor
    for sensor in (
        SimulatedSensor("ov5647", GREY_CURVES["ov5647"], 1 / 43, black_level=1024),
        SimulatedSensor("imx219", GREY_CURVES["imx219"], 1 / 41),
        SimulatedSensor("imx708", GREY_CURVES["imx708"], 1 / 56, drives_lens=True),
        SimulatedSensor("imx477", GREY_CURVES["imx477"], 1 / 40, bits=12),
    )
}
