"""HMAX: Mutch and Lowe's base model (2006), scaled down.

Theirs has a short side of 140 pixels, ten scales, and 4,075 prototypes up to 16 cells wide. This
has 100 pixels, six scales, and a chosen number of prototypes up to 12 cells wide.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import cast

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nirscene.pipeline.arrays import Floats, unit_rows

_SIDE_PX = 100
_SCALES = 6
_GABOR_PX = 11
_POOL_PX = 10
_WIDTHS = (4, 8, 12)  # of prototypes, in C1 cells


def _gabor(angle: float) -> Floats:
    raw = cv2.getGaborKernel((_GABOR_PX, _GABOR_PX), 4.5, angle, 5.6, 0.3, 0, cv2.CV_32F)
    return unit_rows((raw - raw.mean()).ravel()).reshape(raw.shape)


_GABORS = [_gabor(np.pi * turn / 4) for turn in range(4)]


def complex_cells(band: Floats) -> list[Floats]:
    """C1: (rows, columns, 4) maxima of S1 over 10×10 pixels and two adjacent scales."""
    stretch = np.clip(np.divide(band.shape[::-1], min(band.shape)), 1, 2)
    layers = []
    for scale in range(_SCALES):
        size = np.rint(stretch * _SIDE_PX / 2 ** (scale / 4)).astype(int).tolist()
        interpolation = cv2.INTER_LINEAR if scale else cv2.INTER_AREA
        band = cast(Floats, cv2.resize(band, size, interpolation=interpolation))
        length = np.sqrt(cv2.sqrBoxFilter(band, -1, (_GABOR_PX,) * 2, normalize=False) + 1e-3)
        simple = cv2.merge([np.abs(cv2.filter2D(band, -1, gabor)) / length for gabor in _GABORS])
        layers.append(cv2.dilate(simple, np.ones((_POOL_PX, _POOL_PX), np.uint8)))
    every = slice(_POOL_PX // 2, -_POOL_PX // 2 + 1, _POOL_PX // 2)
    return [
        np.maximum(finer, cv2.resize(coarser, finer.shape[1::-1]))[every, every]
        for finer, coarser in pairwise(layers)
    ]


def sample_prototypes(
    pyramids: Sequence[list[Floats]], count: int, rng: np.random.Generator
) -> list[Floats]:
    """Patches of C1 at random places and scales, as rows; one array for each width."""
    share = count // len(_WIDTHS)
    prototypes = []
    for width in _WIDTHS:
        owners = np.bincount(rng.integers(len(pyramids), size=share), minlength=len(pyramids))
        picks = zip(pyramids, owners, strict=True)
        prototypes.append(np.vstack([rng.choice(_patches(c1, width), n) for c1, n in picks]))
    return prototypes


def hmax(band: Floats, prototypes: Sequence[Floats]) -> Floats:
    """C2: each prototype's best response anywhere, exp(−|x − p|² / 2α) with α = (width / 4)²."""
    pyramid, responses = complex_cells(band), []
    for width, known in zip(_WIDTHS, prototypes, strict=True):
        patches = _patches(pyramid, width)
        squared = patches @ (-2 * known.T) + np.einsum("ij,ij->i", patches, patches)[:, None]
        nearest = squared.min(axis=0) + np.einsum("ij,ij->i", known, known)
        responses.append(np.exp(-nearest / (2 * (width / 4) ** 2)))
    return np.concatenate(responses)


def _patches(pyramid: list[Floats], width: int) -> Floats:
    windows = [
        sliding_window_view(layer, (width, width, 4))
        for layer in pyramid
        if min(layer.shape[:2]) >= width
    ]
    return np.concatenate([window.reshape(-1, 4 * width**2) for window in windows])
