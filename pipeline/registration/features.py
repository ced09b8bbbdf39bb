"""A guess for any turn, from matched keypoints. Block correlation then checks it."""

import cv2
import numpy as np

from nirscene.pipeline.arrays import Bytes, Floats, unit_rows

_KEYPOINTS = 700
_MIN_MATCHES = 4
_SCALES = (0.6, 1.6)


def _describe(grey: Bytes) -> tuple[Floats, Floats]:
    sift = cv2.SIFT.create(_KEYPOINTS, contrastThreshold=0.01)
    keypoints, descriptors = sift.detectAndCompute(cv2.createCLAHE(4.0, (4, 4)).apply(grey), None)
    if len(keypoints) < _MIN_MATCHES:
        return np.empty((0, 2)), np.empty((0, 128))
    return np.array([k.pt for k in keypoints], np.float32), unit_rows(np.sqrt(descriptors))


def feature_guess(reference: Bytes, moving: Bytes) -> Floats | None:
    """The (2, 3) map from reference to moving pixels that most matches agree with."""
    (sources, first), (targets, second) = _describe(reference), _describe(moving)
    if not len(sources) or not len(targets):
        return None
    similarity = first @ second.T
    nearest = similarity.argmax(axis=1)
    mutual = np.flatnonzero(similarity.argmax(axis=0)[nearest] == np.arange(len(first)))
    if len(mutual) < _MIN_MATCHES:
        return None
    matrix, agreeing = cv2.estimateAffinePartial2D(
        sources[mutual], targets[nearest[mutual]], ransacReprojThreshold=2.0, maxIters=5000
    )
    if matrix is None or agreeing.sum() < _MIN_MATCHES:
        return None
    return matrix if _SCALES[0] < np.hypot(*matrix[:, 0]) < _SCALES[1] else None
