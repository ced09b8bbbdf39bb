"""Guesses for large warps, from matched keypoints. Block correlation then checks each guess."""

from collections.abc import Iterator

import cv2
import numpy as np

from nirscene.pipeline.arrays import Bytes, Floats, unit_rows

_KEYPOINTS = 700
_MIN_MATCHES = 4
_SCALES = (0.6, 1.6)


def feature_guesses(reference: Bytes, moving: Bytes) -> Iterator[Floats]:
    """(2, 3) maps from reference to moving pixels, the likeliest first."""
    for picture in (_local_contrast, _edge_strength):
        matrix = _match(picture(reference), picture(moving))
        if matrix is not None:
            yield matrix


def _local_contrast(grey: Bytes) -> Bytes:
    return cv2.createCLAHE(4.0, (4, 4)).apply(grey)


def _edge_strength(grey: Bytes) -> Bytes:
    """The same whichever side of an edge is the brighter."""
    strength = np.hypot(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    return cv2.convertScaleAbs(strength / (cv2.blur(strength, (21, 21)) + 4), alpha=64)


def _describe(picture: Bytes) -> tuple[Floats, Floats]:
    sift = cv2.SIFT.create(_KEYPOINTS, contrastThreshold=0.01)
    keypoints, descriptors = sift.detectAndCompute(picture, None)
    if len(keypoints) < _MIN_MATCHES:
        return np.empty((0, 2)), np.empty((0, 128))
    return np.array([k.pt for k in keypoints], np.float32), unit_rows(np.sqrt(descriptors))


def _match(reference: Bytes, moving: Bytes) -> Floats | None:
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
