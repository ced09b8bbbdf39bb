"""The same view on another day: what a model must learn to ignore."""

import cv2
import numpy as np

from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.view import View

GAMMA = 2.2
_MAX_STOPS = 1.3
_CAST_STOPS = 0.2
_MAX_CROP = 0.02


def expose(image: Bytes, stops: float | tuple[float, float, float]) -> Bytes:
    """As if the shutter had been open 2^stops times as long, for all channels or for each."""
    gains = 2 ** (np.broadcast_to(stops, (3,)) / GAMMA)
    if image.ndim == 2:
        return cv2.convertScaleAbs(image, alpha=gains[0])
    return cv2.transform(image, np.diag(gains))


def relight(view: View, rng: np.random.Generator) -> View:
    """Another exposure, colour cast, NIR focus and noise level, and a slightly moved frame."""
    stops = rng.uniform(-_MAX_STOPS, _MAX_STOPS)
    width, height = view.size
    left, top, right, bottom = (rng.uniform(0, _MAX_CROP, 4) * (view.size * 2)).round().astype(int)

    def retake(image: Bytes) -> Bytes:
        moved = cv2.resize(image[top : height - bottom, left : width - right], view.size)
        noise = rng.integers(0, rng.integers(1, 8), moved.shape, np.uint8)
        return cv2.add(moved, noise)

    rgb = retake(expose(view.rgb, tuple(stops + rng.normal(0, _CAST_STOPS, 3))))
    if view.nir is None:
        return View(rgb, None, view.box)
    nir = cv2.GaussianBlur(view.nir, (0, 0), rng.uniform(0.1, 0.9))
    return View(rgb, retake(expose(nir, stops + rng.normal(0, _CAST_STOPS))), view.box)


def flip(view: View, axis: int) -> View:
    """Mirrored left to right (`axis` 1), or turned upside down (−1)."""
    nir = None if view.nir is None else cv2.flip(view.nir, axis)
    return View(cv2.flip(view.rgb, axis), nir, view.box)
