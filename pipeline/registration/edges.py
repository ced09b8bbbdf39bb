"""A picture as the directions of its edges, which survive a change of band or of light.

Leaves are dark in one band and bright in the other, so an edge keeps its direction but not its
sign. Doubling the gradient's angle removes the sign: f = (gx² − gy², 2·gx·gy) / (|g|² + ε²).
The length of f is near 1 at any strong edge and near 0 on a plain surface.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.jit import kernel
from nirscene.pipeline.pair import halved
from nirscene.pipeline.view import Size

EdgeField = NDArray[np.int16]  # (h, w, 2): the two parts of f

STRONG_EDGE = 127  # the length of f = 1 in the int16 field
_SOFTNESS = 4.0  # ε, in grey levels: about the noise of a camera's 8-bit picture


class Edges(NamedTuple):
    """The edge fields of one picture at three sizes."""

    full: EdgeField
    half: EdgeField
    quarter: EdgeField

    @classmethod
    def of(cls, grey: Bytes) -> Self:
        return cls(*map(edge_field, pyramid(grey)))

    @property
    def size(self) -> Size:
        return self.full.shape[1], self.full.shape[0]


def pyramid(grey: Bytes) -> tuple[Bytes, Bytes, Bytes]:
    """The picture at full, half and quarter size."""
    half = halved(grey)
    return grey, half, halved(half)


@kernel
def edge_field(grey: Bytes) -> EdgeField:
    """(H, W) uint8 -> (H, W, 2) int16, the two parts of f. The outermost pixels are zero."""
    height, width = grey.shape
    field = np.zeros((height, 2 * width), np.int16)
    floor = np.float32(_SOFTNESS**2)
    for y in range(1, height - 1):
        above, below = grey[y - 1, 1:], grey[y + 1, 1:]
        left, right, out = grey[y], grey[y, 2:], field[y, 2:]
        for x in range(width - 2):
            gx = np.float32(right[x]) - np.float32(left[x])
            gy = np.float32(below[x]) - np.float32(above[x])
            scale = np.float32(STRONG_EDGE) / (gx * gx + gy * gy + floor)
            out[2 * x] = np.int16((gx * gx - gy * gy) * scale)
            out[2 * x + 1] = np.int16(np.float32(2) * gx * gy * scale)
    return field.reshape(height, width, 2)
