"""The `scene` and `fused` heads as model format 2 stores them. Nothing writes it any more.

Its `fused` has two classifiers. The second also reads the network, and is asked only when the
first is unsure.
"""

import numpy as np

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.heads.blocks import Block, Blocks
from nirscene.pipeline.heads.encoders import build_encoders, encode
from nirscene.pipeline.heads.fisher import FisherEncoder
from nirscene.pipeline.heads.network import NetworkRunner, mean_evidence, over_tiles, pooled
from nirscene.pipeline.heads.scene import DecisionRule, SceneHead
from nirscene.pipeline.settings import Settings
from nirscene.pipeline.stages import Decision, Features, Head
from nirscene.pipeline.weights import Weights


def build_format2_head(settings: Settings, weights: Weights, threads: int) -> Head:
    rule, fisher = DecisionRule.read(weights, "msift"), FisherEncoder(weights, threads)
    encoders = build_encoders(rule.needed_of(["msift"]), settings, weights, threads)
    alone = SceneHead(encoders, rule, fisher)
    if "network" not in settings.encoder_names:
        return alone
    encoders = [*encoders, _PooledOutputs(NetworkRunner(settings, weights, threads))]
    together = SceneHead(encoders, DecisionRule.read(weights, "fusion"), fisher)
    return _Cascade(alone, together, weights.number("sure"))


class _Cascade(Head):
    def __init__(self, alone: SceneHead, together: SceneHead, sure: float) -> None:
        self._alone, self._together, self._sure = alone, together, sure

    def decide(self, features: Features) -> Decision:
        blocks = encode(self._alone.encoders, features)
        first = self._alone.decide_from(blocks, features)
        if first.probabilities.max() >= self._sure:
            return first
        blocks |= self._together.encoders[-1].encode(features)
        return self._together.decide_from(blocks, features)

    def describe(self, features: Features) -> tuple[Floats, Floats]:
        return self._together.describe(features)


class _PooledOutputs:
    """The encoder of `Block.FORMAT2_NETWORK`."""

    def __init__(self, network: NetworkRunner) -> None:
        self._network = network

    def encode(self, features: Features) -> Blocks:
        maps = self._network.feature_maps(features.view)
        return {Block.FORMAT2_NETWORK: np.concatenate([pooled(one) for one in maps])}

    def evidence(self, features: Features, contrasts: Blocks, typical: Blocks) -> Floats:
        maps = self._network.feature_maps(features.view)
        ends = np.cumsum([len(one) for one in maps])[:-1]
        by_map = (np.split(blocks[Block.FORMAT2_NETWORK], ends) for blocks in (contrasts, typical))
        parts = [
            over_tiles(mean_evidence(one, np.ones(one.shape[1:]), contrast, usual))
            for one, contrast, usual in zip(maps, *by_map, strict=True)
        ]
        return np.asarray(np.sum(parts, axis=0))
