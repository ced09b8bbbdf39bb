"""Every encoder that the `encoders` setting can name."""

from collections.abc import Callable, Iterable

import numpy as np

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.evidence import patch_evidence
from nirscene.pipeline.heads.blocks import Block, Blocks, Encoder
from nirscene.pipeline.heads.fisher import FisherEncoder
from nirscene.pipeline.heads.network import NetworkEncoder
from nirscene.pipeline.heads.registry import EncoderName
from nirscene.pipeline.settings import Settings
from nirscene.pipeline.stages import Features
from nirscene.pipeline.tiles import TILES, describe_tiles
from nirscene.pipeline.weights import Weights


class MsiftEncoder:
    """What the attended patches are made of, wherever they are."""

    def __init__(self, settings: Settings, weights: Weights, threads: int) -> None:
        self._fisher = FisherEncoder(weights, threads)

    def encode(self, features: Features) -> Blocks:
        outputs = self._fisher.encode(features)
        # The keypoint sampler measures no levels.
        blocks = Block.DESCRIPTORS, Block.LEVELS, Block.WORDS
        return {block: outputs[block].ravel() for block in blocks if block in outputs}

    def evidence(self, features: Features, contrasts: Blocks, typical: Blocks) -> Floats:
        def log_odds(some: Features) -> float:
            encoded = self.encode(some)
            return sum(float(contrasts[b] @ encoded[b]) for b in encoded if b in contrasts)

        return patch_evidence(features, log_odds)


class TileEncoder:
    """What is where in the frame. It has nothing to learn."""

    def __init__(self, settings: Settings, weights: Weights, threads: int) -> None: ...

    def encode(self, features: Features) -> Blocks:
        assert features.bands is not None
        return {Block.TILES: describe_tiles(features.bands).ravel()}

    def evidence(self, features: Features, contrasts: Blocks, typical: Blocks) -> Floats:
        if Block.TILES not in contrasts:  # only the checks read them
            return np.zeros((TILES, TILES), np.float32)
        surprise = self.encode(features)[Block.TILES] - typical[Block.TILES]
        parts: Floats = (contrasts[Block.TILES] * surprise).reshape(TILES, TILES, -1).sum(axis=2)
        return parts


ENCODERS: dict[EncoderName, Callable[[Settings, Weights, int], Encoder]] = {
    "msift": MsiftEncoder,
    "tiles": TileEncoder,
    "network": NetworkEncoder,
}


def build_encoders(
    names: Iterable[EncoderName], settings: Settings, weights: Weights, threads: int = 1
) -> list[Encoder]:
    return [ENCODERS[name](settings, weights, threads) for name in names]


def encode(encoders: Iterable[Encoder], features: Features) -> Blocks:
    """The blocks of all those encoders."""
    return {block: values for one in encoders for block, values in one.encode(features).items()}
