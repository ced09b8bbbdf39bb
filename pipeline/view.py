"""Crop a pair to its region and overlap, and bring both bands to one small, aligned size."""

import math
import platform
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from nirscene.pipeline import bilinear
from nirscene.pipeline.arrays import Bytes, Floats, Image
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.pair import Pair, halved
from nirscene.pipeline.settings import Region

Size = tuple[int, int]  # width, height
Box = tuple[int, int, int, int]  # left, top, right, bottom; the last two exclusive

_MIN_REGION_PX = 8
_ON_X86 = platform.machine() in ("x86_64", "AMD64")


@dataclass(frozen=True)
class View:
    """What a model looks at: aligned, gamma-encoded uint8 bands at its working size."""

    rgb: Bytes  # (h, w, 3), R G B
    nir: Bytes | None  # (h, w)
    box: Box  # the part of the visible image shown, with the camera aimed as it was taught
    knock: Floats | None = None  # (2, 3) from that aim's pixels to this image's; None: the same

    @property
    def size(self) -> Size:
        return self.rgb.shape[1], self.rgb.shape[0]

    def to_source(self, points: Floats) -> Floats:
        """(N, 2) view pixels (x, y) -> pixels of the visible image."""
        points = transform_points(scaling(self.size, self.box), points)
        return points if self.knock is None else transform_points(self.knock, points)


def make_view(
    pair: Pair,
    matrix: Floats | None,
    roi: Region | None,
    size_for: Callable[[int, int], Size],
    knock: Floats | None = None,
) -> View:
    """`matrix` maps visible to NIR pixels (None: already aligned); `size_for` picks the size.

    `knock` is as in `View`.
    """
    box = _region_box(pair.rgb, roi)
    if pair.nir is not None and matrix is None and pair.nir.shape != pair.rgb.shape[:2]:
        matrix = pair.nominal_matrix()
    if pair.nir is not None and matrix is not None:
        box = _within_overlap(box, matrix, pair.nir)
    size = size_for(box[2] - box[0], box[3] - box[1])
    if knock is not None:
        to_nir = knock if matrix is None else compose(matrix, knock)
        nir = None if pair.nir is None else warp(pair.nir, to_nir, box, size)
        return View(warp(pair.rgb, knock, box, size), nir, box, knock)
    rgb = shrink(_crop(pair.rgb, box), size)
    if pair.nir is None:
        return View(rgb, None, box)
    if matrix is None:
        return View(rgb, shrink(_crop(pair.nir, box), size), box)
    return View(rgb, warp(pair.nir, matrix, box, size), box)


def shrink(image: Image, size: Size) -> Image:
    """Resize without much aliasing: exact halvings, then one bilinear step.

    A direct `INTER_AREA` at a fractional ratio is several times slower. An 8-bit picture gives
    the same bytes on every processor.
    """
    reduced = _halve_towards(image, size)
    if reduced.shape[1::-1] == size:
        return reduced
    use_opencv = _ON_X86 or reduced.dtype != np.uint8  # on x86 it is twice as fast as our copy
    resize: Callable[..., object] = cv2.resize if use_opencv else bilinear.resize
    return cast(Image, resize(reduced, size))


def fit_within(width: int, height: int, long_side_px: int) -> Size:
    """The size with that long side and the same shape."""
    longest = max(width, height)
    return max(1, width * long_side_px // longest), max(1, height * long_side_px // longest)


def scaling(size: Size, box: Box) -> Floats:
    """(2, 3) from pixels of an image of `size` to those of the `box` that it shows."""
    x, y = (box[2] - box[0]) / size[0], (box[3] - box[1]) / size[1]
    return np.array([[x, 0, box[0] + (x - 1) / 2], [0, y, box[1] + (y - 1) / 2]])


def compose(outer: Floats, inner: Floats) -> Floats:
    """The (2, 3) map that applies `inner`, then `outer`."""
    matrix: Floats = outer[:, :2] @ inner
    matrix[:, 2] += outer[:, 2]
    return matrix


def inverse(matrix: Floats) -> Floats:
    """The (2, 3) map that undoes `matrix`."""
    return cast(Floats, cv2.invertAffineTransform(matrix))


def transform_points(matrix: Floats, points: Floats) -> Floats:
    """Apply a (2, 3) map to (N, 2) points (x, y)."""
    moved: Floats = points @ matrix[:, :2].T + matrix[:, 2]
    return moved


def corners(box: Box) -> Floats:
    """(4, 2) centres of the corner pixels, clockwise from the top left."""
    left, top, right, bottom = box[0], box[1], box[2] - 1, box[3] - 1
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def _halve_towards(image: Image, size: Size) -> Image:
    while image.shape[1] >= 1.5 * size[0] and image.shape[0] >= 1.5 * size[1]:
        image = halved(image)
    return image


def _crop(image: Bytes, box: Box) -> Bytes:
    return image[box[1] : box[3], box[0] : box[2]]


def _region_box(rgb: Bytes, roi: Region | None) -> Box:
    height, width = rgb.shape[:2]
    if roi is None:
        return 0, 0, width, height
    left, right = round(roi.left * width), round(roi.right * width)
    top, bottom = round(roi.top * height), round(roi.bottom * height)
    if min(right - left, bottom - top) < _MIN_REGION_PX:
        raise InputError(
            f"the region of interest is {right - left}×{bottom - top} pixels of this "
            f"{width}×{height} image; each side needs at least {_MIN_REGION_PX}"
        )
    return left, top, right, bottom


def _within_overlap(box: Box, matrix: Floats, nir: Bytes) -> Box:
    """Trim each side of `box` by as much as its worse corner lies outside the NIR frame."""
    height, width = nir.shape
    points = transform_points(matrix, corners(box))
    scale = math.hypot(matrix[0, 0], matrix[1, 0])
    outside = np.concatenate([-points.min(axis=0), points.max(axis=0) - (width - 1, height - 1)])
    left, top, right, bottom = (max(0, round(excess / scale)) for excess in outside.tolist())
    trimmed = box[0] + left, box[1] + top, box[2] - right, box[3] - bottom
    # A small region at the very edge is better shown with a repeated border than lost.
    kept = (
        (trimmed[2] - trimmed[0]) / (box[2] - box[0]),
        (trimmed[3] - trimmed[1]) / (box[3] - box[1]),
    )
    return trimmed if min(kept) >= 0.4 else box


def warp(image: Bytes, matrix: Floats, box: Box, size: Size) -> Bytes:
    """The `box` of another frame, at `size`, taken from where `matrix` puts it in `image`."""
    needed = transform_points(matrix, corners(box))
    limit = np.array(image.shape[1::-1])
    low = np.clip(np.floor(needed.min(axis=0)), 0, limit - 2).astype(int)
    high = np.clip(np.ceil(needed.max(axis=0)) + 1, low + 2, limit).astype(int)
    source: Box = (*low.tolist(), *high.tolist())
    reduced = _halve_towards(_crop(image, source), size)
    to_reduced = inverse(scaling(reduced.shape[1::-1], source))
    warped = cv2.warpAffine(
        reduced,
        compose(to_reduced, compose(matrix, scaling(size, box))),
        size,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return cast(Bytes, warped)
