"""Whether a view is near enough to a training example for the classifier to be believed."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.dense.cells import ORIENTATIONS
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.heads.blocks import Block, Blocks
from nirscene.pipeline.tiles import TILES
from nirscene.pipeline.weights import Weights

_WINDOWS = TILES // 2  # windows of 2×2 tiles, along each side
_FAINT_LAYOUT = 0.5  # added to a layout's squared length, so that a blank one stays near zero


class Criterion(StrEnum):
    """A way to compare views. Each sums up a view in a signature of shape (parts, L)."""

    MATERIALS = "materials"  # what it is made of
    LAYOUT = "layout"  # where its edges are, however strong they are; format 2 only
    DETAILS = "details"  # what is in each window of 2×2 tiles; every window must match


def _materials(blocks: Blocks) -> Floats:
    return blocks[Block.WORDS][None]


def _layout(blocks: Blocks) -> Floats:
    edges = blocks[Block.TILES].reshape(TILES**2, -1)[:, :ORIENTATIONS].reshape(1, -1)
    edges = edges - edges.mean()
    return np.asarray(edges / np.sqrt(np.einsum("pl,pl->", edges, edges) + _FAINT_LAYOUT))


def _details(blocks: Blocks) -> Floats:
    windows = blocks[Block.TILES].reshape(_WINDOWS, 2, _WINDOWS, 2, -1).mean(axis=(1, 3))
    return np.reshape(windows, (_WINDOWS**2, -1))


SIGNATURES: dict[Criterion, Callable[[Blocks], Floats]] = {
    Criterion.MATERIALS: _materials,
    Criterion.LAYOUT: _layout,
    Criterion.DETAILS: _details,
}


@dataclass(frozen=True)
class Prototypes:
    """Signatures of some training examples, and how far from the nearest a view may be."""

    signatures: Floats  # (P, parts, L)
    limit: float

    @classmethod
    def read(cls, weights: Weights) -> Self:
        signatures = weights.rows("signatures", 3)
        if not signatures.size:
            raise ModelError("the model stores no examples to compare with")
        return cls(signatures, weights.number("limit"))

    def as_weights(self) -> Weights:
        limit = Weights({"limit": np.array(self.limit)})
        return Weights.of_rows("signatures", self.signatures) | limit

    def distance(self, signature: Floats) -> float:
        """The distance to the nearest stored signature, taken in the part that differs most."""
        if signature.shape != self.signatures.shape[1:]:
            raise ModelError("the stored examples do not match the encoder")
        offsets = self.signatures - signature
        return float(np.sqrt(np.einsum("pwl,pwl->pw", offsets, offsets).max(axis=1).min()))


@dataclass(frozen=True)
class Familiarity:
    """A view must be familiar by every criterion that training chose."""

    criteria: dict[Criterion, Prototypes]

    @classmethod
    def read(cls, weights: Weights) -> Self:
        parts = {criterion: weights.part(criterion) for criterion in Criterion}
        return cls(
            {criterion: Prototypes.read(part) for criterion, part in parts.items() if part.arrays}
        )

    def as_weights(self) -> Weights:
        weights = Weights()
        for criterion, prototypes in self.criteria.items():
            weights |= prototypes.as_weights().as_part(criterion)
        return weights

    def admits(self, blocks: Blocks) -> bool:
        """Whether the view with these blocks is within every criterion's limit."""
        try:
            return all(
                prototypes.distance(SIGNATURES[criterion](blocks)) <= prototypes.limit
                for criterion, prototypes in self.criteria.items()
            )
        except KeyError:
            raise ModelError("the stored examples do not match the encoder") from None
