"""Naive Bayes nearest neighbour (MSIFT paper, classifier), searched by matrix products."""

import numpy as np

from nirscene.pipeline.arrays import Floats, softmax
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.graphs import Graph
from nirscene.pipeline.stages import Decision, Features, Reason
from nirscene.pipeline.weights import Weights


class NbnnHead:
    """The `nearest` graph gives each descriptor's squared distance to each class, less its |d|²."""

    def __init__(self, weights: Weights, classes: int, threads: int) -> None:
        self._nearest, self._classes = Graph(weights.graph("nearest"), threads), classes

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
