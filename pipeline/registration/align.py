"""Try the cheap guesses first, refine each the same way, and accept only a well-supported fit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from nirscene.pipeline.arrays import Bytes, Floats
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.registration.blocks import correlate_blocks, edge_field
from nirscene.pipeline.registration.features import feature_guesses
from nirscene.pipeline.registration.motion import fit_motion, search_motion
from nirscene.pipeline.view import compose, fit_within, scaling, shrink

_WORKING_PX = 320  # long side; lengths below are at this size
_COARSE_REACH_PX = 5  # at half the working size, so 3% of the long side
_FINE_REACH_PX = 2
_SETTLED_PX = 0.8
_MAX_REFINEMENTS = 4
_MIN_SUPPORT = 3.0
_MAX_ERROR_PX = 0.4


@dataclass(frozen=True)
class Alignment:
    accepted: bool
    inliers: int  # blocks that agree with the fit
    matrix: Floats | None  # (2, 3), visible pixel (x, y) -> NIR pixel; None when refused
    same_scene: bool = True  # False: both bands have detail, and share none of it


@dataclass(frozen=True)
class _Fit:
    matrix: Floats
    inliers: int
    support: float
    error_px: float
    settled: bool
    blocks: int

    @property
    def trusted(self) -> bool:
        return self.settled and self.support >= _MIN_SUPPORT and self.error_px <= _MAX_ERROR_PX


def align(pair: Pair, seed: Alignment | None = None) -> Alignment:
    """Register the pair. `seed`, an earlier result for the same rig, is tried first."""
    if pair.nir is None:
        raise InputError("registration needs a NIR image")
    height, width = pair.rgb.shape[:2]
    size = fit_within(width, height, _WORKING_PX)
    nir_scale = size[0] / width / pair.nominal_matrix()[0, 0]
    nir_size = round(pair.nir.shape[1] * nir_scale), round(pair.nir.shape[0] * nir_scale)
    if max(abs(nir_size[0] - size[0]), abs(nir_size[1] - size[1])) <= 1:
        nir_size = size
    visible = cv2.cvtColor(shrink(pair.rgb, size), cv2.COLOR_RGB2GRAY)
    nir = shrink(pair.nir, nir_size)
    to_visible = scaling(size, (0, 0, width, height))
    to_nir = scaling(nir_size, (0, 0, pair.nir.shape[1], pair.nir.shape[0]))

    def guesses() -> Iterator[Floats]:
        if seed is not None and seed.matrix is not None:
            yield compose(cv2.invertAffineTransform(to_nir), compose(seed.matrix, to_visible))
        yield _coarse_guess(visible, nir)
        yield from feature_guesses(visible, nir)

    reference = edge_field(visible, _softness(visible))
    fits = []
    for guess in guesses():
        fits.append(fit := _refine(reference, nir, guess))
        if fit.trusted:
            matrix = compose(to_nir, compose(fit.matrix, cv2.invertAffineTransform(to_visible)))
            return Alignment(True, fit.inliers, matrix)
    return Alignment(False, max(fit.inliers for fit in fits), None, True)


def _softness(grey: Bytes) -> float:
    return 4.0


def _as_matrix(motion: Floats, grey_shape: tuple[int, ...], zoom: int = 1) -> Floats:
    tx, ty, s, r = motion.tolist()
    x, y = (grey_shape[1] - 1) / 2, (grey_shape[0] - 1) / 2
    return np.array([[1 + s, -r, zoom * tx - s * x + r * y], [r, 1 + s, zoom * ty - r * x - s * y]])


def _coarse_guess(visible: Bytes, nir: Bytes) -> Floats:
    height, width = min(visible.shape[0], nir.shape[0]), min(visible.shape[1], nir.shape[1])
    halves = [shrink(grey[:height, :width], (width // 2, height // 2)) for grey in (visible, nir)]
    reference, moving = (edge_field(half, _softness(half)) for half in halves)
    centres, surfaces = correlate_blocks(reference, moving, _COARSE_REACH_PX)
    radius_px = math.hypot(width, height) / 4
    motion = fit_motion(centres, surfaces, search_motion(centres, surfaces, radius_px), radius_px)
    return _as_matrix(motion[0], (height, width), zoom=2)


def _refine(reference: Floats, nir: Bytes, matrix: Floats) -> _Fit:
    height, width = reference.shape[0], reference.shape[1] // 2
    radius_px, softness = math.hypot(width, height) / 2, _softness(nir)
    for _ in range(_MAX_REFINEMENTS):
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        warped = cv2.warpAffine(nir, matrix, (width, height), flags=flags)
        centres, surfaces = correlate_blocks(
            reference, edge_field(warped, softness), _FINE_REACH_PX
        )
        motion, inliers, support, error_px = fit_motion(centres, surfaces, np.zeros(4), radius_px)
        matrix = compose(matrix, _as_matrix(motion, (height, width)))
        settled = math.hypot(*motion[:2]) + radius_px * math.hypot(*motion[2:]) <= _SETTLED_PX
        if settled or support < _MIN_SUPPORT / 3:
            break
    return _Fit(matrix, inliers, support, error_px, settled, len(centres))
