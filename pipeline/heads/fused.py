"""Fisher vectors together with a pretrained network, which runs only when they are unsure."""

import numpy as np

from nirscene.pipeline.arrays import Floats, unit_rows
from nirscene.pipeline.colour import mix_bands
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.graphs import Graph
from nirscene.pipeline.heads.fisher import FisherEncoder, LinearClassifier
from nirscene.pipeline.settings import NetworkSettings
from nirscene.pipeline.stages import Decision, Features
from nirscene.pipeline.view import View, shrink
from nirscene.pipeline.weights import Weights


class NetworkEncoder:
    """Takes (1, 3, H, W); each output, averaged over any spatial axes, becomes one block."""

    def __init__(self, settings: NetworkSettings, weights: Weights, threads: int = 1) -> None:
        self._graph = Graph(weights.graph("network"), threads)
        self._normalise = weights.array("network_normalise", (3, 5))
        shapes = list(self._graph.input_shapes.items())
        if len(shapes) != 1 or len(shapes[0][1]) != 4:
            raise ModelError("the network must have one input, of shape (1, 3, height, width)")
        self._input, shape = shapes[0]
        height, width = (side if isinstance(side, int) else settings.side_px for side in shape[2:])
        if not 0 < min(width, height) <= max(width, height) <= 1024:
            raise ModelError(f"the network's input is {width}×{height}; the limit is 1024 a side")
        self._size = width, height

    def encode(self, view: View) -> dict[str, Floats]:
        picture = mix_bands(View(shrink(view.rgb, self._size), None, view.box), self._normalise)
        outputs = self._graph.run({self._input: picture[None]}).values()
        return {f"network{i}_block": unit_rows(_pooled(out)) for i, out in enumerate(outputs)}


def _pooled(output: Floats) -> Floats:
    """(1, C), (1, tokens, C) or (1, C, h, w) -> (1, C)."""
    pooled: Floats = output.mean(axis={3: (1,), 4: (2, 3)}.get(output.ndim, ()))
    return np.reshape(pooled, (1, -1))


class FusedHead:
    def __init__(self, settings: NetworkSettings, weights: Weights, threads: int) -> None:
        self._fisher = FisherEncoder(weights, threads)
        self._network = NetworkEncoder(settings, weights, threads)
        self._alone = LinearClassifier(weights, "classifier")
        self._together = LinearClassifier(weights, "fusion")
        self._sure = weights.number("cascade_confidence")

    def decide(self, features: Features) -> Decision:
        blocks = self._fisher.encode(features)
        first = self._alone.decide(blocks)
        if first.doubt is None and first.probabilities.max() >= self._sure:
            return first
        return self._together.decide(blocks | self._network.encode(features.view))
