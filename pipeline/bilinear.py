"""OpenCV's bilinear resize as it is on x86, for Arm, where OpenCV 5 rounds differently.

With it a Pi answers as the workstation does. `INTER_LINEAR_EXACT` would too, but it is three times
as slow, which adds a tenth to `scene`'s time, and it changes one answer in 80 of a stored model.
"""

from functools import lru_cache

import numpy as np

from nirscene.pipeline.arrays import Bytes, Indices
from nirscene.pipeline.jit import kernel

_ONE = 2048  # weights are in 11 bits


def resize(image: Bytes, size: tuple[int, int]) -> Bytes:
    """An (H, W) or (H, W, C) picture at `size`, which is (width, height)."""
    (height, width), channels = image.shape[:2], image.shape[2:]
    rows = np.ascontiguousarray(image).reshape(height, -1)
    across = _taps(width, size[0], rows.shape[1] // width, is_across=True)
    down = _taps(height, size[1], 1, is_across=False)
    return _blend(rows, *across, *down).reshape(size[1], size[0], *channels)


@lru_cache(maxsize=32)
def _taps(length: int, wanted: int, channels: int, *, is_across: bool) -> tuple[Indices, Indices]:
    """For each value along one side of the result: its two sources, and their weights.

    Both are (2, wanted × channels). Beyond the picture's ends, the last pixel is repeated.
    """
    places = ((np.arange(wanted) + 0.5) * (1 / (wanted / length)) - 0.5).astype(np.float32)
    if is_across:  # OpenCV splits the weight between the two copies only when going down
        places = places.clip(0, length - 1)
    before = np.floor(places)
    shares = np.stack([1 - (places - before), places - before])
    pixels = np.stack([before, before + 1]).clip(0, length - 1)
    sources = (pixels[..., None] * channels + np.arange(channels)).reshape(2, -1)
    return sources.astype(np.uint32), np.rint(shares * _ONE).astype(np.int32).repeat(channels, 1)


@kernel
def _blend(
    rows: Bytes, columns: Indices, column_weights: Indices, lines: Indices, line_weights: Indices
) -> Bytes:
    """Blend along each row, then between rows. The shifts drop bits exactly where OpenCV does."""
    width = columns.shape[1]
    narrowed = np.empty((len(rows), width), np.int16)
    for y in range(len(rows)):
        for x in range(width):
            left = rows[y, columns[0, x]] * column_weights[0, x]
            narrowed[y, x] = (left + rows[y, columns[1, x]] * column_weights[1, x]) >> 4
    result = np.empty((lines.shape[1], width), np.uint8)
    for y in range(len(result)):
        above, below = narrowed[lines[0, y]], narrowed[lines[1, y]]
        upper, lower = line_weights[0, y], line_weights[1, y]
        for x in range(width):
            result[y, x] = ((upper * above[x] >> 16) + (lower * below[x] >> 16) + 2) >> 2
    return result
