"""The pretrained network of the `fused` preset."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nirscene.pipeline.arrays import Floats, unit_rows
from nirscene.pipeline.colour import mix_bands
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.graphs import shared_graph
from nirscene.pipeline.view import View, shrink
from nirscene.pipeline.weights import Weights

_MAX_SIDE_PX = 1024


@dataclass(frozen=True)
class Network:
    """The network as a model file holds it."""

    graph: bytes  # ONNX, with one input of shape (1, 3, height, width)
    normalise: Floats  # (3, 5) from (R, G, B, NIR, 1) in grey levels to that input

    @classmethod
    def read(cls, weights: Weights) -> Self:
        return cls(weights.graph("network"), weights.array("network_normalise", (3, 5)))

    def as_weights(self) -> Weights:
        return Weights({"network_normalise": self.normalise}, {"network": self.graph})


class NetworkEncoder:
    """Runs a network. All the models in a process that hold the same one share its memory."""

    def __init__(self, network: Network, side_px: int, threads: int = 1) -> None:
        self._graph, self._normalise = shared_graph(network.graph, threads), network.normalise
        shapes = list(self._graph.input_shapes.items())
        if len(shapes) != 1 or len(shapes[0][1]) != 4:
            raise ModelError("the network must have one input, of shape (1, 3, height, width)")
        self._input, shape = shapes[0]
        height, width = (side if isinstance(side, int) else side_px for side in shape[2:])
        if not 0 < min(width, height) <= max(width, height) <= _MAX_SIDE_PX:
            raise ModelError(
                f"the network's input is {width}×{height}; the limit is {_MAX_SIDE_PX} a side"
            )
        self._size = width, height

    def feature_maps(self, view: View) -> list[Floats]:
        """Each output as (C, h, w). One without rows and columns is (C, 1, 1)."""
        picture = mix_bands(View(shrink(view.rgb, self._size), None, view.box), self._normalise)
        return [_as_map(out) for out in self._graph.run({self._input: picture[None]}).values()]


def pooled(feature_map: Floats) -> Floats:
    """(C, h, w) -> (C,), the mean over the picture, scaled to length one."""
    return unit_rows(np.einsum("chw->c", feature_map))


def _as_map(output: Floats) -> Floats:
    if output.ndim == 4:
        return np.asarray(output[0])
    vector = output.mean(axis=1) if output.ndim == 3 else output  # a transformer's tokens
    return np.reshape(vector, (-1, 1, 1))
