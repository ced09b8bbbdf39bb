"""Suggest a region of interest, where training found that the classes differ in one part."""

import numpy as np

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.settings import Region
from nirscene.pipeline.tiles import TILES

_MIN_INFORMATION = 0.25  # at the best tile; less may be chance
_TELLING = 0.6  # of the best tile's information
_MAX_AREA = 0.4  # of the view: a larger region is not worth drawing
_MARGIN_TILES = 0.25


def suggest_region(information: Floats, view: Region) -> Region | None:
    """The box around the telling tiles of (TILES, TILES) `information`, which covers `view`."""
    rows, columns = np.nonzero(information >= _TELLING * information.max())
    first = np.maximum(np.array([columns.min(), rows.min()]) - _MARGIN_TILES, 0) / TILES
    last = np.minimum(np.array([columns.max(), rows.max()]) + 1 + _MARGIN_TILES, TILES) / TILES
    if information.max() < _MIN_INFORMATION or (last - first).prod() > _MAX_AREA:
        return None
    corner, size = (view.left, view.top), (view.right - view.left, view.bottom - view.top)
    (left, top), (right, bottom) = np.round(np.array([first, last]) * size + corner, 3).tolist()
    if left == right or top == bottom:
        return None
    return Region(left=left, top=top, right=right, bottom=bottom)
