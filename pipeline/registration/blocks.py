"""Compare two bands block by block, by the direction of their edges.

Leaves are dark in one band and bright in the other, so an edge keeps its direction but not its
sign. Doubling the gradient's angle removes the sign: f = (gx² − gy², 2·gx·gy) / (|g|² + ε²).
"""

import numpy as np

from nirscene.pipeline.arrays import Bytes, Floats, Indices
from nirscene.pipeline.jit import kernel

BLOCK_PX = 16
_UNIT = 127  # length of f at a strong edge, in the int16 field
_ENERGY_FLOOR = 0.04 * BLOCK_PX**2 * _UNIT**2  # damps the correlation of nearly blank blocks


@kernel
def edge_field(grey: Bytes, softness: float) -> Indices:
    """(H, W) uint8 -> (H, 2W) int16, the two parts of f side by side; ε is `softness` levels."""
    height, width = grey.shape
    field = np.zeros((height, 2 * width), np.int16)
    floor = np.float32(softness * softness)
    for y in range(1, height - 1):
        above, below = grey[y - 1, 1:], grey[y + 1, 1:]
        left, right, out = grey[y], grey[y, 2:], field[y, 2:]
        for x in range(width - 2):
            gx = np.float32(right[x]) - np.float32(left[x])
            gy = np.float32(below[x]) - np.float32(above[x])
            scale = np.float32(_UNIT) / (gx * gx + gy * gy + floor)
            out[2 * x] = np.int16((gx * gx - gy * gy) * scale)
            out[2 * x + 1] = np.int16(np.float32(2) * gx * gy * scale)
    return field


@kernel
def _dot(first: Indices, second: Indices, offset: int) -> np.float32:
    total, start = np.int32(0), np.uint64(offset)
    for i in range(len(first)):
        # The casts keep the sum in 32 bits, which doubles the lanes of each instruction.
        total = np.int32(total + np.int32(first[i]) * np.int32(second[start + np.uint64(i)]))
    return np.float32(total)


@kernel
def _copy_square(field: Indices, left: int, top: int, side: int, out: Indices, stride: int) -> None:
    """Rows of the square go `stride` apart in the flat `out`; outside the field it stays as is."""
    start, stop = max(0, 2 * left), min(field.shape[1], 2 * (left + side))
    for y in range(max(0, top), min(field.shape[0], top + side)):
        source, target = np.uint64(start), np.uint64((y - top) * stride + start - 2 * left)
        for i in range(stop - start):
            out[target + np.uint64(i)] = field[y, source + np.uint64(i)]


@kernel
def correlate_blocks(reference: Indices, moving: Indices, reach: int) -> tuple[Floats, Floats]:
    """Each textured block's centre (N, 2), from the image's, and correlation at every shift.

    The second result is (N, 2·reach + 1, 2·reach + 1), indexed [dy, dx]. A block is laid out with
    the row length of its search window, so each shift is one long dot product.
    """
    height, width = reference.shape[0], reference.shape[1] // 2
    rows, columns = height // BLOCK_PX, width // BLOCK_PX
    span, side = 2 * reach + 1, BLOCK_PX + 2 * reach
    stride = 2 * side
    centres = np.empty((rows * columns, 2), np.float32)
    surfaces = np.empty((rows * columns, span, span), np.float32)
    block = np.zeros(BLOCK_PX * stride, np.int16)
    window = np.zeros((side + 1) * stride, np.int16)
    count = 0
    for top in range(height % BLOCK_PX // 2, height - BLOCK_PX + 1, BLOCK_PX):
        for left in range(width % BLOCK_PX // 2, width - BLOCK_PX + 1, BLOCK_PX):
            _copy_square(reference, left, top, BLOCK_PX, block, stride)
            energy = _dot(block, block, 0)
            if energy < _ENERGY_FLOOR / 4:
                continue
            window[:] = 0
            _copy_square(moving, left - reach, top - reach, side, window, stride)
            other = _dot(window, window, 0) * (BLOCK_PX / side) ** 2
            if other < _ENERGY_FLOOR / 4:
                continue
            scale = np.float32(1 / (np.sqrt(energy * other) + _ENERGY_FLOOR))
            for dy in range(span):
                for dx in range(span):
                    surfaces[count, dy, dx] = scale * _dot(block, window, dy * stride + 2 * dx)
            centres[count, 0] = left + (BLOCK_PX - width) / 2
            centres[count, 1] = top + (BLOCK_PX - height) / 2
            count += 1
    return centres[:count], surfaces[:count]
