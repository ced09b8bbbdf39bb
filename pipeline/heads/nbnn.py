"""Naive Bayes nearest neighbour (MSIFT paper, classifier), searched by matrix products."""

import numpy as np

from nirscene.pipeline.arrays import softmax
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.graphs import Graph
from nirscene.pipeline.stages import Decision, Features
from nirscene.pipeline.weights import Weights


class NbnnHead:
    """The `nearest` graph gives each descriptor's squared distance to each class, less its |d|²."""

    def __init__(self, weights: Weights, classes: int, threads: int) -> None:
        self._nearest, self._classes = Graph(weights.graph("nearest"), threads), classes

    def decide(self, features: Features) -> Decision:
        """The smallest sum wins. Logits are the sums in standard errors, and not calibrated."""
        count = len(features.descriptors)
        if count == 0:
            return Decision(np.full(self._classes, 1 / self._classes), "weak evidence")
        distances = self._nearest.run({"descriptors": features.descriptors}).get("distances")
        if distances is None or distances.shape != (count, self._classes):
            raise ModelError("the nearest-neighbour graph has the wrong outputs")
        excess = distances - distances.mean(axis=1, keepdims=True, dtype=np.float64)
        return Decision(softmax(-excess.sum(axis=0) / (excess.std() * np.sqrt(count) + 1e-9)))
