"""Fisher vectors of a view's attended patches, computed by the model's `encoder` graph."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.graphs import shared_graph
from nirscene.pipeline.stages import Features
from nirscene.pipeline.weights import Weights


def patch_heights(features: Features) -> Floats:
    """(N, 1) each patch's place in the frame, from −0.5 at the top to 0.5 at the bottom."""
    return features.frames[:, 1:2] * np.float32(1 / features.view.size[1]) - np.float32(0.5)


@dataclass(frozen=True)
class EncoderGraph:
    """The Fisher encoder's part of the model file. `offline.export.encoder` builds it."""

    content: bytes  # ONNX

    @classmethod
    def read(cls, weights: Weights) -> Self:
        return cls(weights.graph("encoder"))

    def as_weights(self) -> Weights:
        return Weights(graphs={"encoder": self.content})


class FisherEncoder:
    """Runs a model's `EncoderGraph`."""

    def __init__(self, weights: Weights, threads: int = 1) -> None:
        self._graph = shared_graph(EncoderGraph.read(weights).content, threads)

    def encode(self, features: Features, **more_inputs: Floats) -> dict[str, Floats]:
        """The graph's outputs, by name."""
        heights = patch_heights(features)
        attention = np.ones_like(heights) if features.attention is None else features.attention
        inputs = {
            "descriptors": features.descriptors,
            "levels": features.levels,
            "heights": heights,
            "attention": attention.reshape(-1, 1),
        }
        return self._graph.run(inputs | more_inputs)

    def reduce(self, features: Features) -> Floats:
        """The patches' (N, D) descriptors after PCA."""
        reduced = self.encode(features).get("reduced")
        if reduced is None or reduced.ndim != 2:
            raise ModelError("the encoder graph has the wrong outputs")
        return reduced[:, :-1]  # the last column is the patch's height
