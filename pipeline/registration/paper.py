"""The MSIFT paper's registration: a similarity that enough keypoint matches agree with."""

from typing import cast

import cv2
import numpy as np

from nirscene.pipeline.arrays import XY, Bytes, Floats
from nirscene.pipeline.keypoints.kdtree import KdTree
from nirscene.pipeline.keypoints.sampler import find_keypoints, grey_descriptors, view_size
from nirscene.pipeline.pair import Pair, as_grey
from nirscene.pipeline.registration.align import Alignment, align
from nirscene.pipeline.settings import KeypointSettings
from nirscene.pipeline.view import compose, inverse, scaling, shrink

_KEYPOINTS = KeypointSettings(side_px=640, most=2000, min_contrast=0.002)
_LEAVES = 8  # of the k-d tree, visited for each keypoint
_MAX_DISTANCE_RATIO = 0.9  # of the nearest neighbour to the second: Lowe's ratio test
_TOLERANCE_PX = 2.0  # how far a match may be from the fit and still agree with it


def align_by_matches(pair: Pair, min_matches: int) -> Alignment:
    """Register the pair by keypoints, and accept the fit if `min_matches` of them agree.

    Few matches may mean a plain scene or two different ones, so `align` is then asked which.
    """
    assert pair.nir is not None
    sources, first, to_visible = _describe(as_grey(pair.rgb))
    targets, second, to_nir = _describe(pair.nir)
    rows, squared = KdTree(second).nearest(first, 2, _LEAVES)
    distinct = squared[:, 0] < _MAX_DISTANCE_RATIO**2 * squared[:, 1]
    inliers = 0
    if distinct.sum() >= 2:
        matrix, agreeing = cv2.estimateAffinePartial2D(
            sources[distinct], targets[rows[distinct, 0]], ransacReprojThreshold=_TOLERANCE_PX
        )
        # Many keypoints may choose one partner, and would then agree on a scale of zero.
        inliers = 0 if matrix is None else len(np.unique(rows[distinct, 0][agreeing.ravel() > 0]))
    if inliers < min_matches:
        return Alignment(False, inliers, None, align(pair).same_scene)
    from_visible = compose(cast(Floats, matrix), inverse(to_visible))
    return Alignment(True, inliers, compose(to_nir, from_visible))


def _describe(grey: Bytes) -> tuple[Floats, Floats, Floats]:
    """Places and descriptors at the working size, and the map from there back to `grey`."""
    height, width = grey.shape
    size = view_size(width, height, _KEYPOINTS)
    space, frames = find_keypoints(shrink(grey, size) / np.float32(255), _KEYPOINTS)
    return (
        frames[:, XY],
        grey_descriptors(space, frames, True),
        scaling(size, (0, 0, width, height)),
    )
