"""Small pictures of what a model looked at."""

from collections.abc import Sequence

import cv2
import numpy as np

from nirscene.pipeline.pair import Pair, as_rgb
from nirscene.pipeline.settings import Region
from nirscene.pipeline.view import fit_within

_MARGIN = 0.25  # of a region's size, shown on each side of it
_DARK_LEVEL = 16  # of 255: a colour half this dark shows less than the NIR half does
_MARK = 255, 200, 0


def thumbnail(
    pair: Pair,
    region: Region | None = None,
    outline: Sequence[tuple[float, float]] | None = None,
    long_side_px: int = 240,
) -> bytes:
    """A JPEG of the pair, or of `region` and what surrounds it, with any `Result.outline` drawn."""
    picture = pair.rgb
    if pair.nir is not None and picture.mean() < _DARK_LEVEL:
        picture = as_rgb(np.asarray(cv2.resize(pair.nir, picture.shape[1::-1])))
    size, box = np.array(picture.shape[1::-1]), region or Region()
    corners = np.array([[box.left, box.top], [box.right, box.bottom]]) * size
    margin = _MARGIN * (corners[1] - corners[0])
    low = np.clip(corners[0] - margin, 0, size - 1).astype(int)
    high = np.clip(corners[1] + margin, low + 1, size).astype(int)
    width, height = (high - low).tolist()
    shown_size = fit_within(width, height, long_side_px)
    part, scale = picture[low[1] : high[1], low[0] : high[0]], shown_size / (high - low)
    method = cv2.INTER_AREA if scale[0] < 1 else cv2.INTER_CUBIC
    shown = cv2.resize(part, shown_size, interpolation=method)
    if region:
        first, last = ((corners - low) * scale).round().astype(int).tolist()
        cv2.rectangle(shown, first, last, _MARK, 1)
    if outline:
        points = (np.array(outline) / pair.reduction - low) * scale
        cv2.polylines(shown, [points.round().astype(np.int32)], True, _MARK, 2, cv2.LINE_AA)
    stored = cv2.cvtColor(shown, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", stored, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
