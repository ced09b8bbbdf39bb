"""From R, G, B and NIR to the bands that are described (MSIFT paper, colour transform)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nirscene.pipeline.arrays import Bytes, Floats
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.jit import kernel
from nirscene.pipeline.light import Light
from nirscene.pipeline.settings import ColourSettings
from nirscene.pipeline.view import View
from nirscene.pipeline.weights import Weights

LUMINANCE = np.array([0.299, 0.587, 0.114, 0.0], np.float32)  # of R, G, B (ITU-R BT.601), NIR


def unit_range(rows: Floats) -> Floats:
    """(B, 4) band weights -> (B, 5) weights and offset that keep each band within 0..1.

    c' = (w·c − Σ min(w, 0)) / Σ |w|
    """
    offset = -np.minimum(rows, 0).sum(axis=1, keepdims=True)
    scaled: Floats = np.hstack([rows, offset]) / np.abs(rows).sum(axis=1, keepdims=True)
    return scaled.astype(np.float32)


@dataclass(frozen=True)
class ColourMatrix:
    """The colour transform's part of the model file."""

    rows: Floats  # (B, 5): each band's weights on R, G, B and NIR, then its offset

    @classmethod
    def read(cls, weights: Weights) -> Self:
        return cls(weights.array("colour", (None, 5)))

    def as_weights(self) -> Weights:
        return Weights({"colour": self.rows})


class ColourTransform:
    """Every space is a matrix; `nopp` and `lrg` then divide their last two bands by brightness."""

    def __init__(self, settings: ColourSettings, weights: Weights) -> None:
        self._settings = settings
        self._matrix = ColourMatrix.read(weights).rows
        self._ratios = settings.space in ("nopp", "lrg")
        if len(self._matrix) not in ((3,) if self._ratios else (1, 2, 3, 4)):
            raise ModelError(f"the colour transform has {len(self._matrix)} bands")

    def apply(self, view: View, light: Light) -> Floats:
        """(B, h, w) float32, about 0..1. The first band is always the one nearest to grey."""
        scale = np.ones(5, np.float32)
        scale[:4] = light.gains(self._settings) / 255
        bands = mix_bands(view, self._matrix * scale)
        if self._ratios:
            brightness = mix_bands(view, np.array([[1 / 3, 1 / 3, 1 / 3, 0, 0.01]]) * scale)
            offsets = self._matrix[1:, 4, None, None]
            bands[1:] = (bands[1:] - offsets) / (3 * brightness) + offsets
        return bands


def mix_bands(view: View, matrix: Floats) -> Floats:
    """(B, 5) weights on (R, G, B, NIR, 1), with levels from 0 to 255 -> (B, h, w) float32."""
    height, width = view.rgb.shape[:2]
    nir = np.zeros((height, width), np.uint8) if view.nir is None else view.nir
    rows = np.ascontiguousarray(view.rgb).reshape(height, 3 * width)
    return _mix(rows, np.ascontiguousarray(nir), np.ascontiguousarray(matrix, np.float32))


@kernel
def _mix(rgb: Bytes, nir: Bytes, matrix: Floats) -> Floats:
    height, width = nir.shape
    bands = np.empty((len(matrix), height, width), np.float32)
    row = np.empty((3, width), np.float32)
    for y in range(height):
        for x in range(width):
            row[0, x], row[1, x], row[2, x] = rgb[y, 3 * x], rgb[y, 3 * x + 1], rgb[y, 3 * x + 2]
        for band in range(len(matrix)):
            r, g, b, n, offset = matrix[band]
            for x in range(width):
                visible = r * row[0, x] + g * row[1, x] + b * row[2, x]
                bands[band, y, x] = visible + n * np.float32(nir[y, x]) + offset
    return bands
