"""Sums over 4×4-pixel cells, from which every dense descriptor is assembled.

Neighbouring SIFT patches share their cells, so each gradient is binned once, not sixteen times.
Three departures from Lowe's SIFT buy the speed: patches are upright, a pixel belongs to one cell,
and a gradient is split between its two nearest directions as a sum of vectors, which needs no
arctangent. Arrays are planar so that every inner loop runs along a row.
"""

import numpy as np

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.jit import kernel

CELL_PX = 4
ORIENTATIONS = 8
_ROOT_TWO = np.float32(np.sqrt(2))


@kernel
def halve(bands: Floats) -> Floats:
    """(B, h, w) -> (B, h/2, w/2) means."""
    count, height, width = bands.shape
    halved = np.empty((count, height // 2, width // 2), np.float32)
    for band in range(count):
        for y in range(height // 2):
            upper, lower = bands[band, 2 * y], bands[band, 2 * y + 1]
            for x in range(width // 2):
                total = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
                halved[band, y, x] = np.float32(0.25) * total
    return halved


@kernel
def _add_gradient(sums: Floats, x: int, gx: np.float32, gy: np.float32) -> None:
    zero = np.float32(0)
    across, down = abs(gx), abs(gy)
    sums[0, x] += max(zero, gx - down)
    sums[1, x] += max(zero, min(gx, gy))
    sums[2, x] += max(zero, gy - across)
    sums[3, x] += max(zero, min(-gx, gy))
    sums[4, x] += max(zero, -gx - down)
    sums[5, x] += max(zero, -max(gx, gy))
    sums[6, x] += max(zero, -gy - across)
    sums[7, x] += max(zero, min(gx, -gy))


@kernel
def _write_row_of_cells(sums: Floats, cells: Floats, row: int) -> None:
    """From (8, w) sums down four rows of pixels to that row of (8, rows, w/4) cell means."""
    for k in range(ORIENTATIONS):
        scale = (_ROOT_TWO if k % 2 else np.float32(1)) / np.float32(CELL_PX**2)
        line = sums[k]
        for x in range(cells.shape[2]):
            total = line[4 * x] + line[4 * x + 1] + line[4 * x + 2] + line[4 * x + 3]
            cells[k, row, x] = scale * total


@kernel
def orientation_cells(band: Floats, cells: Floats) -> None:
    """Fill (8, h/4, w/4) from (h, w): the mean gradient towards 0°, 45°, ... from x to y.

    Gradients are central differences; the outermost columns have none.
    """
    height, width = band.shape
    sums = np.empty((ORIENTATIONS, width), np.float32)
    for row in range(height // CELL_PX):
        sums[:] = 0
        for y in range(row * CELL_PX, (row + 1) * CELL_PX):
            above, here, below = band[max(y - 1, 0)], band[y], band[min(y + 1, height - 1)]
            for x in range(width - 2):
                _add_gradient(sums, x + 1, here[x + 2] - here[x], below[x + 1] - above[x + 1])
        _write_row_of_cells(sums, cells, row)


@kernel
def unsigned_cells(band: Floats) -> Floats:
    """(h, w) -> (8, h/4, w/4): as `orientation_cells`, for edges at 0°, 22.5°, ... of either sign.

    Doubling a gradient's angle, to (gx² − gy², 2·gx·gy) / |g|, makes opposite gradients equal.
    """
    height, width = band.shape
    cells = np.empty((ORIENTATIONS, height // CELL_PX, width // CELL_PX), np.float32)
    sums = np.empty((ORIENTATIONS, width), np.float32)
    for row in range(cells.shape[1]):
        sums[:] = 0
        for y in range(row * CELL_PX, (row + 1) * CELL_PX):
            above, here, below = band[max(y - 1, 0)], band[y], band[min(y + 1, height - 1)]
            for x in range(width - 2):
                gx, gy = here[x + 2] - here[x], below[x + 1] - above[x + 1]
                scale = np.float32(1) / np.sqrt(gx * gx + gy * gy + np.float32(1e-12))
                _add_gradient(sums, x + 1, (gx * gx - gy * gy) * scale, (gx + gx) * gy * scale)
        _write_row_of_cells(sums, cells, row)
    return cells


@kernel
def level_cells(band: Floats, cells: Floats) -> None:
    """Fill (2, h/4, w/4) from (h, w): each cell's mean and standard deviation."""
    width = band.shape[1]
    sums, squares = np.empty(width, np.float32), np.empty(width, np.float32)
    share = np.float32(1 / CELL_PX**2)
    for row in range(cells.shape[1]):
        a, b, c, d = band[4 * row], band[4 * row + 1], band[4 * row + 2], band[4 * row + 3]
        for x in range(width):
            sums[x] = a[x] + b[x] + c[x] + d[x]
            squares[x] = a[x] * a[x] + b[x] * b[x] + c[x] * c[x] + d[x] * d[x]
        for x in range(cells.shape[2]):
            i = 4 * x
            mean = share * (sums[i] + sums[i + 1] + sums[i + 2] + sums[i + 3])
            power = share * (squares[i] + squares[i + 1] + squares[i + 2] + squares[i + 3])
            cells[0, row, x] = mean
            cells[1, row, x] = np.sqrt(max(np.float32(0), power - mean * mean))


@kernel
def measure_level(bands: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Cells of the first band; cells and levels of all at half size; and those halved bands."""
    halved = halve(bands)
    count, rows, columns = len(bands), halved.shape[1] // 4, halved.shape[2] // 4
    chroma = np.empty((count - 1, ORIENTATIONS, rows, columns), np.float32)
    means = np.empty((count, 2, rows, columns), np.float32)
    for band in range(count):
        level_cells(halved[band], means[band])
        if band:
            orientation_cells(halved[band], chroma[band - 1])
    grey = np.empty((ORIENTATIONS, bands.shape[1] // 4, bands.shape[2] // 4), np.float32)
    orientation_cells(bands[0], grey)
    return grey, chroma, means, halved
