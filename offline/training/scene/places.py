"""Learn how each class looks at each tile, for the check on views between two states."""

import numpy as np

from nirscene.offline.training.scene.encoding import Rows
from nirscene.pipeline.heads.blocks import Block
from nirscene.pipeline.heads.places import DECISIVE, Places
from nirscene.pipeline.tiles import TILES

_LEAST_SPREAD = 0.015  # of a tile's values: the examples of one burst hardly vary at all


def fit_places(rows: Rows) -> Places | None:
    """None if no tile tells any two classes apart by itself."""
    if Block.TILES not in rows.blocks:
        return None
    labels = rows.label[~rows.mirrored]
    values = rows.blocks[Block.TILES][~rows.mirrored].reshape(len(labels), TILES**2, -1)
    means = np.stack([values[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    offsets = (values - means[labels]).transpose(1, 0, 2)
    covariances = offsets.transpose(0, 2, 1) @ offsets / len(labels)
    floor = _LEAST_SPREAD**2 * np.eye(values.shape[2])
    whitening = np.linalg.cholesky(np.linalg.inv(covariances + floor))
    means = np.einsum("cpl,plk->cpk", means, whitening)
    widest = np.max([np.linalg.norm(means - own, axis=2).max(axis=0) for own in means], axis=0)
    tiles = np.flatnonzero(widest > DECISIVE)
    return Places(tiles, whitening[tiles], means[:, tiles]) if len(tiles) else None
