"""Steadying's part of the model file: the edges that stay put in a model's one view."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.registration.blocks import BLOCK_PX
from nirscene.pipeline.registration.edges import STRONG_EDGE, Edges
from nirscene.pipeline.registration.fitting import WORKING_PX
from nirscene.pipeline.weights import Weights

_FIELDS = tuple(f"steadying_edges_{name}" for name in Edges._fields)
_DIMMEST_LEVEL, _REPORTS_MOVED = "steadying_dimmest_level", "steadying_reports_moved"
_STEP = 42  # seven levels fit as well as 255 do, and compress to a fraction of the size


@dataclass(frozen=True)
class Reference:
    """What a fixed camera's pictures are lined up with."""

    edges: Edges
    dimmest_level: float  # the mean grey level of the darkest example that showed these edges
    reports_moved: bool  # False if some examples did not show the view either, or hid it

    @classmethod
    def read(cls, weights: Weights) -> Self | None:
        """None for a model of many views."""
        if _FIELDS[0] not in weights.arrays:
            return None
        height, width = weights.array(_FIELDS[0], (None, None, 2), np.int8).shape[:2]
        if not BLOCK_PX <= min(width, height) <= max(width, height) <= WORKING_PX:
            raise ModelError(f"its reference view cannot be {width}×{height} pixels")
        most = STRONG_EDGE // _STEP  # the kernels' 32-bit sums rely on this limit
        steps = (
            weights.array(name, (height >> level, width >> level, 2), np.int16).clip(-most, most)
            for level, name in enumerate(_FIELDS)
        )
        edges = Edges(*(field * np.int16(_STEP) for field in steps))
        return cls(edges, weights.number(_DIMMEST_LEVEL), bool(weights.number(_REPORTS_MOVED)))

    @staticmethod
    def left_out_of(weights: Weights) -> Weights:
        """A model's weights without its reference."""
        own = (*_FIELDS, _DIMMEST_LEVEL, _REPORTS_MOVED)
        return Weights({n: a for n, a in weights.arrays.items() if n not in own}, weights.graphs)

    def as_weights(self) -> Weights:
        steps = (np.rint(field / _STEP).astype(np.int8) for field in self.edges)
        numbers = {
            _DIMMEST_LEVEL: np.array(self.dimmest_level),
            _REPORTS_MOVED: np.array(self.reports_moved),
        }
        return Weights(dict(zip(_FIELDS, steps, strict=True)) | numbers)
