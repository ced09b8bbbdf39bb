"""The head of the `scene` and `fused` presets: a linear classifier on a view's blocks.

It doubts its answer if the view is unlike every example, or if the runner-up is too close.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import cv2
import numpy as np

from nirscene.pipeline.arrays import Floats, Mask
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.evidence import patch_evidence
from nirscene.pipeline.heads.blocks import Block, Blocks, msift_blocks, network_block, patch_blocks
from nirscene.pipeline.heads.familiarity import Familiarity
from nirscene.pipeline.heads.fisher import FisherEncoder
from nirscene.pipeline.heads.format1 import Format1Head
from nirscene.pipeline.heads.linear import LinearClassifier
from nirscene.pipeline.heads.network import Network, NetworkEncoder
from nirscene.pipeline.manifest import Manifest
from nirscene.pipeline.stages import Decision, Features, Head, Reason
from nirscene.pipeline.tiles import TILES
from nirscene.pipeline.weights import Weights

NEVER = 2.0  # a confidence that no answer reaches


@dataclass(frozen=True)
class DecisionRule:
    """Everything that turns blocks into an answer, as a model file holds it."""

    familiarity: Familiarity
    min_odds: float  # an answer must be this many times as probable as the runner-up
    has_lookalike: Mask  # (classes,) those that these bands cannot tell apart; never named
    msift: LinearClassifier  # reads every block but the network's
    fusion: LinearClassifier | None = None  # also reads the network
    cascade_confidence: float = NEVER  # if `msift` is this confident, the network is not asked

    @classmethod
    def read(cls, weights: Weights) -> Self:
        msift, fusion = LinearClassifier.read(weights.part("msift")), weights.part("fusion")
        has_lookalike = np.zeros(len(msift.bias), bool)
        if "has_lookalike" in weights.arrays:
            has_lookalike = weights.array("has_lookalike", has_lookalike.shape, np.bool_)
        return cls(
            Familiarity.read(weights.part("familiar")),
            weights.number("min_odds"),
            has_lookalike,
            msift,
            LinearClassifier.read(fusion) if fusion.arrays else None,
            weights.number("sure"),
        )

    def as_weights(self) -> Weights:
        return (
            Weights({"min_odds": np.array(self.min_odds)})
            | Weights({"has_lookalike": self.has_lookalike} if self.has_lookalike.any() else {})
            | Weights({"sure": np.array(self.cascade_confidence)})
            | self.familiarity.as_weights().as_part("familiar")
            | self.msift.as_weights().as_part("msift")
            | (self.fusion.as_weights().as_part("fusion") if self.fusion else Weights())
        )

    def doubt(self, probabilities: Floats, familiar: bool) -> Reason | None:
        """Why the top class cannot be given as the answer, if it cannot."""
        if not familiar:
            return "unfamiliar"
        second, first = [0.0, *sorted(probabilities.tolist())][-2:]
        too_close = first < self.min_odds * second
        could_be_another = self.has_lookalike[probabilities.argmax()]
        return "weak evidence" if too_close or could_be_another else None


def build_head(manifest: Manifest, weights: Weights, threads: int) -> Head:
    settings, network = manifest.settings, None
    if settings.head == "fused":
        network = NetworkEncoder(Network.read(weights), settings.network.side_px, threads)
    head = Format1Head if manifest.format_version == 1 else SceneHead
    return head(weights, network, threads)


class SceneHead(Head):
    """MSIFT answers first. The `network` of a `fused` model is asked when MSIFT is unsure."""

    def __init__(self, weights: Weights, network: NetworkEncoder | None, threads: int) -> None:
        self._encoder, self._network = FisherEncoder(weights, threads), network
        self._rule = DecisionRule.read(weights)
        self._tiles = Block.TILES in self._rule.msift.blocks
        fusion = self._rule.fusion
        if (network is not None) != (fusion is not None and Block.NETWORK in fusion.blocks):
            raise ModelError("the classifiers do not match the model's head")
        if fusion and fusion.bias.shape != self._rule.msift.bias.shape:
            raise ModelError("the classifiers do not have the same classes")

    def decide(self, features: Features) -> Decision:
        rule, blocks = self._rule, msift_blocks(self._encoder, features, tiles=self._tiles)
        classifier, maps = rule.msift, []
        probabilities = classifier.probabilities(blocks)
        if self._network and rule.fusion and probabilities.max() < rule.cascade_confidence:
            classifier, maps = rule.fusion, self._network.feature_maps(features.view)
            blocks[Block.NETWORK] = network_block(maps)
            probabilities = classifier.probabilities(blocks)
        return Decision(
            probabilities,
            rule.doubt(probabilities, rule.familiarity.admits(blocks)),
            evidence=partial(self._evidence, features, classifier, blocks, maps),
        )

    def describe(self, features: Features) -> tuple[Floats, Floats]:
        """The (N, D) descriptors after PCA, and one vector for the whole view."""
        blocks = msift_blocks(self._encoder, features, tiles=self._tiles)
        if self._network:
            blocks[Block.NETWORK] = network_block(self._network.feature_maps(features.view))
        vector = (self._rule.fusion or self._rule.msift).vector(blocks)
        return self._encoder.reduce(features), vector

    def _evidence(
        self,
        features: Features,
        classifier: LinearClassifier,
        blocks: Blocks,
        maps: list[Floats],
        answer: int,
        runner_up: int,
    ) -> Floats:
        """Each tile's part in the log odds: from its patches, from itself, and from the network."""
        contrasts = {
            block: classifier.contrast(block, answer, runner_up) for block in classifier.blocks
        }

        def log_odds(some: Features) -> float:
            encoded = patch_blocks(self._encoder, some)
            return sum(float(contrasts[b] @ encoded[b]) for b in encoded if b in contrasts)

        evidence = patch_evidence(features, log_odds)
        if Block.TILES in contrasts:
            surprise = blocks[Block.TILES] - classifier.blocks[Block.TILES].typical
            evidence += (contrasts[Block.TILES] * surprise).reshape(TILES, TILES, -1).sum(axis=2)
        if maps:
            typical = classifier.blocks[Block.NETWORK].typical
            evidence += _network_evidence(maps, contrasts[Block.NETWORK], typical)
        return evidence


def _network_evidence(maps: list[Floats], contrast: Floats, typical: Floats) -> Floats:
    """Pooling is a mean, so the classifier can be applied to each place before it."""
    evidence, start = np.zeros((TILES, TILES), np.float32), 0
    for feature_map in maps:
        own = slice(start, start := start + len(feature_map))
        length = max(float(np.linalg.norm(feature_map.mean(axis=(1, 2)))), 1e-12)
        places = np.tensordot(contrast[own], feature_map, 1) / length - contrast[own] @ typical[own]
        evidence += cv2.resize(places, (TILES, TILES), interpolation=cv2.INTER_AREA) / TILES**2
    return evidence
