"""The `scene` and `fused` heads as model format 1 stores them: each classifier is an ONNX graph."""

import numpy as np

from nirscene.pipeline.arrays import Floats, softmax
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.graphs import Graph
from nirscene.pipeline.heads.fisher import FisherEncoder
from nirscene.pipeline.heads.network import NetworkRunner, pooled
from nirscene.pipeline.settings import Settings
from nirscene.pipeline.stages import Decision, Features, Head, Reason
from nirscene.pipeline.weights import Weights


class Format1Head(Head):
    """Runs models that the first release trained. Nothing writes this format any more."""

    def __init__(self, settings: Settings, weights: Weights, threads: int) -> None:
        self._fisher, self._network = FisherEncoder(weights, threads), None
        self._alone = _GraphClassifier(weights, "classifier")
        if "network" in settings.encoder_names:
            self._network = NetworkRunner(settings, weights, threads)
            self._together = _GraphClassifier(weights, "fusion")
            self._sure = weights.number("cascade_confidence")

    def decide(self, features: Features) -> Decision:
        blocks = self._fisher.encode(features, **features.format1_layouts())
        first = self._alone.decide(blocks)
        if not self._network or (first.doubt is None and first.probabilities.max() >= self._sure):
            return first
        for number, feature_map in enumerate(self._network.feature_maps(features.view)):
            blocks[f"network{number}_block"] = pooled(feature_map)[None]
        return self._together.decide(blocks)


class _GraphClassifier:
    """A graph from the encoder's outputs to calibrated logits, and a novelty whose limit is 1."""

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
