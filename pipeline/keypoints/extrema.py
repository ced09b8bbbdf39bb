"""Extrema of the difference of Gaussians, located between the samples (Lowe 2004, section 4)."""

import numpy as np

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.jit import kernel
from nirscene.pipeline.keypoints.scale_space import BASE_SIGMA_PX, STEPS, ScaleSpace

_BORDER_PX = 3
# Lowe's value (section 4.1). A longer ridge is an edge, along which a keypoint would slide.
_MAX_CURVATURE_RATIO = 10.0
_ROUGH_CONTRAST = np.float32(0.8)  # of the minimum: interpolating may still raise a peak that far
_MAX_OFFSET = 1.0  # in samples


def find_extrema(space: ScaleSpace, min_contrast: float) -> Floats:
    """The candidate keypoints, as (N, 4) rows of x, y and σ in the band's pixels, and contrast."""
    found = [_search(octave, np.float32(min_contrast)) for octave in space]
    for number, rows in enumerate(found):
        rows[:, :3] *= 1 << number
    return np.concatenate(found)


@kernel
def _search(octave: Floats, min_contrast: np.float32) -> Floats:
    """The rows of `find_extrema` for one octave, in its own pixels."""
    _, height, width = octave.shape
    found, count = np.empty((height * width // 16 + 1, 4), np.float32), 0
    inner = max(0, width - 2 * _BORDER_PX)
    peaks = np.empty(inner, np.bool_)
    rows = np.empty((3, inner + 2), np.float32)  # the last three rows of differences
    cube = np.empty((3, 3, 3), np.float32)
    floor = _ROUGH_CONTRAST * min_contrast
    for level in range(1, STEPS + 1):
        for y in range(_BORDER_PX - 2, height - _BORDER_PX):
            above, here, below = rows[(y + 2) % 3], rows[y % 3], rows[(y + 1) % 3]
            finer = octave[level, y + 1, _BORDER_PX - 1 :]
            coarser = octave[level + 1, y + 1, _BORDER_PX - 1 :]
            for x in range(min(inner + 2, len(finer))):
                below[x] = coarser[x] - finer[x]
            if y < _BORDER_PX:
                continue
            # Without branches, so that it runs on vectors; few pixels get any further.
            for x in range(inner):
                a, b, c, d = above[x], above[x + 1], above[x + 2], here[x]
                e, f, g, h = here[x + 2], below[x], below[x + 1], below[x + 2]
                value = here[x + 1]  # of two equal neighbours, the first is the peak
                high = (value > max(a, b, c, d, floor)) & (value >= max(e, f, g, h))
                low = (value < min(a, b, c, d, -floor)) & (value <= min(e, f, g, h))
                peaks[x] = high | low
            for x in range(inner):
                if peaks[x] and count < len(found):
                    count += _keep(
                        octave, level, y, x + _BORDER_PX, min_contrast, cube, found, count
                    )
    return found[:count].copy()


@kernel
def _keep(
    octave: Floats, level: int, y: int, x: int, min_contrast: np.float32, cube: Floats,
    found: Floats, row: int,
) -> int:  # fmt: skip
    """Check a peak against the levels above and below. If it holds, write its row and return 1."""
    centre = octave[level + 1, y, x] - octave[level, y, x]
    for s in (0, 2, 1):
        for dy in range(3):
            for dx in range(3):
                i, j, k = np.uint64(level + s - 1), np.uint64(y + dy - 1), np.uint64(x + dx - 1)
                value = octave[i + np.uint64(1), j, k] - octave[i, j, k]
                if (value - centre) * centre > 0:
                    return 0
                cube[s, dy, dx] = value
    gx, gy = (cube[1, 1, 2] - cube[1, 1, 0]) / 2, (cube[1, 2, 1] - cube[1, 0, 1]) / 2
    gs = (cube[2, 1, 1] - cube[0, 1, 1]) / 2
    xx = cube[1, 1, 2] + cube[1, 1, 0] - 2 * centre
    yy = cube[1, 2, 1] + cube[1, 0, 1] - 2 * centre
    ss = cube[2, 1, 1] + cube[0, 1, 1] - 2 * centre
    xy = (cube[1, 2, 2] - cube[1, 2, 0] - cube[1, 0, 2] + cube[1, 0, 0]) / 4
    xs = (cube[2, 1, 2] - cube[2, 1, 0] - cube[0, 1, 2] + cube[0, 1, 0]) / 4
    ys = (cube[2, 2, 1] - cube[2, 0, 1] - cube[0, 2, 1] + cube[0, 0, 1]) / 4
    flat = xx * yy - xy * xy
    if (xx + yy) ** 2 * _MAX_CURVATURE_RATIO >= (_MAX_CURVATURE_RATIO + 1) ** 2 * flat:
        return 0
    # offset = −H⁻¹ g (equation 3), by cofactors.
    a, b, c = yy * ss - ys * ys, xs * ys - xy * ss, xy * ys - xs * yy
    d, e = xx * ss - xs * xs, xy * xs - xx * ys
    scale = -1 / (xx * a + xy * b + xs * c)
    ox, oy = scale * (a * gx + b * gy + c * gs), scale * (b * gx + d * gy + e * gs)
    os = scale * (c * gx + e * gy + flat * gs)
    contrast = abs(centre + (gx * ox + gy * oy + gs * os) / 2)
    if not (max(abs(ox), abs(oy), abs(os)) < _MAX_OFFSET and contrast >= min_contrast):
        return 0
    sigma_px = BASE_SIGMA_PX * 2 ** ((level + os) / STEPS)
    found[row] = x + ox, y + oy, sigma_px, contrast
    return 1
