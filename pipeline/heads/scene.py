"""The head of the `scene` and `fused` presets: a linear classifier on its encoders' blocks.

It doubts its answer if the telling part of the view is hidden, if the view is unlike every
example or between two states, or if the runner-up is too close.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from nirscene.pipeline.arrays import Floats, Mask
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.heads.blocks import Block, Blocks, Encoder
from nirscene.pipeline.heads.encoders import encode
from nirscene.pipeline.heads.familiarity import Criterion, Familiarity
from nirscene.pipeline.heads.fisher import FisherEncoder
from nirscene.pipeline.heads.linear import LinearClassifier
from nirscene.pipeline.heads.places import Places
from nirscene.pipeline.heads.registry import EncoderName
from nirscene.pipeline.stages import Decision, Features, Head, Reason
from nirscene.pipeline.weights import Weights

CLEAR, HIDDEN = 0, 1  # the classes of `DecisionRule.visibility`


@dataclass(frozen=True)
class DecisionRule:
    """Everything that turns blocks into an answer, as a model file holds it."""

    classifier: LinearClassifier
    min_odds: float  # an answer must be this many times as probable as the runner-up
    has_lookalike: Mask  # (classes,) those that these bands cannot tell apart; never named
    familiarity: Familiarity
    visibility: LinearClassifier | None  # tells clear views from hidden ones; not in format 2
    places: Places | None

    @classmethod
    def read(cls, weights: Weights, classifier_name: str = "classifier") -> Self:
        classifier = LinearClassifier.read(weights.part(classifier_name))
        has_lookalike = np.zeros(len(classifier.bias), bool)
        if "has_lookalike" in weights.arrays:
            has_lookalike = weights.array("has_lookalike", has_lookalike.shape, np.bool_)
        visibility, places = weights.part("visibility"), Places.read(weights.part("places"))
        if places and len(places.means) != len(classifier.bias):
            raise ModelError("the stored places do not match the classifier")
        return cls(
            classifier,
            weights.number("min_odds"),
            has_lookalike,
            Familiarity.read(weights.part("familiar")),
            LinearClassifier.read(visibility) if visibility.arrays else None,
            places,
        )

    def as_weights(self) -> Weights:
        return (
            Weights({"min_odds": np.array(self.min_odds), "has_lookalike": self.has_lookalike})
            | self.classifier.as_weights().as_part("classifier")
            | self.familiarity.as_weights().as_part("familiar")
            | (self.visibility.as_weights().as_part("visibility") if self.visibility else Weights())
            | (self.places.as_weights().as_part("places") if self.places else Weights())
        )

    def needed_of(self, names: Iterable[EncoderName]) -> list[EncoderName]:
        """Those encoders, with the tiles only if they are read: training may leave them out."""
        criteria = self.familiarity.criteria.keys() - {Criterion.MATERIALS}
        needed: list[EncoderName] = [name for name in names if name != "tiles"]
        if Block.TILES in self.classifier.blocks or self.places or criteria:
            needed.append("tiles")
        return needed

    def doubt(
        self, blocks: Blocks, probabilities: Floats, hidden: bool, familiar: bool
    ) -> Reason | None:
        """Why the top class cannot be given as the answer, if it cannot."""
        if hidden:
            return "hidden"
        if not familiar:
            return "unfamiliar"
        runner_up, best = [0, *probabilities.argsort().tolist()][-2:]
        if self.places and self.places.object_to(best, runner_up, blocks[Block.TILES]):
            return "between states"
        too_close = probabilities[best] < self.min_odds * probabilities[runner_up]
        return "weak evidence" if too_close or self.has_lookalike[best] else None


def is_hidden(visibility: LinearClassifier | None, blocks: Blocks) -> bool:
    """Whether the telling part of the view is covered, smeared or blinded."""
    return visibility is not None and bool(visibility.probabilities(blocks).argmax() == HIDDEN)


class SceneHead(Head):
    """Reads a list of encoders, and does not care which they are."""

    def __init__(self, encoders: list[Encoder], rule: DecisionRule, fisher: FisherEncoder) -> None:
        """`fisher` gives `describe` its descriptors."""
        self.encoders, self._rule, self._fisher = encoders, rule, fisher

    def decide(self, features: Features) -> Decision:
        return self.decide_from(encode(self.encoders, features), features)

    def decide_from(self, blocks: Blocks, features: Features) -> Decision:
        """`decide` for a view whose blocks are at hand."""
        rule = self._rule
        probabilities = rule.classifier.probabilities(blocks)
        hidden, familiar = is_hidden(rule.visibility, blocks), rule.familiarity.admits(blocks)
        doubt = rule.doubt(blocks, probabilities, hidden, familiar)
        return Decision(probabilities, doubt, evidence=partial(self._evidence, features))

    def describe(self, features: Features) -> tuple[Floats, Floats]:
        """The (N, D) descriptors after PCA, and one vector for the whole view."""
        vector = self._rule.classifier.vector(encode(self.encoders, features))
        return self._fisher.reduce(features), vector

    def _evidence(self, features: Features, answer: int, runner_up: int) -> Floats:
        classifier = self._rule.classifier
        contrasts = classifier.contrasts(answer, runner_up)
        typical = {block: own.typical for block, own in classifier.blocks.items()}
        parts = [encoder.evidence(features, contrasts, typical) for encoder in self.encoders]
        return np.asarray(np.sum(parts, axis=0))
