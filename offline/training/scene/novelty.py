"""How far from every training view an input may be before it counts as unfamiliar."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import pairwise_distances_argmin_min

from nirscene.offline.training.scene.linear import Rows
from nirscene.pipeline.arrays import Floats, Indices

_PROTOTYPES = 96
_MARGIN = 1.15
_SHARE_OF_STRANGER = 0.5


@dataclass(frozen=True)
class Novelty:
    prototypes: Floats
    limit: float  # on the distance to the nearest prototype
    familiar: Indices  # (N,) bool: whether each example passed while it was held out


def fit_novelty(rows: Rows, block: str) -> Novelty:
    """The limit admits held-out examples, relit ones included, with a margin.

    When all examples are near-duplicates that would admit almost nothing, so the limit is also at
    least part of the way to the strangers, which are surely not the same scene.
    """
    signatures, strangers = rows.blocks[block], rows.strangers[block]
    held_out = np.empty(len(signatures))
    for fold in np.unique(rows.fold):
        others = rows.original[rows.fold[rows.original] != fold]
        inside = rows.fold == fold
        held_out[inside] = _distances(signatures[inside], _spread_out(signatures[others]))
    prototypes = _spread_out(signatures[rows.original])
    admits_own = _MARGIN * np.quantile(held_out[~rows.mirrored], 0.98)
    towards_strangers = _SHARE_OF_STRANGER * np.median(_distances(strangers, prototypes))
    limit = float(max(admits_own, towards_strangers, 1e-3))
    return Novelty(prototypes, limit, held_out[rows.original] <= limit)


def _distances(signatures: Floats, prototypes: Floats) -> Floats:
    distances: Floats = pairwise_distances_argmin_min(signatures, prototypes)[1]
    return distances


def _spread_out(candidates: Floats) -> Floats:
    """Farthest-point sampling: every candidate ends up near a prototype, rare ones too."""
    if len(candidates) <= _PROTOTYPES:
        return candidates
    lengths = (candidates**2).sum(axis=1)
    chosen, gaps = [0], np.full(len(candidates), np.inf)
    while len(chosen) < _PROTOTYPES:
        last = chosen[-1]
        gaps = np.minimum(gaps, lengths + lengths[last] - 2 * (candidates @ candidates[last]))
        chosen.append(int(gaps.argmax()))
    return candidates[chosen]
