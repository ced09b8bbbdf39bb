"""The MSIFT paper's recipe from stock parts: OpenCV's SIFT in four bands and brute-force NBNN."""

import cv2
import numpy as np

from nirscene.offline.training.colour import principal_axes
from nirscene.pipeline.colour import unit_range

DIMENSIONS = 128


class PaperRecipe:
    """`pairs` are aligned uint8 `(rgb, nir)`; `nir` may be None throughout."""

    def fit(self, pairs, labels):
        pixels = np.concatenate([_stack(*pair)[::16, ::16].reshape(-1, 4) for pair in pairs])
        bands = 3 if pairs[0][1] is None else 4
        self._colour = unit_range(principal_axes(pixels)[0][:bands]) * [1, 1, 1, 1, 255]
        described = [self._describe(*pair) for pair in pairs]
        self._axes = principal_axes(np.concatenate([d[::5] for d in described]))[0][:DIMENSIONS]
        self._axes = self._axes.T.astype(np.float32)
        self._stores = {
            name: np.concatenate(
                [
                    d @ self._axes
                    for d, label in zip(described, labels, strict=True)
                    if label == name
                ]
            )
            for name in sorted(set(labels))
        }
        return self

    def predict(self, rgb, nir):
        queries, matcher = self._describe(rgb, nir) @ self._axes, cv2.BFMatcher(cv2.NORM_L2SQR)
        return min(
            self._stores,
            key=lambda name: sum(m.distance for m in matcher.match(queries, self._stores[name])),
        )

    @property
    def size_bytes(self):
        return self._axes.nbytes + sum(store.nbytes for store in self._stores.values())

    def _describe(self, rgb, nir):
        sift = cv2.SIFT.create()
        keypoints = sift.detect(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
        if not keypoints:
            return np.zeros((1, 128 * len(self._colour)), np.float32)
        bands = cv2.split(cv2.transform(_stack(rgb, nir), self._colour))
        return np.hstack([sift.compute(band, keypoints)[1] for band in bands])


def _stack(rgb, nir):
    return np.dstack([rgb, np.zeros(rgb.shape[:2], np.uint8) if nir is None else nir])
