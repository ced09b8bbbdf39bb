"""Try the cheap guesses first, refine each the same way, and accept only a well-supported fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from nirscene.pipeline.arrays import Bytes, Floats, unit_rows
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.light import measure_exposure
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.registration.features import feature_guess
from nirscene.pipeline.registration.search import Fit, Guess, Matcher
from nirscene.pipeline.view import compose, fit_within, scaling, shrink

_WORKING_PX = 320  # long side; lengths below are at this size
_MIN_SUPPORT = 5.0
_MAX_ERROR_PX = 0.22
_MAX_SHIFT = 0.25  # of the frame: further apart, the two are different views
_SAME_SCENE_LIKENESS = 0.45
_SAME_SCENE_SHADING = 0.35
_FEWEST_BLOCKS = 4
_TURNS_DEGREES = (-14, -9.5, -4.7, 0, 4.7, 9.5, 14)
_SCALES = (0.93, 1, 1.07)


@dataclass(frozen=True)
class Alignment:
    accepted: bool
    inliers: int  # blocks that agree with the fit
    matrix: Floats | None  # (2, 3), visible pixel (x, y) -> NIR pixel; None when refused
    same_scene: bool = True  # False: both bands have detail, and share none of it


def align(pair: Pair, seed: Alignment | None = None) -> Alignment:
    """Register the pair. `seed`, an earlier result for the same rig, is tried first."""
    if pair.nir is None:
        raise InputError("registration needs a NIR image")
    height, width = pair.rgb.shape[:2]
    size = fit_within(width, height, min(_WORKING_PX, max(width, height)))
    nir_scale = size[0] / width / pair.nominal_matrix()[0, 0]
    nir_size = round(pair.nir.shape[1] * nir_scale), round(pair.nir.shape[0] * nir_scale)
    if max(abs(nir_size[0] - size[0]), abs(nir_size[1] - size[1])) <= 1:
        nir_size = size
    bands = _Bands(
        cv2.cvtColor(shrink(pair.rgb, size), cv2.COLOR_RGB2GRAY), shrink(pair.nir, nir_size)
    )
    to_visible = scaling(size, (0, 0, width, height))
    to_nir = scaling(nir_size, (0, 0, pair.nir.shape[1], pair.nir.shape[0]))
    first = None
    if seed is not None and seed.matrix is not None:
        first = compose(cv2.invertAffineTransform(to_nir), compose(seed.matrix, to_visible))

    fine, fits = Matcher(bands.visible, bands.nir, zoom=1), []
    for guess in bands.guesses(first):
        fits.append(fit := fine.refine(guess))
        if bands.trusts(fit):
            matrix = compose(to_nir, compose(fit.matrix, cv2.invertAffineTransform(to_visible)))
            return Alignment(True, fit.inliers, matrix)
    return Alignment(False, max(fit.inliers for fit in fits), None, bands.may_be_one_scene(fits))


class _Bands:
    """The two grey bands at the working size."""

    def __init__(self, visible: Bytes, nir: Bytes) -> None:
        self.visible, self.nir = visible, nir
        self._centre = (visible.shape[1] - 1) / 2, (visible.shape[0] - 1) / 2

    def guesses(self, first: Floats | None) -> Iterator[Floats]:
        if first is not None:
            yield first
        half = Matcher(self.visible, self.nir, zoom=2)
        yield half.search(None).matrix
        if not self._both_show_something:
            return
        for guess in self.sweep[:2]:
            yield half.search(guess.matrix).matrix
        # Keypoints cost 50 ms and 13 MB. A rig that has aligned before has not turned this far, and
        # after a clear match on the small copy what is lacking is detail, not a better guess.
        if first is None and self.sweep[0].likeness < 2 * _SAME_SCENE_LIKENESS:
            matrix = feature_guess(self.visible, self.nir)
            if matrix is not None:
                yield half.search(matrix).matrix

    def may_be_one_scene(self, fits: list[Fit]) -> bool:
        """Featureless, dark or moving pairs get the benefit of the doubt."""
        return (
            not self._both_show_something
            or self.sweep[0].blocks < _FEWEST_BLOCKS
            or self.sweep[0].likeness >= _SAME_SCENE_LIKENESS
            or float((_shading(self.visible) * _shading(self.nir)).sum()) >= _SAME_SCENE_SHADING
            or any(self.trusts(fit, leniency=1.5) for fit in fits[:2])
        )

    @cached_property
    def _both_show_something(self) -> bool:
        return all(measure_exposure(grey)[0].has_signal for grey in (self.visible, self.nir))

    @cached_property
    def sweep(self) -> list[Guess]:
        """A search around each of a grid of turns and scales, the best first."""
        quarter = Matcher(self.visible, self.nir, zoom=4)
        found = [
            quarter.search(cv2.getRotationMatrix2D(self._centre, turn, scale))
            for turn in _TURNS_DEGREES
            for scale in _SCALES
        ]
        return sorted(found, key=lambda guess: -guess.likeness)

    def trusts(self, fit: Fit, leniency: float = 1) -> bool:
        shift = fit.matrix @ (*self._centre, 1) - self._centre
        return (
            fit.settled
            and fit.support >= _MIN_SUPPORT / leniency
            and fit.error_px <= _MAX_ERROR_PX * leniency
            and bool((np.abs(shift) <= _MAX_SHIFT * np.array(self.visible.shape[::-1])).all())
        )


def _shading(grey: Bytes) -> Floats:
    """Large patches of light and dark, at length one. They survive blur and drifting cloud.

    Row means are removed, because a bright top and a dark bottom are common to most pictures.
    """
    thumbnail = cv2.resize(grey, (12, 9), interpolation=cv2.INTER_AREA).astype(np.float32)
    patches = thumbnail - cv2.GaussianBlur(thumbnail, (0, 0), 1.5)
    return unit_rows((patches - patches.mean(axis=1, keepdims=True)).ravel())
