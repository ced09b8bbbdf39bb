"""Naive Bayes nearest neighbour (MSIFT paper, classifier), searched by matrix products."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nirscene.pipeline.arrays import Floats, softmax
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.graphs import Graph
from nirscene.pipeline.manifest import Manifest
from nirscene.pipeline.stages import Decision, Features, Head, Reason
from nirscene.pipeline.weights import Weights


@dataclass(frozen=True)
class NearestGraph:
    """NBNN's part of the model file: an ONNX graph that holds every training descriptor.

    It gives each descriptor d its squared distance to the nearest one of each class, less |d|².
    """

    content: bytes

    @classmethod
    def read(cls, weights: Weights) -> Self:
        return cls(weights.graph("nearest"))

    def as_weights(self) -> Weights:
        return Weights(graphs={"nearest": self.content})


def build_head(manifest: Manifest, weights: Weights, threads: int) -> Head:
    return NbnnHead(NearestGraph.read(weights), len(manifest.classes), threads)


class NbnnHead(Head):
    """Answers with the class whose stored descriptors are nearest to the view's, in sum."""

    def __init__(self, nearest: NearestGraph, classes: int, threads: int) -> None:
        self._nearest, self._classes = Graph(nearest.content, threads), classes

    def decide(self, features: Features) -> Decision:
        doubt: Reason | None = None if len(features.descriptors) else "weak evidence"
        return Decision(self.probabilities(features.descriptors), doubt)

    def probabilities(self, descriptors: Floats) -> Floats:
        """The class with the smallest sum of distances is the most probable.

        The logits are those sums in standard errors, so the probabilities are not calibrated.
        """
        count = len(descriptors)
        if count == 0:
            return softmax(np.zeros(self._classes))
        distances = self._nearest.run({"descriptors": descriptors}).get("distances")
        if distances is None or distances.shape != (count, self._classes):
            raise ModelError("the nearest-neighbour graph has the wrong outputs")
        excess = distances - distances.mean(axis=1, keepdims=True, dtype=np.float64)
        return softmax(-excess.sum(axis=0) / (excess.std() * np.sqrt(count) + 1e-9))
