"""Patches of 4×4 cells at every cell of one pyramid level: their cues and their descriptors.

Candidates come in blocks of 2×2, one cell apart; candidate `4 * block + corner` starts at cell
`(2 * row + corner // 2, 2 * column + corner % 2)`. Colour changes slowly, so the other bands are
described at half resolution, in 2×2 cells that the block's four candidates share.
"""

import numpy as np

from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.dense.cells import ORIENTATIONS
from nirscene.pipeline.jit import kernel

# The columns that the attention tree reads. The first four are the shares of the unsigned
# directions; the patch's place is in fractions of the view.
CUE_GRADIENT, CUE_Y, CUE_X = 4, 5, 6
CUES = 7
GREY_DIMENSIONS = 16 * ORIENTATIONS
CHROMA_DIMENSIONS = 4 * ORIENTATIONS
LEVELS_PER_BAND = 9
# Added to a patch's mean gradient before dividing by it, so that a blank patch stays near zero
# and does not become full-strength noise.
_GREY_FLOOR = np.float32(0.004)
_CHROMA_FLOOR = np.float32(0.002)
_CHROMA_WEIGHT = np.float32(0.5)
_CONTRAST_WEIGHT = np.float32(0.1)


@kernel
def block_grid(grey: Floats) -> tuple[int, int]:
    """Rows and columns of blocks in (8, rows, columns) cells."""
    return max(0, (grey.shape[1] - 3) // 2), max(0, (grey.shape[2] - 3) // 2)


@kernel
def write_cues(grey: Floats, cues: Floats) -> None:
    """Fill (N, CUES) for every candidate of (8, rows, columns) cells."""
    rows, columns = block_grid(grey)
    width = grey.shape[2]
    strips = np.empty((4, width), np.float32)
    line = np.empty((5, 2 * columns), np.float32)
    for y in range(2 * rows):
        for k in range(4):
            for x in range(width):
                total = np.float32(0)
                for dy in range(4):
                    total += grey[k, y + dy, x] + grey[k + 4, y + dy, x]
                strips[k, x] = total
            strip = strips[k]
            for x in range(2 * columns):
                line[k, x] = strip[x] + strip[x + 1] + strip[x + 2] + strip[x + 3]
        for x in range(2 * columns):
            total = line[0, x] + line[1, x] + line[2, x] + line[3, x]
            line[CUE_GRADIENT, x] = total + 16 * _GREY_FLOOR
        for k in range(4):
            for x in range(2 * columns):
                line[k, x] /= line[CUE_GRADIENT, x]
        first, height = 4 * (y // 2) * columns + 2 * (y % 2), np.float32((y + 2) / grey.shape[1])
        for x in range(2 * columns):
            candidate = np.uint64(first + 4 * (x // 2) + x % 2)
            for k in range(CUE_GRADIENT + 1):
                cues[candidate, k] = line[k, x]
            cues[candidate, CUE_Y] = height
            cues[candidate, CUE_X] = np.float32(x + 2) / np.float32(width)


@kernel
def _roots(cells: Floats) -> tuple[Floats, Floats]:
    """(8, rows, columns) -> square roots as (rows, 8 · columns), and each cell's total."""
    _, rows, columns = cells.shape
    roots = np.empty((rows, ORIENTATIONS * columns), np.float32)
    totals = np.empty((rows, columns), np.float32)
    for y in range(rows):
        for x in range(columns):
            total = np.float32(0)
            for k in range(ORIENTATIONS):
                total += cells[k, y, x]
                roots[y, ORIENTATIONS * x + k] = np.sqrt(cells[k, y, x])
            totals[y, x] = total
    return roots, totals


@kernel
def _write_histogram(
    roots: Floats, totals: Floats, y: int, x: int, side: int, floor: np.float32,
    weight: np.float32, descriptors: Floats, row: int, column: int,
) -> np.float32:  # fmt: skip
    """Write √(h / Σh) for `side`² cells, and return the contrast that this divides out.

    √(h / Σh) = √h / √Σh, so the roots are taken once a cell and a patch costs one scaled copy.
    """
    top, left, total = np.uint64(y), np.uint64(x), np.float32(0)
    for dy in range(side):
        for dx in range(side):
            total += totals[top + np.uint64(dy), left + np.uint64(dx)]
    total += np.float32(side * side * floor)
    scale, run = weight / np.sqrt(total), ORIENTATIONS * side
    for dy in range(side):
        source, target = np.uint64(ORIENTATIONS * x), np.uint64(column + dy * run)
        for i in range(run):
            value = roots[top + np.uint64(dy), source + np.uint64(i)]
            descriptors[np.uint64(row), target + np.uint64(i)] = scale * value
    return np.float32(_CONTRAST_WEIGHT * np.log(total / np.float32(side * side)))


@kernel
def write_descriptors(
    grey: Floats, chroma: Floats, means: Floats, chosen: Indices, cell_px: int,
    frames: Floats, descriptors: Floats, levels: Floats,
) -> None:  # fmt: skip
    """Fill a row of each output for every chosen candidate.

    `grey` is (8, rows, columns); `chroma` (B − 1, 8, ...) and `means` (B, 2, ...) have half as
    many rows and columns. A band's levels are its mean and spread in the patch's four quarters,
    then its contrast.
    """
    columns = block_grid(grey)[1]
    places = np.empty((len(chosen), 2), np.int32)
    for i in range(len(chosen)):
        block, corner = np.uint32(chosen[i] >> 2), chosen[i] & 3
        places[i, 0] = 2 * (block // np.uint32(columns)) + corner // 2
        places[i, 1] = 2 * (block % np.uint32(columns)) + corner % 2
        frames[i, 0] = (places[i, 1] + 2) * cell_px - 0.5
        frames[i, 1] = (places[i, 0] + 2) * cell_px - 0.5
        frames[i, 2], frames[i, 3] = 4 * cell_px, 0
    # Given literals, numba unrolls the copy before LLVM can vectorise it.
    two, four = int(np.int64(2)), int(np.int64(4))
    for band in range(len(means)):
        roots, totals = _roots(chroma[band - 1] if band else grey)
        column = GREY_DIMENSIONS + (band - 1) * CHROMA_DIMENSIONS
        for i in range(len(chosen)):
            y, x = places[i, 0], places[i, 1]
            if band:
                contrast = _write_histogram(
                    roots, totals, y >> 1, x >> 1, two, _CHROMA_FLOOR, _CHROMA_WEIGHT,
                    descriptors, i, column,
                )  # fmt: skip
            else:
                contrast = _write_histogram(
                    roots, totals, y, x, four, _GREY_FLOOR, np.float32(1), descriptors, i, 0
                )
            for j in range(8):
                row, left = np.uint64((y >> 1) + (j >> 1 & 1)), np.uint64((x >> 1) + (j & 1))
                levels[i, LEVELS_PER_BAND * band + j] = means[band, j >> 2, row, left]
            levels[i, LEVELS_PER_BAND * band + 8] = contrast
