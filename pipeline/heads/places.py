"""Whether a view is in one state in some places and in another elsewhere, as a half-open door is.

The classifier adds up all the places, so a door that is mostly shut comes out as shut. Here each
place that can tell two classes apart by itself is asked by itself.

A place is a tile, and its values are whitened, so that distances are in units of how much the
examples of one class vary there. A place objects to the answer if it is *near* the runner-up's
mean. Merely being nearer is not enough, because in a new light a place is far from both.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.tiles import TILES
from nirscene.pipeline.weights import Weights

DECISIVE = 4.0  # a place has a say if two classes' means are further apart there than this
_NEAR = 0.55  # of that distance
# Shares of all the say. If few places are near either class, as when a new car leaves some of its
# space bare, the view is new and not between the two.
_MOST_OBJECTING = 0.08
_LEAST_RECOGNISED = 0.25


@dataclass(frozen=True)
class Places:
    """The tiles at which some two classes are plainly different, and each class's look there."""

    tiles: Indices  # (P,) counted along the rows
    whitening: Floats  # (P, L, L)
    means: Floats  # (classes, P, L), whitened

    @classmethod
    def read(cls, weights: Weights) -> Self | None:
        """None if the model has no such places, as one of kinds of scene has not."""
        if not weights.arrays:
            return None
        tiles = weights.array("tiles", (None,), np.uint8)
        means = weights.array("means", (None, len(tiles), None))
        if tiles.max(initial=0) >= TILES**2:
            raise ModelError("a place lies outside the view")
        length = means.shape[2]
        return cls(tiles, weights.array("whitening", (len(tiles), length, length)), means)

    def as_weights(self) -> Weights:
        return Weights(
            {
                "tiles": self.tiles.astype(np.uint8),
                "whitening": self.whitening.astype(np.float16),
                "means": self.means.astype(np.float16),
            }
        )

    def object_to(self, answer: int, runner_up: int, tile_block: Floats) -> bool:
        """Whether enough of the places look like `runner_up` to rule `answer` out."""
        if tile_block.size != TILES**2 * self.means.shape[2]:
            raise ModelError("the stored places do not match the encoder")
        values = tile_block.reshape(TILES**2, -1)[self.tiles]
        whitened = np.einsum("pl,plk->pk", values, self.whitening)
        apart = _squared_lengths(self.means[answer] - self.means[runner_up])
        say = np.clip(apart / DECISIVE**2 - 1, 0, 1)
        say /= say.sum() + 1  # one place alone is not enough
        agrees, objects = (
            _squared_lengths(whitened - self.means[label]) < _NEAR**2 * apart
            for label in (answer, runner_up)
        )
        recognised = say[agrees | objects].sum()
        return bool(say[objects].sum() > _MOST_OBJECTING and recognised > _LEAST_RECOGNISED)


def _squared_lengths(rows: Floats) -> Floats:
    lengths: Floats = np.einsum("pl,pl->p", rows, rows)
    return lengths
