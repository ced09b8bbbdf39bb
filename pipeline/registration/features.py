"""A guess for any turn, from matched keypoints. Block correlation then checks it.

Every pair that cannot be registered pays for this, so it uses ORB. SIFT finds one such turn in
eight more, and takes 25 times as long.
"""

from typing import cast

import cv2
import numpy as np

from nirscene.pipeline.arrays import Bytes, Floats

_SCALES = (0.6, 1.6)  # as far as the three levels of keypoints reach
_BEST_MATCHES = 50
_FEWEST_AGREEING = 5


def feature_guess(reference: Bytes, moving: Bytes) -> Floats | None:
    """The (2, 3) map from reference to moving pixels that most matches agree with."""
    orb = cv2.ORB.create(
        nfeatures=250,
        scaleFactor=2 ** (1 / 3),
        nlevels=3,
        edgeThreshold=11,
        scoreType=cv2.ORB_FAST_SCORE,
        patchSize=21,
        fastThreshold=16,
    )
    sources, first = orb.detectAndCompute(reference, None)
    targets, second = orb.detectAndCompute(moving, None)
    if min(len(sources), len(targets)) < _FEWEST_AGREEING:
        return None
    mutual = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(first, second)
    matches = sorted(mutual, key=lambda match: match.distance)[:_BEST_MATCHES]
    if len(matches) < _FEWEST_AGREEING:
        return None
    matrix, agreeing = cv2.estimateAffinePartial2D(
        np.array([sources[match.queryIdx].pt for match in matches]),
        np.array([targets[match.trainIdx].pt for match in matches]),
        maxIters=400,
    )
    if matrix is None or agreeing.sum() < _FEWEST_AGREEING:
        return None
    return cast(Floats, matrix) if _SCALES[0] < np.hypot(*matrix[:, 0]) < _SCALES[1] else None
