"""The simulated rig's lights, as the red, green and blue sites of a Pi sensor see them.

The figures are integrals of black bodies and of the CIE's LED illuminants over Koen Hufkens's
response curves of the OV5647 and IMX219, behind an IR-cut filter with its edge at 650 nm. Those
curves end at 700 nm. Beyond it they were modelled as converging by 850 nm, as silicon's do.
"""

from dataclasses import dataclass

import numpy as np

from nirscene.pipeline.arrays import Floats

Sites = tuple[float, float, float]  # red, green, blue

# Daylight's NIR, as a share of what its visible part gives the green sites.
NEAR_NIR: Sites = (0.46, 0.33, 0.21)  # 720 to 850 nm
FAR_NIR: Sites = (0.17, 0.17, 0.17)  # beyond 850 nm
LAMP_NIR: Sites = (0.7, 0.7, 0.7)  # an 850 nm lamp of strength 1
MAINS_ERROR = 1.0004  # the grid is never exactly on its frequency


@dataclass(frozen=True)
class Spectrum:
    """The colour of a light's visible part, and what of it an IR-cut filter removes."""

    kelvin: float
    deep_red: Sites  # 650 to 720 nm, as a share of each site's own visible signal
    tail: Sites = (0, 0, 0)  # a phosphor's glow beyond 720 nm, as a share of the green sites'


DAYLIGHT = Spectrum(5500, (0.60, 0.12, 0.075))
HALOGEN = Spectrum(3000, (0.92, 0.28, 0.28))
WARM_LED = Spectrum(3000, (0.31, 0.075, 0.087), (0.040, 0.022, 0.008))  # CIE LED-B2
COOL_LED = Spectrum(6600, (0.20, 0.03, 0.02), (0.018, 0.010, 0.004))  # CIE LED-B5
VIOLET_LED = Spectrum(2700, (0.53, 0.15, 0.15), (0.100, 0.053, 0.020))  # CIE LED-V1
FLUORESCENT = Spectrum(4000, (0.04, 0.01, 0.01))  # an estimate: its lines end at about 630 nm


@dataclass(frozen=True)
class Lighting:
    """Strengths are relative to daylight's."""

    visible: float
    nir: float
    lamp_nir: float = 0  # from the rig's own IR lamp
    spectrum: Spectrum = DAYLIGHT
    flicker: float = 0  # the depth of its ripple: at 1 the light goes out twice in a mains cycle
    mains_hz: float = 50

    def ripple(self, began_s: Floats, exposure_s: float) -> Floats:
        """The mean brightness, around 1, of exposures that begin at each of the given times."""
        hz = 2 * self.mains_hz * MAINS_ERROR
        phase = 2 * np.pi * hz * (began_s + exposure_s / 2)
        return np.asarray(1 + self.flicker * np.sinc(hz * exposure_s) * np.cos(phase), np.float32)


LIGHTINGS = {
    "day": Lighting(1, 1),
    "led": Lighting(0.015, 1e-5, spectrum=WARM_LED),
    "ir-lamp": Lighting(1e-6, 1e-6, lamp_nir=0.02),
}
