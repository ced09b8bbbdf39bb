"""Guesses from block correlation on small copies, and their refinement at the working size."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from nirscene.pipeline.arrays import Bytes, Floats
from nirscene.pipeline.registration.blocks import correlate_blocks, edge_field
from nirscene.pipeline.registration.motion import find_peaks, fit_motion, search_motion
from nirscene.pipeline.view import compose, scaling, shrink

_SOFTNESS = 4.0  # grey levels; a weaker gradient counts for less
_SEARCH_REACH_PX = 5
_FINE_REACH_PX = 2
_SETTLED_PX = 0.8
_MAX_REFINEMENTS = 4
_HOPELESS_SUPPORT = 1.0


@dataclass(frozen=True)
class Guess:
    matrix: Floats  # (2, 3) visible -> NIR pixels, at the working size
    likeness: float  # how far its correlation stands out from that of other shifts
    blocks: int  # that have detail in both bands


@dataclass(frozen=True)
class Fit:
    matrix: Floats
    inliers: int
    support: float  # the inliers' squared correlations, summed
    error_px: float  # standard error at the corners
    settled: bool


class Matcher:
    """Both grey bands, `zoom` times smaller than the working size."""

    def __init__(self, visible: Bytes, nir: Bytes, zoom: int) -> None:
        visible, self._nir = (
            shrink(grey, (max(1, grey.shape[1] // zoom), max(1, grey.shape[0] // zoom)))
            for grey in (visible, nir)
        )
        self._size = visible.shape[1], visible.shape[0]
        self._radius_px = math.hypot(*self._size) / 2
        self._field = edge_field(visible, _SOFTNESS)
        self._to_working = scaling((1, 1), (0, 0, zoom, zoom))
        self._from_working = cv2.invertAffineTransform(self._to_working)

    def search(self, around: Floats | None) -> Guess:
        """The best similarity within five of these pixels of `around` (None: no warp)."""
        matrix = np.eye(2, 3)
        if around is not None:
            matrix = compose(self._from_working, compose(around, self._to_working))
        centres, surfaces = self._correlate(None if around is None else matrix, _SEARCH_REACH_PX)
        motion, lead = search_motion(centres, surfaces, self._radius_px)
        motion = fit_motion(find_peaks(centres, surfaces, motion), motion, self._radius_px)[0]
        matrix = compose(compose(matrix, self._as_matrix(motion)), self._from_working)
        return Guess(
            compose(self._to_working, matrix), lead / math.sqrt(len(centres) + 1), len(centres)
        )

    def refine(self, matrix: Floats) -> Fit:
        """Warp, measure what is left, and repeat until little is. For `zoom` 1."""
        still = np.zeros(4)
        for _ in range(_MAX_REFINEMENTS):
            peaks = find_peaks(*self._correlate(matrix, _FINE_REACH_PX), still)
            motion, inliers, support, error_px = fit_motion(peaks, still, self._radius_px)
            matrix = compose(matrix, self._as_matrix(motion))
            tx, ty, stretch, turn = motion.tolist()
            moved_px = math.hypot(tx, ty) + self._radius_px * math.hypot(stretch, turn)
            if moved_px <= _SETTLED_PX or support < _HOPELESS_SUPPORT:
                break
        return Fit(matrix, inliers, support, error_px, moved_px <= _SETTLED_PX)

    def _correlate(self, matrix: Floats | None, reach_px: int) -> tuple[Floats, Floats]:
        nir = self._nir
        if matrix is not None:
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            nir = cv2.warpAffine(nir, matrix, self._size, flags=flags)
        return correlate_blocks(self._field, edge_field(nir, _SOFTNESS), reach_px)

    def _as_matrix(self, motion: Floats) -> Floats:
        tx, ty, s, r = motion.tolist()
        x, y = (self._size[0] - 1) / 2, (self._size[1] - 1) / 2
        return np.array([[1 + s, -r, tx - s * x + r * y], [r, 1 + s, ty - r * x - s * y]])
