"""One band, blurred in steps of a third of an octave (Lowe 2004, section 3).

Level `i` of octave `o` has a blur of `BASE_SIGMA_PX · 2^(i/3)` of its own pixels, and its pixel
(x, y) is pixel (x, y) · 2^o of the band. Lowe doubles the picture first; here the view's size does.
"""

import math
from typing import cast

import cv2
import numpy as np

from nirscene.pipeline.arrays import Floats

# The steps and both blurs are Lowe's.
STEPS = 3
BASE_SIGMA_PX = 1.6
LEVELS_TO_DETECT = STEPS + 3
LEVELS_TO_DESCRIBE = STEPS + 1
_CAMERA_SIGMA_PX = 0.5  # the blur that a picture is taken to have already
_SMALLEST_SIDE_PX = 12  # of the last octave

ScaleSpace = list[Floats]  # (levels, h, w) float32 for each octave


def count_octaves(band: Floats) -> int:
    return max(1, 1 + math.floor(math.log2(min(band.shape) / _SMALLEST_SIDE_PX)))


def build_scale_space(band: Floats, octaves: int, levels: int) -> ScaleSpace:
    """Blur and halve an (h, w) band. Each level is blurred from the one before, which is cheap."""
    sigmas = [BASE_SIGMA_PX * 2 ** (level / STEPS) for level in range(levels)]
    space: ScaleSpace = []
    ready = _blur(band, _CAMERA_SIGMA_PX, sigmas[0], None)[None]
    for _ in range(octaves):
        octave = np.empty((levels, *ready.shape[1:]), np.float32)
        octave[: len(ready)] = ready
        for level in range(len(ready), levels):
            _blur(octave[level - 1], sigmas[level - 1], sigmas[level], octave[level])
        space.append(octave)
        ready = octave[STEPS:, ::2, ::2]  # these already have the next octave's first blurs
    return space


def _blur(band: Floats, from_px: float, to_px: float, into: Floats | None) -> Floats:
    sigma = math.sqrt(to_px**2 - from_px**2)
    side = 2 * round(3 * sigma) + 1
    blurred = cv2.GaussianBlur(band, (side, side), sigma, into, borderType=cv2.BORDER_REPLICATE)
    return cast(Floats, blurred)
