"""Which parts of a view spoke for an answer, found by leaving each part's patches out."""

from collections.abc import Callable

import numpy as np

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.stages import Features
from nirscene.pipeline.tiles import TILES, tile_of

_WINDOW_TILES = 2  # patches are left out in windows this many tiles wide: a quarter of the work


def patch_evidence(features: Features, log_odds: Callable[[Features], float]) -> Floats:
    """(TILES, TILES): how far `log_odds` falls without the patches there.

    A window's evidence is shared among its patches by their attention.
    """
    tiles = tile_of(features.frames, features.view.size)
    rows, columns = np.divmod(tiles, TILES)
    windows = rows // _WINDOW_TILES * TILES + columns // _WINDOW_TILES
    shares = np.ones(len(tiles)) if features.attention is None else features.attention.copy()
    with_all = log_odds(features)
    for window in np.unique(windows):
        inside = windows == window
        shares[inside] *= (with_all - log_odds(features.only(~inside))) / shares[inside].sum()
    return np.bincount(tiles, shares, TILES**2).reshape(TILES, TILES).astype(np.float32)
