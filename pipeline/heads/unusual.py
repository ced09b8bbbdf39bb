"""The head of the `unusual` preset: is any place unlike every usual view?"""

from functools import partial

import cv2
import numpy as np

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.heads.network import NetworkRunner
from nirscene.pipeline.manifest import Manifest
from nirscene.pipeline.stages import Decision, Features, Head
from nirscene.pipeline.states import UNUSUAL
from nirscene.pipeline.tiles import TILES
from nirscene.pipeline.unusual.looks import Look, look_of
from nirscene.pipeline.unusual.memory import Memory, overall
from nirscene.pipeline.view import Size, View, scaling, transform_points
from nirscene.pipeline.weights import Weights

_STEEPNESS = 4  # the odds of "unusual" are the novelty to this power, so even at the limit
_OUTLINED = 0.55  # of the greatest novelty
_SHOWN_FROM = 0.8  # in the evidence, or the many usual tiles would drown the few new ones
_OUTLINE_CELLS = 8 * TILES  # along each side of the map on which the outline is traced


class UnusualHead(Head):
    """Its classes are the usual one, then "unusual"."""

    def __init__(self, manifest: Manifest, weights: Weights, threads: int) -> None:
        if manifest.classes[1:] != (UNUSUAL,):
            raise ModelError(f"its classes must be the usual one, then {UNUSUAL!r}")
        self.memory = Memory.read(weights, manifest.settings.unusual.sensitivity)
        self._network = NetworkRunner(manifest.settings, weights, threads)

    def look(self, view: View) -> Look:
        maps = self._network.feature_maps(view)
        if len(maps[-1]) != len(self.memory.projection):
            raise ModelError("the stored usual views do not match the network")
        return look_of(view, maps, self.memory.projection)

    def decide(self, features: Features) -> Decision:
        look = self.look(features.view)
        novelty = self.memory.novelty(look)
        odds = overall(novelty) ** _STEEPNESS
        return Decision(
            np.array([1, odds]) / (1 + odds),
            "unfamiliar light" if odds > 1 and not self.memory.knows_light_of(look) else None,
            _outline(novelty, features.view.size) if odds > 1 else None,
            partial(_evidence, novelty),
        )


def _evidence(novelty: Floats, answer: int, runner_up: int) -> Floats:
    """The log odds that each tile would give by itself, scaled down to about its share."""
    log_odds = _STEEPNESS * np.log(np.maximum(novelty, _SHOWN_FROM)) / TILES
    return np.asarray((answer - runner_up) * log_odds)


def _outline(novelty: Floats, size: Size) -> Floats:
    """(M, 2) in view pixels: the convex hull of the most novel places."""
    cells = _OUTLINE_CELLS, _OUTLINE_CELLS
    smooth = cv2.resize(novelty, cells, interpolation=cv2.INTER_CUBIC)
    # Twice the limit is new, however much newer another thing is.
    new = smooth >= min(_OUTLINED * smooth.max(), 2)
    hull = cv2.approxPolyDP(cv2.convexHull(np.argwhere(new.T).astype(np.int32)), 0.7, True)
    return transform_points(scaling(cells, (0, 0, *size)), hull[:, 0].astype(float))
