"""Fisher vectors and a linear classifier, both run by onnxruntime."""

import numpy as np

from nirscene.pipeline.arrays import Floats, softmax
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.graphs import Graph
from nirscene.pipeline.stages import Decision, Features, Reason
from nirscene.pipeline.weights import Weights


def encoder_inputs(features: Features) -> dict[str, Floats]:
    """What the `encoder` graph may read. `heights` is each patch's place in the frame, ±0.5."""
    heights = features.frames[:, 1:2] * np.float32(1 / features.view.size[1]) - np.float32(0.5)
    return {
        "descriptors": features.descriptors,
        "levels": features.levels,
        "heights": heights,
        **features.whole,
    }


class FisherHead:
    """`encoder` makes one vector of a view; `classifier` gives logits, and novelty (limit 1)."""

    def __init__(self, weights: Weights, classes: int, threads: int) -> None:
        self._encoder = Graph(weights.graph("encoder"), threads)
        self._classifier = Graph(weights.graph("classifier"))
        self._min_confidence = weights.number("min_confidence")

    def decide(self, features: Features) -> Decision:
        outputs = self._classifier.run(self._encoder.run(encoder_inputs(features)))
        if set(outputs) != {"logits", "novelty"} or outputs["novelty"].size != 1:
            raise ModelError("the classifier graph has the wrong outputs")
        probabilities = softmax(outputs["logits"].ravel().astype(np.float64))
        doubt: Reason | None = None
        if outputs["novelty"].item() > 1:
            doubt = "unfamiliar"
        elif probabilities.max() < self._min_confidence:
            doubt = "weak evidence"
        return Decision(probabilities, doubt)
