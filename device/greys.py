"""What a grey card looks like to each Pi sensor, in light of any colour temperature."""

from dataclasses import dataclass

import numpy as np

from nirscene.pipeline.arrays import Floats

DAYLIGHT_KELVIN = 5500
WARM_KELVIN = 3000
# The image processor's lens shading correction adds 4 to 15% of red, on average over the picture.
RED_SHADING = 1.09


@dataclass(frozen=True)
class GreyCurve:
    """The (red, blue) gains that make grey grey, from `ct_curve` in libcamera's tuning files."""

    daylight_gains: tuple[float, float]
    warm_gains: tuple[float, float]

    def log_gains(self, kelvin: float | Floats) -> Floats:
        """(..., 2) natural logarithms of the gains, which are about linear in 1 / kelvin."""
        warmth = (1 / kelvin - 1 / DAYLIGHT_KELVIN) / (1 / WARM_KELVIN - 1 / DAYLIGHT_KELVIN)
        daylight, warm = np.log(self.daylight_gains), np.log(self.warm_gains)
        return np.asarray(daylight + np.multiply.outer(warmth, warm - daylight))


# Most NoIR tuning files leave the curve out, so it cannot be read from the one that is loaded.
GREY_CURVES = {
    "ov5647": GreyCurve((1.38, 1.16), (0.98, 1.87)),
    "imx219": GreyCurve((1.57, 1.49), (1.08, 2.26)),
    "imx708": GreyCurve((2.14, 1.68), (1.36, 3.05)),
    "imx477": GreyCurve((3.48, 1.46), (2.42, 2.29)),
}
