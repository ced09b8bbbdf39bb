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


class FisherEncoder:
    """Describes a view by a few named vectors, called blocks."""

    def __init__(self, weights: Weights, threads: int = 1) -> None:
        self._graph = Graph(weights.graph("encoder"), threads)

    def encode(self, features: Features) -> dict[str, Floats]:
        return self._graph.run(encoder_inputs(features))


class LinearClassifier:
    """The graph `name` turns blocks into calibrated logits, and a novelty whose limit is 1."""

    def __init__(self, weights: Weights, name: str) -> None:
        self._graph = Graph(weights.graph(name))
        self._min_confidence = weights.number(f"{name}_min_confidence")

    def decide(self, blocks: dict[str, Floats]) -> Decision:
        outputs = self._graph.run(blocks)
        logits, novelty = outputs.get("logits"), outputs.get("novelty")
        if logits is None or novelty is None or not logits.size or novelty.size != 1:
            raise ModelError("a classifier graph has the wrong outputs")
        probabilities = softmax(logits.ravel().astype(np.float64))
        doubt: Reason | None = None
        if novelty.item() > 1:
            doubt = "unfamiliar"
        elif probabilities.max() < self._min_confidence:
            doubt = "weak evidence"
        return Decision(probabilities, doubt)


class FisherHead:
    def __init__(self, weights: Weights, threads: int) -> None:
        self._encoder = FisherEncoder(weights, threads)
        self._classifier = LinearClassifier(weights, "classifier")

    def decide(self, features: Features) -> Decision:
        return self._classifier.decide(self._encoder.encode(features))
