"""Register the two halves of a pair: cheap guesses first, and only a fit that can be trusted."""

from dataclasses import dataclass

import cv2
import numpy as np

from nirscene.pipeline.arrays import Bytes, Floats, unit_rows
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.light import measure_exposure
from nirscene.pipeline.pair import Pair, as_grey, halved
from nirscene.pipeline.registration.blocks import BLOCK_PX
from nirscene.pipeline.registration.edges import Edges
from nirscene.pipeline.registration.features import feature_guess
from nirscene.pipeline.registration.fitting import CHANCE_LIKENESS, WORKING_PX, Fitting
from nirscene.pipeline.registration.search import Matcher
from nirscene.pipeline.view import Size, compose, fit_within, inverse, scaling, shrink

_SAME_SCENE_SHADING = 0.35  # unrelated real pictures seldom reach this correlation
_FEWEST_BLOCKS = 8  # with detail in both bands; fewer say nothing about the scene


@dataclass(frozen=True)
class Alignment:
    """How the NIR half of a pair lies over the visible half, from `nirscene.register`.

    Attributes:
        accepted: whether a fit was found that can be trusted.
        inliers: how many blocks of the picture agree with the best fit.
        matrix: (2, 3), from a visible pixel (x, y) to the NIR pixel; None if not accepted.
        same_scene: False if both halves have detail and share none of it.

    Example:
        >>> alignment = nirscene.register(rgb, nir)
        >>> size, flags = rgb.shape[1::-1], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        >>> if alignment.accepted:
        ...     nir = cv2.warpAffine(nir, alignment.matrix, size, flags=flags)
    """

    accepted: bool
    inliers: int
    matrix: Floats | None
    same_scene: bool = True


def align(pair: Pair, seed: Alignment | None = None) -> Alignment:
    """Register the pair. `seed`, an earlier result for the same rig, is tried first."""
    if pair.nir is None:
        raise InputError("registration needs a NIR image")
    height, width = pair.rgb.shape[:2]
    size = working_size(width, height)
    nir_size = size if pair.nir.shape == (height, width) else _nir_size(pair, size)
    visible, nir = small_grey(pair.rgb, size), small_grey(pair.nir, nir_size)
    if min(*size, *nir_size) < BLOCK_PX:
        return Alignment(False, 0, None)
    to_visible = scaling(size, (0, 0, width, height))
    to_nir = scaling(nir_size, (0, 0, pair.nir.shape[1], pair.nir.shape[0]))
    last = None
    if seed is not None and seed.matrix is not None:
        last = compose(inverse(to_nir), compose(seed.matrix, to_visible))

    fitting, detailed = Fitting(Matcher(Edges.of(visible), nir)), True
    if not ((last is not None and fitting.try_exactly(last)) or fitting.try_shifts()):
        detailed = all(measure_exposure(grey)[0].has_signal for grey in (visible, nir))
        unsolved = detailed and not fitting.try_turns() and not fitting.winner()
        # A rig that has aligned before has not turned beyond the sweep, so it skips the keypoints.
        if unsolved and last is None and (guess := feature_guess(visible, nir)) is not None:
            fitting.try_near(guess)
    if fit := fitting.winner():
        matrix = compose(to_nir, compose(fit.matrix, inverse(to_visible)))
        return Alignment(True, fit.inliers, matrix)
    same_scene = not detailed or _may_be_one_scene(fitting, visible, nir)
    return Alignment(False, max(fit.inliers for fit in fitting.fits), None, same_scene)


def working_size(width: int, height: int) -> Size:
    """The size at which pictures are compared. A small one is not enlarged."""
    return fit_within(width, height, min(WORKING_PX, max(width, height)))


def small_grey(image: Bytes, size: Size) -> Bytes:
    """An (H, W) or (H, W, 3) R G B picture as one grey band of that size."""
    return shrink(as_grey(image), size)


def _nir_size(pair: Pair, size: Size) -> Size:
    """The size that gives NIR the scale of the visible half at `size`."""
    assert pair.nir is not None
    scale = size[0] / pair.rgb.shape[1] / pair.nominal_matrix()[0, 0]
    width, height = round(pair.nir.shape[1] * scale), round(pair.nir.shape[0] * scale)
    return size if max(abs(width - size[0]), abs(height - size[1])) <= 1 else (width, height)


def _may_be_one_scene(fitting: Fitting, visible: Bytes, nir: Bytes) -> bool:
    """A nearly featureless, blurred or moving pair gets the benefit of the doubt."""
    return (
        max(fit.blocks for fit in fitting.fits) < _FEWEST_BLOCKS
        or fitting.sweep[0].likeness > CHANCE_LIKENESS
        or float((_shading(visible) * _shading(nir)).sum()) >= _SAME_SCENE_SHADING
        or any(fitting.is_sound(fit, leniency=1.5) for fit in fitting.fits)
    )


def _shading(grey: Bytes) -> Floats:
    """Large patches of light and dark, as a unit vector. They survive blur and drifting cloud.

    Row means are removed, because a bright top and a dark bottom are common to most pictures.
    """
    thumbnail = halved(halved(shrink(grey, (48, 36)))).astype(np.float32)
    patches = thumbnail - cv2.GaussianBlur(thumbnail, (0, 0), 1.5)
    return unit_rows((patches - patches.mean(axis=1, keepdims=True)).ravel())
