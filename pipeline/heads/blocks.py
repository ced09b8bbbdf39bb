"""The vectors, called blocks, by which the `scene` and `fused` heads describe a whole view."""

from enum import StrEnum

import numpy as np

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.heads.fisher import FisherEncoder
from nirscene.pipeline.heads.network import pooled
from nirscene.pipeline.stages import Features
from nirscene.pipeline.tiles import describe_tiles


class Block(StrEnum):
    """The kinds of block. Model files use these values as names, so they must not change."""

    DESCRIPTORS = "descriptors_block"  # the Fisher vector of the MSIFT descriptors
    LEVELS = "levels_block"  # the Fisher vector of the patches' band levels
    WORDS = "words"  # how the patches are shared among the descriptors' Gaussians
    TILES = "tiles"  # the edges and band levels in each tile of the frame
    NETWORK = "network"  # the network's pooled outputs, end to end


Blocks = dict[Block, Floats]  # flat vectors for one view, or one row for each of several
_FROM_PATCHES = Block.DESCRIPTORS, Block.LEVELS, Block.WORDS


def patch_blocks(encoder: FisherEncoder, features: Features) -> Blocks:
    """The blocks made of patches. The keypoint sampler measures no levels, so it has one fewer."""
    outputs = encoder.encode(features)
    return {block: outputs[block].ravel() for block in _FROM_PATCHES if block in outputs}


def msift_blocks(encoder: FisherEncoder, features: Features, *, tiles: bool) -> Blocks:
    """The blocks made of patches, and the tiles if they are wanted."""
    blocks = patch_blocks(encoder, features)
    if tiles:
        assert features.bands is not None
        blocks[Block.TILES] = describe_tiles(features.bands).ravel()
    return blocks


def network_block(feature_maps: list[Floats]) -> Floats:
    return np.concatenate([pooled(feature_map) for feature_map in feature_maps])
