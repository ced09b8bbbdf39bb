"""The pretrained network of the `fused` preset."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Self, cast

import cv2
import numpy as np

from nirscene.pipeline.arrays import Floats, unit_rows
from nirscene.pipeline.colour import mix_bands
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.graphs import shared_graph
from nirscene.pipeline.heads.blocks import Block, Blocks
from nirscene.pipeline.settings import Settings
from nirscene.pipeline.stages import Features
from nirscene.pipeline.tiles import TILES
from nirscene.pipeline.tree import AttentionMap
from nirscene.pipeline.view import View, shrink
from nirscene.pipeline.weights import Weights

_MAX_SIDE_PX = 1024
GRID_CELLS = 6  # along each side, at most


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


class NetworkRunner:
    """Runs a model's network. All the models in a process that hold the same one share it."""

    def __init__(self, settings: Settings, weights: Weights, threads: int) -> None:
        network, side_px = Network.read(weights), settings.network.side_px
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


class NetworkEncoder:
    """Reads the network's first output place by place, and its last as a whole.

    A mean finds what fills the telling places, and a peak finds a small thing in any.
    """

    def __init__(self, settings: Settings, weights: Weights, threads: int) -> None:
        self._network = NetworkRunner(settings, weights, threads)
        attention = AttentionMap.read(weights).tile_weights
        self._attention_at = cache(partial(cv2.resize, attention, interpolation=cv2.INTER_AREA))

    def encode(self, features: Features) -> Blocks:
        maps = self._network.feature_maps(features.view)
        attended = self._attended(maps[-1])
        return {
            Block.NETWORK_MEANS: pooled(attended),
            Block.NETWORK_PEAKS: unit_rows(attended.reshape(len(attended), -1).max(axis=1)),
            Block.NETWORK_GRID: self._grid(maps[0]).ravel(),
        }

    def evidence(self, features: Features, contrasts: Blocks, typical: Blocks) -> Floats:
        maps = self._network.feature_maps(features.view)
        last, grid = maps[-1], self._grid(maps[0])
        attention = self._attention_at(last.shape[:0:-1])
        means = mean_evidence(
            last, attention, contrasts[Block.NETWORK_MEANS], typical[Block.NETWORK_MEANS]
        )
        by_place = self._attended(last).reshape(len(last), -1)
        surprise = unit_rows(by_place.max(axis=1)) - typical[Block.NETWORK_PEAKS]
        # A feature counts where it peaks. One that is nowhere counts evenly everywhere.
        at_peak = by_place == by_place.max(axis=1, keepdims=True)
        peaks = (contrasts[Block.NETWORK_PEAKS] * surprise / at_peak.sum(axis=1)) @ at_peak
        cells = contrasts[Block.NETWORK_GRID] * (grid.ravel() - typical[Block.NETWORK_GRID])
        of_last = over_tiles(means + peaks.reshape(means.shape))
        return of_last + over_tiles(cells.reshape(grid.shape).sum(axis=0))

    def _attended(self, feature_map: Floats) -> Floats:
        return np.asarray(feature_map * self._attention_at(feature_map.shape[:0:-1]))

    def _grid(self, feature_map: Floats) -> Floats:
        """(C, rows, columns): means over a cell's places, each as long as its attention's root."""
        channels, height, width = feature_map.shape
        squared_lengths = np.einsum("chw,chw->hw", feature_map, feature_map) + 1e-12
        scaled = feature_map * np.sqrt(self._attention_at((width, height)) / squared_lengths)
        rows, columns = min(height, GRID_CELLS), min(width, GRID_CELLS)
        stacked = scaled.reshape(channels * height, width)  # OpenCV takes only a few channels
        cells = cv2.resize(stacked, (columns, channels * rows), interpolation=cv2.INTER_AREA)
        return cast(Floats, cells.reshape(channels, rows, columns))


def pooled(feature_map: Floats) -> Floats:
    """(C, h, w) -> (C,), the mean over the picture, scaled to length one."""
    return unit_rows(np.einsum("chw->c", feature_map))


def mean_evidence(feature_map: Floats, weights: Any, contrast: Floats, typical: Floats) -> Floats:
    """(h, w) parts of contrast · (`pooled` − typical), with `weights` on the places.

    Pooling is a sum, so the classifier can be applied to each place before it.
    """
    shares = weights / weights.sum()
    length = max(float(np.linalg.norm((feature_map * shares).sum(axis=(1, 2)))), 1e-12)
    places = np.tensordot(contrast, feature_map, 1) / length - contrast @ typical
    return np.asarray(places * shares)


def over_tiles(parts: Floats) -> Floats:
    """(h, w) -> (TILES, TILES) with about the same sum."""
    spread = cv2.resize(parts.astype(np.float32), (TILES, TILES))
    return spread * np.float32(parts.size / TILES**2)


def _as_map(output: Floats) -> Floats:
    if output.ndim == 4:
        return np.asarray(output[0])
    vector = output.mean(axis=1) if output.ndim == 3 else output  # a transformer's tokens
    return np.reshape(vector, (-1, 1, 1))
