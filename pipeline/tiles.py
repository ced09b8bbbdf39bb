"""What is where in the frame: edges and band levels on a fixed grid of tiles.

A Fisher vector forgets position, which a fixed camera relies on. A tile describes its place in a
way that survives a change of light:

- Edges are counted by direction without their sign, so a wall that is darker than the sky by day
  and brighter by night gives the same edge. They are divided by the mean edge strength around the
  tile, and square-rooted.
- Each band's level is taken relative to the tiles around it, which ignores exposure, a colour
  cast or a gradient of light, and keeps an object that came or went.

The floors and weights were chosen by trial on footage in docs/figures.md. Stored models were
trained with them, so changing one needs a new model format.
"""

import numpy as np

from nirscene.pipeline.arrays import XY, Floats, Indices
from nirscene.pipeline.dense import cells
from nirscene.pipeline.jit import kernel
from nirscene.pipeline.view import Size

TILES = 12  # along each side, whatever the view's shape
_REACH = 2  # "around a tile" is this many tiles each way
# Added before dividing, so that a blank or black area stays near zero and is not amplified noise.
_EDGE_FLOOR = np.float32(0.003)
_BRIGHTNESS_FLOOR = np.float32(0.1)
# The weight of levels beside edges. The bands after the first vary less, so they get more.
_GREY_LEVEL_WEIGHT = np.float32(0.25)
_CHROMA_LEVEL_WEIGHT = np.float32(0.8)


def describe_tiles(bands: Floats) -> Floats:
    """(B, h, w) colour-transformed bands -> (TILES, TILES, 8 + B): edges, then levels."""
    halved = cells.halve(bands)
    edges = _pool(cells.unsigned_cells(halved[0]))
    return _relative_to_surroundings(edges, _pool(cells.halve(cells.halve(halved))))


def tile_of(frames: Floats, size: Size) -> Indices:
    """(N,) the tile under each patch's centre, counted along the rows of a view of `size`."""
    column, row = np.clip((frames[:, XY] + 0.5) * TILES // size, 0, TILES - 1).astype(int).T
    tiles: Indices = row * TILES + column
    return tiles


@kernel
def _pool_rows(values: Floats) -> Floats:
    """(rows, L) -> (TILES, L) means with triangular weights, so a small shift changes little."""
    rows, length = values.shape
    pooled = np.zeros((TILES, length), np.float32)
    radius = max(rows / TILES, 1.0)
    for tile in range(TILES):
        centre, total = (tile + 0.5) * rows / TILES - 0.5, np.float32(0)
        for row in range(max(0, int(centre - radius)), min(rows, int(centre + radius) + 1)):
            weight = np.float32(max(0.0, 1 - abs(row - centre) / radius))
            total += weight
            for i in range(length):
                pooled[tile, i] += weight * values[row, i]
        for i in range(length):
            pooled[tile, i] /= max(total, np.float32(1e-6))
    return pooled


@kernel
def _pool(planes: Floats) -> Floats:
    """(P, rows, columns) -> (P, TILES, TILES)."""
    pooled = np.empty((len(planes), TILES, TILES), np.float32)
    for plane in range(len(planes)):
        pooled[plane] = _pool_rows(np.ascontiguousarray(_pool_rows(planes[plane]).T)).T
    return pooled


@kernel
def _mean_around(plane: Floats, y: int, x: int) -> np.float32:
    total, count = np.float32(0), 0
    for row in range(max(0, y - _REACH), min(TILES, y + _REACH + 1)):
        for column in range(max(0, x - _REACH), min(TILES, x + _REACH + 1)):
            total, count = total + plane[row, column], count + 1
    return np.float32(total / count)


@kernel
def _relative_to_surroundings(edges: Floats, levels: Floats) -> Floats:
    directions = len(edges)
    tiles = np.empty((TILES, TILES, directions + len(levels)), np.float32)
    strength = edges.sum(axis=0)
    for y in range(TILES):
        for x in range(TILES):
            usual = _mean_around(strength, y, x) + _EDGE_FLOOR
            for direction in range(directions):
                tiles[y, x, direction] = np.sqrt(edges[direction, y, x] / usual)
            brightness = abs(_mean_around(levels[0], y, x)) + _BRIGHTNESS_FLOOR
            for band in range(len(levels)):
                difference = levels[band, y, x] - _mean_around(levels[band], y, x)
                weight = _CHROMA_LEVEL_WEIGHT if band else _GREY_LEVEL_WEIGHT
                tiles[y, x, directions + band] = weight * difference / brightness
    return tiles
