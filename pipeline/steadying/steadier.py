"""Find the camera's pose by fitting each picture to the model's reference."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from nirscene.pipeline.arrays import Bytes, Floats
from nirscene.pipeline.light import measure_exposure
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.registration.align import small_grey
from nirscene.pipeline.registration.fitting import Fitting
from nirscene.pipeline.registration.search import Fit, Matcher
from nirscene.pipeline.settings import Region
from nirscene.pipeline.steadying.pose import Pose
from nirscene.pipeline.steadying.reference import Reference
from nirscene.pipeline.view import Size, warp

_AS_TAUGHT = np.eye(2, 3)
# A smaller movement is left alone, since resampling a picture also softens it.
_STILL_PX = 0.5  # at the reference's size; light alone moves a fit nearly this much
_STILL_SHARE = 0.007  # of the shortest side of what the model watches
_LEAST_IN_SIGHT = 0.75  # of what the model watches
# A picture that matches nothing counts as another view only if it is about as bright as the
# examples were, and has detail where they had. Night, fog and a covered lens are not movement.
_LEAST_BRIGHTNESS = 0.7
_LEAST_DETAIL = 0.5
_MOST_CHANCE_MATCH = 3.0  # in standard deviations, as `Guess.likeness` is


class Steadier:
    """Finds each picture's pose. It keeps no state: the caller passes the last pose back in."""

    def __init__(self, reference: Reference, watched: Sequence[Region]) -> None:
        self._reference, self._watched = reference, watched
        self._size = width, height = reference.edges.size
        side_px = min(min(width * (r.right - r.left), height * (r.bottom - r.top)) for r in watched)
        self._still_px = max(_STILL_PX, _STILL_SHARE * side_px)

    def locate(self, pair: Pair, to_nir: Floats | None, last: Pose | None = None) -> Pose:
        """The pose in which `pair` was taken; `last`, or the taught one, if the pair cannot tell.

        `to_nir` maps the pair's visible pixels to its NIR pixels (None: already aligned).
        """
        if last is None or last.size != self._size:
            last = Pose(self._size)
        expected = _AS_TAUGHT if last.matrix is None else last.matrix
        still_there, elsewhere = False, False
        for grey in lit_bands(pair, to_nir, self._size):
            matcher = Matcher(self._reference.edges, grey)
            if fit := fit_view(matcher, expected, roughly=True):
                return self._pose_of(fit.matrix, matcher)
            bright = cv2.mean(grey)[0] >= _LEAST_BRIGHTNESS * self._reference.dimmest_level
            still_there |= matcher.likeness_at(expected) > _MOST_CHANCE_MATCH
            elsewhere |= bright and matcher.detail_at(expected) >= _LEAST_DETAIL
        if still_there:
            return replace(last, moved=self._out_of_sight(last, self._watched))
        return replace(last, moved=True) if elsewhere and self._reference.reports_moved else last

    def pose_for(self, region: Region, pose: Pose) -> Pose:
        """`pose`, marked as moved if this one region has left the picture."""
        return replace(pose, moved=True) if self._out_of_sight(pose, [region]) else pose

    def _pose_of(self, matrix: Floats, matcher: Matcher) -> Pose:
        if matcher.apart_px(matrix, _AS_TAUGHT) < self._still_px:
            return Pose(self._size)
        pose = Pose(self._size, matrix)
        return replace(pose, moved=self._out_of_sight(pose, self._watched))

    def _out_of_sight(self, pose: Pose, regions: Sequence[Region]) -> bool:
        """Whether the picture shows too little of every one of `regions`."""
        if pose.matrix is None or not self._reference.reports_moved:
            return False
        return all(pose.share_in_sight(region) < _LEAST_IN_SIGHT for region in regions)


def fit_view(
    matcher: Matcher, expected: Floats = _AS_TAUGHT, *, roughly: bool = False
) -> Fit | None:
    """Search from the (2, 3) `expected` map outwards, until a fit is beyond doubt.

    `roughly` also takes one that may be a pixel out, which beats leaving a knock uncorrected.
    """
    fitting = Fitting(matcher)
    if not (fitting.try_exactly(expected) or fitting.try_shifts()):
        if roughly and (fit := fitting.rough_fit_near(expected)):
            return fit  # the search of turns takes several times as long as all the rest
        fitting.try_turns()
    return fitting.winner() or (fitting.rough_winner() if roughly else None)


def lit_bands(pair: Pair, to_nir: Floats | None, size: Size) -> Iterator[Bytes]:
    """Those of the visible and NIR bands that show anything: grey, aligned, and of that size."""
    visible = small_grey(pair.rgb, size)
    if measure_exposure(visible)[0].has_signal:
        yield visible
    if pair.nir is not None:
        frame = 0, 0, pair.rgb.shape[1], pair.rgb.shape[0]
        nir = warp(pair.nir, pair.nominal_matrix() if to_nir is None else to_nir, frame, size)
        if measure_exposure(nir)[0].has_signal:
            yield nir
