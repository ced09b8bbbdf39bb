"""One vector for a picture, which needs no training, so that it is worked out only once."""

import numpy as np

from nirscene.offline.export.network import fetch_network, why_unavailable
from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.colour import mix_bands
from nirscene.pipeline.describer import view_for
from nirscene.pipeline.heads.blocks import Block
from nirscene.pipeline.heads.network import GRID_CELLS, NetworkEncoder
from nirscene.pipeline.light import measure_exposure
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.reader import shown_to
from nirscene.pipeline.settings import Settings
from nirscene.pipeline.stages import Features
from nirscene.pipeline.tiles import TILES, describe_tiles
from nirscene.pipeline.tree import AttentionMap

# From (R, G, B, NIR, 1) to grey, red against blue, and NIR.
_BANDS = np.array([[1, 1, 1, 0, 0], [1.5, 0, -1.5, 0, 0], [0, 0, 0, 3, 0]], np.float32) / 765
# These give each block about the share that it has in the classifier, on the suite's pictures.
_TILES_SCALE = 0.06
_GRID_SCALE = 0.125
_NO_PATCHES = np.zeros((0, 0), np.float32)


class Fingerprinter:
    """Uses the default network if its weights are at hand, and else only the tiles."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._network = Settings(roi=settings.roi), None
        if why_unavailable() is None:
            everywhere = AttentionMap(np.zeros((TILES, TILES), np.float32))
            weights = fetch_network(self._settings.network).as_weights() | everywhere.as_weights()
            self._network = NetworkEncoder(self._settings, weights, threads=1)

    def of(self, pair: Pair) -> Floats:
        """(D,) float32, of one length with or without NIR. Similar views are near one another."""
        view = view_for(pair, None, self._settings)
        if view.nir is not None and measure_exposure(view.rgb)[0].blind:
            view = shown_to("mono", view)
        parts = [_TILES_SCALE * _summed_in_fours(describe_tiles(mix_bands(view, _BANDS)))]
        if self._network:
            blocks = self._network.encode(Features(view, _NO_PATCHES, _NO_PATCHES, _NO_PATCHES))
            grid = blocks.pop(Block.NETWORK_GRID).reshape(-1, GRID_CELLS, GRID_CELLS)
            parts += [*blocks.values(), _GRID_SCALE * _summed_in_fours(grid.transpose(1, 2, 0))]
        return np.concatenate(parts, dtype=np.float32)


def _summed_in_fours(tiles: Floats) -> Floats:
    """(rows, columns, L) -> the sums over squares of 2×2 places, end to end."""
    rows, columns, length = tiles.shape
    return np.ravel(tiles.reshape(rows // 2, 2, columns // 2, 2, length).sum(axis=(1, 3)))
