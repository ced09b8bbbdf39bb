"""GIST (Oliva and Torralba, 2001): Gabor energy at 3 scales × 8 orientations, on a 4×4 grid."""

from functools import cache

import cv2
import numpy as np
from scipy import fft

from nirscene.pipeline.arrays import Floats, unit_rows

_SIDE_PX = 112
_MARGIN_PX = 8  # mirrored, so that the transform's wrap-around is not an edge
_GRID = 4
_SCALES, _ORIENTATIONS = 3, 8
_FINEST_CYCLES_PER_PX = 0.3
_SCALE_RATIO = 1.85
_CONTRAST_SIGMA_PX = 5
_CONTRAST_FLOOR = 0.02


def gist(band: Floats) -> Floats:
    """(384,) of unit length: scale, orientation, row, column."""
    small = cv2.resize(band, (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_AREA)
    detail = small - cv2.GaussianBlur(small, (0, 0), _CONTRAST_SIGMA_PX)
    contrast = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), _CONTRAST_SIGMA_PX))
    padded = np.pad(detail / (contrast + np.float32(_CONTRAST_FLOOR)), _MARGIN_PX, "reflect")
    inside = slice(_MARGIN_PX, -_MARGIN_PX)
    energy = np.abs(fft.ifft2(fft.fft2(padded) * _filters(), overwrite_x=True)[:, inside, inside])
    cell = _SIDE_PX // _GRID
    return unit_rows(energy.reshape(-1, _GRID, cell, _GRID, cell).sum(axis=2).sum(axis=3).ravel())


@cache
def _filters() -> Floats:
    """Gaussians in radius and angle of the frequency plane."""
    frequencies = fft.fftfreq(_SIDE_PX + 2 * _MARGIN_PX)
    plane = frequencies[None, :] + 1j * frequencies[:, None]
    centres = _FINEST_CYCLES_PER_PX / _SCALE_RATIO ** np.arange(_SCALES)
    angles = np.pi * np.arange(_ORIENTATIONS) / _ORIENTATIONS
    radial = np.exp(-3.5 * (np.abs(plane) / centres[:, None, None] - 1) ** 2)
    angular = np.exp(-2 * np.pi * np.angle(plane * np.exp(-1j * angles)[:, None, None]) ** 2)
    filters: Floats = (radial[:, None] * angular).reshape(-1, *plane.shape).astype(np.float32)
    return filters
