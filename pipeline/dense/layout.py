"""The two layout vectors that models of format 1 read. Later models use `tiles` instead.

Stored models depend on every number here, so none may change.
"""

import numpy as np

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.dense.cells import ORIENTATIONS
from nirscene.pipeline.jit import kernel

COARSE_TILES = 4
FINE_TILES = 10
_REACH = 2  # "around a tile" is this many tiles each way
# Added before dividing, so that a blank or black tile stays near zero.
_EDGE_FLOOR = np.float32(0.02)
_BRIGHTNESS_FLOOR = np.float32(0.1)
# The weight of levels beside edges. The bands after the first vary less, so they get more.
_GREY_LEVEL_WEIGHT, _CHROMA_LEVEL_WEIGHT = 2, 5


@kernel
def _tile_means(planes: Floats, tiles: int) -> Floats:
    """(P, rows, columns) -> (P, tiles, tiles), each cell shared out by the area it covers."""
    count, rows, columns = planes.shape
    means = np.zeros((count, tiles, tiles), np.float32)
    strips = np.empty((tiles, columns), np.float32)
    scale = np.float32(tiles * tiles / (rows * columns))
    for plane in range(count):
        strips[:] = 0
        for tile in range(tiles):
            start, stop = tile * rows / tiles, (tile + 1) * rows / tiles
            for y in range(int(start), min(rows, int(stop) + 1)):
                share = scale * np.float32(min(stop, y + 1) - max(start, y))
                for x in range(columns):
                    strips[tile, x] += share * planes[plane, y, x]
        for tile in range(tiles):
            start, stop = tile * columns / tiles, (tile + 1) * columns / tiles
            for x in range(int(start), min(columns, int(stop) + 1)):
                share = np.float32(min(stop, x + 1) - max(start, x))
                for y in range(tiles):
                    means[plane, y, tile] += share * strips[y, x]
    return means


@kernel
def _edge_shares(cells: Floats, tiles: int) -> Floats:
    """Each tile's mix of edge directions, which does not depend on how brightly it is lit."""
    means = _tile_means(cells, tiles)
    for y in range(tiles):
        for x in range(tiles):
            total = _EDGE_FLOOR
            for k in range(ORIENTATIONS):
                total += means[k, y, x]
            for k in range(ORIENTATIONS):
                means[k, y, x] = np.sqrt(means[k, y, x] / total)
    return means.ravel()


@kernel
def coarse_layout(grey: Floats) -> Floats:
    """The gist of a scene, from one level's (8, rows, columns) cells."""
    return _edge_shares(grey, COARSE_TILES)


@kernel
def fine_layout(grey: Floats, means: Floats) -> Floats:
    """Edges in each tile, and each band's level there less that of the tiles around it.

    Taken relative to the brightness there, the difference ignores exposure, a cast or a gradient of
    light, and keeps an object that came or went.
    """
    levels = _tile_means(np.ascontiguousarray(means[:, 0]), FINE_TILES)
    local = np.empty_like(levels)
    for y in range(FINE_TILES):
        for x in range(FINE_TILES):
            brightness = np.float32(1)
            for band in range(len(levels)):
                total, count = np.float32(0), 0
                for j in range(max(0, y - _REACH), min(FINE_TILES, y + _REACH + 1)):
                    for i in range(max(0, x - _REACH), min(FINE_TILES, x + _REACH + 1)):
                        total, count = total + levels[band, j, i], count + 1
                if band == 0:
                    brightness = abs(total) / count + _BRIGHTNESS_FLOOR
                difference = levels[band, y, x] - total / count
                weight = _CHROMA_LEVEL_WEIGHT if band else _GREY_LEVEL_WEIGHT
                local[band, y, x] = weight * difference / brightness
    return np.concatenate((_edge_shares(grey, FINE_TILES), local.ravel()))
