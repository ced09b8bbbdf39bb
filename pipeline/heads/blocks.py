"""The vectors, called blocks, by which the `scene` and `fused` heads describe a whole view."""

from enum import StrEnum
from typing import Protocol

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.stages import Features


class Block(StrEnum):
    """The kinds of block. Model files use these values as names, so they must not change."""

    DESCRIPTORS = "descriptors_block"  # the Fisher vector of the MSIFT descriptors
    LEVELS = "levels_block"  # the Fisher vector of the patches' band levels
    WORDS = "words"  # how the patches are shared among the descriptors' Gaussians
    TILES = "tiles"  # the edges and band levels in each tile of the frame
    NETWORK_MEANS = "network_means"  # how much of each of the network's last features there is
    NETWORK_PEAKS = "network_peaks"  # the most that any one place has of each
    NETWORK_GRID = "network_grid"  # the network's finer features, in each cell of a grid
    FORMAT2_NETWORK = "network"  # the means of all the network's outputs, end to end


Blocks = dict[Block, Floats]  # flat vectors for one view, or one row for each of several


class Encoder(Protocol):
    """Turns a described view into blocks. A head reads those of all its encoders."""

    def encode(self, features: Features) -> Blocks: ...

    def evidence(self, features: Features, contrasts: Blocks, typical: Blocks) -> Floats:
        """(TILES, TILES): each tile's part in Σ contrast · (block − typical), over its blocks."""
