"""How far from every training view an input may be before it counts as unfamiliar."""

from dataclasses import replace

import numpy as np

from nirscene.offline.training.scene.encoding import Rows
from nirscene.pipeline.arrays import Floats, Indices, Mask
from nirscene.pipeline.heads.blocks import Block, Blocks
from nirscene.pipeline.heads.familiarity import SIGNATURES, Criterion, Familiarity, Prototypes

# Of held-out examples and their relit copies. Details need not admit the quarter under a lamp.
_ADMITTED = {Criterion.MATERIALS: 0.98, Criterion.DETAILS: 0.72}
_MARGIN = 1.15  # the limit is this many times the distance that admits that share
# How many examples are stored to compare with. Details take some 25 kB each.
_PROTOTYPES = {Criterion.MATERIALS: 96, Criterion.DETAILS: 48}
# Ten examples, or one burst, show little of how a view varies, so a limit is never below this.
_LEAST_LIMIT = {Criterion.MATERIALS: 0.4, Criterion.DETAILS: 0.01}


def fit_familiarity(rows: Rows, strict: bool) -> tuple[Familiarity, Mask]:
    """The limits, and (N,) whether each example was within them while it was held out.

    With `strict`, a view must also match an example in every part.
    """
    criteria = [Criterion.MATERIALS] if Block.WORDS in rows.blocks else []
    if strict and Block.TILES in rows.blocks:
        criteria.append(Criterion.DETAILS)
    fitted = {criterion: _fit(rows, criterion) for criterion in criteria}
    familiar = np.ones(len(rows.original), bool)
    for _, within in fitted.values():
        familiar &= within
    return Familiarity({criterion: own for criterion, (own, _) in fitted.items()}), familiar


def _fit(rows: Rows, criterion: Criterion) -> tuple[Prototypes, Mask]:
    signatures = _signatures(rows.blocks, criterion)

    def prototypes_of(chosen: Indices) -> Prototypes:
        return Prototypes(_spread_out(signatures[chosen], _PROTOTYPES[criterion]), np.inf)

    held_out = np.zeros(len(signatures))
    for fold in np.unique(rows.fold):
        others = prototypes_of(rows.original[rows.fold[rows.original] != fold])
        inside = (rows.fold == fold) & ~rows.mirrored
        held_out[inside] = [others.distance(signature) for signature in signatures[inside]]
    admits_own = _MARGIN * float(np.quantile(held_out[~rows.mirrored], _ADMITTED[criterion]))
    limit = max(admits_own, _LEAST_LIMIT[criterion])
    return replace(prototypes_of(rows.original), limit=limit), held_out[rows.original] <= limit


def _signatures(stacked: Blocks, criterion: Criterion) -> Floats:
    views = (dict(zip(stacked, row, strict=True)) for row in zip(*stacked.values(), strict=True))
    return np.stack([SIGNATURES[criterion](blocks) for blocks in views])


def _spread_out(signatures: Floats, most: int) -> Floats:
    """Farthest-point sampling: every signature ends up near a prototype, rare ones too."""
    if len(signatures) <= most:
        return signatures
    flat = signatures.reshape(len(signatures), -1)
    lengths = (flat**2).sum(axis=1)
    chosen, gaps = [0], np.full(len(flat), np.inf)
    while len(chosen) < most:
        last = chosen[-1]
        gaps = np.minimum(gaps, lengths + lengths[last] - 2 * (flat @ flat[last]))
        chosen.append(int(gaps.argmax()))
    return signatures[chosen]
