"""Correlate two edge fields block by block, at every small shift."""

import numpy as np

from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.jit import kernel
from nirscene.pipeline.registration.edges import STRONG_EDGE, EdgeField

BLOCK_PX = 16
_ENERGY_FLOOR = 0.04 * BLOCK_PX**2 * STRONG_EDGE**2  # damps the correlation of nearly blank blocks


@kernel
def _dot(first: EdgeField, second: EdgeField, offset: int) -> np.float32:
    """The dot product of the flat `first` with as much of `second`, from `offset` on."""
    total, start = np.int32(0), np.uint64(offset)
    for i in range(len(first)):
        # The casts keep the sum in 32 bits, which doubles the lanes of each instruction.
        total = np.int32(total + np.int32(first[i]) * np.int32(second[start + np.uint64(i)]))
    return np.float32(total)


@kernel
def _copy_square(
    field: EdgeField, left: int, top: int, side: int, out: EdgeField, stride: int
) -> None:
    """Rows of the square go `stride` apart in the flat `out`; outside the field it stays as is."""
    rows = field.reshape(len(field), -1)
    start, stop = max(0, 2 * left), min(rows.shape[1], 2 * (left + side))
    for y in range(max(0, top), min(len(rows), top + side)):
        source, target = np.uint64(start), np.uint64((y - top) * stride + start - 2 * left)
        for i in range(stop - start):
            out[target + np.uint64(i)] = rows[y, source + np.uint64(i)]


@kernel
def correlate_blocks(
    reference: EdgeField, moving: EdgeField, motion: Floats, reach: int, step: int
) -> tuple[Floats, Indices, Floats]:
    """Compare each block with where `motion` puts it, at shifts of up to `reach` pixels more.

    A `step` of 2 takes every other block, like a chessboard. For the N blocks with detail in both
    fields it returns their centres (N, 2), as (x, y) from the picture's centre; the whole-pixel
    shifts (N, 2) that `motion` gave them; and their correlation surfaces around those shifts,
    (N, 2·reach + 1, 2·reach + 1) indexed [dy, dx].
    """
    height, width = reference.shape[:2]
    rows, columns = height // BLOCK_PX, width // BLOCK_PX
    span, side = 2 * reach + 1, BLOCK_PX + 2 * reach
    centres = np.empty((rows * columns, 2), np.float32)
    shifts = np.empty((rows * columns, 2), np.int32)
    surfaces = np.empty((rows * columns, span, span), np.float32)
    # A block is laid out with the row length of its window, so each shift is one long dot product.
    stride = 2 * side
    block = np.zeros(BLOCK_PX * stride, np.int16)
    window = np.zeros((side + 1) * stride, np.int16)
    tx, ty, s, r = motion
    count = 0
    for row in range(rows):
        for column in range(row % step, columns, step):
            left = width % BLOCK_PX // 2 + column * BLOCK_PX
            top = height % BLOCK_PX // 2 + row * BLOCK_PX
            _copy_square(reference, left, top, BLOCK_PX, block, stride)
            energy = _dot(block, block, 0)
            if energy < _ENERGY_FLOOR / 4:
                continue
            x, y = left + (BLOCK_PX - width) / 2, top + (BLOCK_PX - height) / 2
            shift_x, shift_y = round(tx + s * x - r * y), round(ty + r * x + s * y)
            window[:] = 0
            _copy_square(
                moving, left + shift_x - reach, top + shift_y - reach, side, window, stride
            )
            other = _dot(window, window, 0) * (BLOCK_PX / side) ** 2
            if other < _ENERGY_FLOOR / 4:
                continue
            scale = np.float32(1 / (np.sqrt(energy * other) + _ENERGY_FLOOR))
            for dy in range(span):
                for dx in range(span):
                    surfaces[count, dy, dx] = scale * _dot(block, window, dy * stride + 2 * dx)
            centres[count], shifts[count] = (x, y), (shift_x, shift_y)
            count += 1
    return centres[:count], shifts[:count], surfaces[:count]
