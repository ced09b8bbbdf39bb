"""How far from every training view an input may be before it counts as unfamiliar."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from nirscene.offline.training.scene.encoding import Rows
from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.heads.blocks import Blocks
from nirscene.pipeline.heads.familiarity import SIGNATURES, Aspect, Familiarity, Prototypes

_ADMITTED = 0.98  # of held-out examples, relit ones included
_MARGIN = 1.15
_PROTOTYPES = {Aspect.MATERIALS: 96, Aspect.LAYOUT: 24, Aspect.DETAILS: 48}  # some 25 kB each
# Ten examples, or one burst, show little of how a view varies, so a limit is never below this.
# Layouts 1.15 apart have a correlation of a third: about what a real view keeps of itself from
# day to night, and more than nine unrelated views in ten have.
_LEAST_LIMIT = {Aspect.MATERIALS: 0.45, Aspect.LAYOUT: 1.15, Aspect.DETAILS: 0.01}


def fit_familiarity(rows: Rows, aspects: Iterable[Aspect]) -> tuple[Familiarity, Indices]:
    """The limits, and (N,) whether each example was within them while it was held out."""
    fitted = {aspect: _fit(rows, aspect) for aspect in aspects}
    familiar = np.all([within for _, within in fitted.values()], axis=0)
    return Familiarity({aspect: own for aspect, (own, _) in fitted.items()}), familiar


def _fit(rows: Rows, aspect: Aspect) -> tuple[Prototypes, Indices]:
    signatures = _signatures(rows.blocks, aspect)

    def prototypes_of(chosen: Indices) -> Prototypes:
        return Prototypes(_spread_out(signatures[chosen], _PROTOTYPES[aspect]), np.inf)

    held_out = np.zeros(len(signatures))
    for fold in np.unique(rows.fold):
        others = prototypes_of(rows.original[rows.fold[rows.original] != fold])
        inside = (rows.fold == fold) & ~rows.mirrored
        held_out[inside] = [others.distance(signature) for signature in signatures[inside]]
    admits_own = _MARGIN * float(np.quantile(held_out[~rows.mirrored], _ADMITTED))
    limit = max(admits_own, _LEAST_LIMIT[aspect])
    return replace(prototypes_of(rows.original), limit=limit), held_out[rows.original] <= limit


def _signatures(stacked: Blocks, aspect: Aspect) -> Floats:
    views = (dict(zip(stacked, row, strict=True)) for row in zip(*stacked.values(), strict=True))
    return np.stack([SIGNATURES[aspect](blocks) for blocks in views])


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
