"""A small similarity from block correlations.

A motion is (tx, ty, s, r): the point (x, y), measured from the image centre, moves by
(tx + s·x − r·y, ty + r·x + s·y). The fit also has four stiff terms for shear and perspective,
which it then drops: a slightly bent pair gets the similarity that suits the whole frame, not the
one that suits its most textured part.
"""

import numpy as np

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.jit import kernel

_MIN_CORRELATION = 0.15
_TUKEY_PX = 1.4  # a block this far from the fit has no say in it
_STIFFNESS = 0.3  # pulls the four extra terms towards zero where the blocks say little
_CENTRING = 0.25  # the mean of (x / radius)² over a frame, so that perspective adds no shift


@kernel
def search_motion(centres: Floats, surfaces: Floats, radius_px: float) -> tuple[Floats, float]:
    """The motion, on a whole-pixel grid, under which correlations sum highest, and by how much.

    Summing whole surfaces lets a lone straight edge vote along its length, where picking each
    block's peak would make it an outlier.
    """
    span = surfaces.shape[1]
    reach, padded = span // 2, span + 8
    best, motion = np.float32(-np.inf), np.zeros(4)
    flat = np.zeros((len(centres), padded * padded), np.float32)
    for block in range(len(centres)):
        for dy in range(span):
            for dx in range(span):
                flat[block, (dy + 4) * padded + dx + 4] = surfaces[block, dy, dx]
    total = np.empty((span - 1) * padded + span, np.float32)
    for stretch in range(-2, 3):
        for turn in range(-2, 3):
            s, r = stretch / radius_px, turn / radius_px
            total[:] = 0
            for block in range(len(centres)):
                x, y = centres[block, 0], centres[block, 1]
                start = (round(r * x + s * y) + 4) * padded + round(s * x - r * y) + 4
                votes = flat[block, start:]
                for i in range(len(total)):
                    total[i] += votes[i]
            for dy in range(span):
                for dx in range(span):
                    if total[dy * padded + dx] > best:
                        best = total[dy * padded + dx]
                        motion[0], motion[1], motion[2], motion[3] = dx - reach, dy - reach, s, r
    return motion, float(best - surfaces.sum() / (span * span))


@kernel
def find_peaks(centres: Floats, surfaces: Floats, motion: Floats) -> Floats:
    """Rows of (x, y, dx, dy, hxx, hxy, hyy, height): peaks near the motion, and their curvature."""
    span = surfaces.shape[1]
    reach = span // 2
    peaks, count = np.empty((len(centres), 8)), 0
    for block in range(len(centres)):
        x, y, c = centres[block, 0], centres[block, 1], surfaces[block]
        u0 = round(motion[0] + motion[2] * x - motion[3] * y) + reach
        v0 = round(motion[1] + motion[3] * x + motion[2] * y) + reach
        height, u, v = _MIN_CORRELATION, -1, -1
        for j in range(max(1, v0 - 1), min(span - 1, v0 + 2)):
            for i in range(max(1, u0 - 1), min(span - 1, u0 + 2)):
                if c[j, i] > height:
                    height, u, v = c[j, i], i, j
        if u < 0:
            continue
        gx, gy = (c[v, u + 1] - c[v, u - 1]) / 2, (c[v + 1, u] - c[v - 1, u]) / 2
        hxx = max(0.0, 2 * height - c[v, u + 1] - c[v, u - 1])
        hyy = max(0.0, 2 * height - c[v + 1, u] - c[v - 1, u])
        hxy = (c[v + 1, u - 1] + c[v - 1, u + 1] - c[v + 1, u + 1] - c[v - 1, u - 1]) / 4
        hxy = min(max(hxy, -np.sqrt(hxx * hyy)), np.sqrt(hxx * hyy))
        damping = 0.03 * (hxx + hyy) + 1e-6  # along a straight edge the peak is a ridge
        determinant = (hxx + damping) * (hyy + damping) - hxy * hxy
        step_x = ((hyy + damping) * gx - hxy * gy) / determinant
        step_y = ((hxx + damping) * gy - hxy * gx) / determinant
        if hxx + hyy > 0.02 and abs(step_x) < 1 and abs(step_y) < 1:
            row = peaks[count]
            row[0], row[1], row[2], row[3] = x, y, u - reach + step_x, v - reach + step_y
            row[4], row[5], row[6], row[7] = hxx, hxy, hyy, height
            count += 1
    return peaks[:count]


@kernel
def _invert(matrix: Floats) -> Floats:
    """Gauss-Jordan on a positive definite matrix; numba's `linalg` would load SciPy."""
    inverse = matrix.copy()
    for k in range(len(inverse)):
        pivot = 1 / inverse[k, k]
        inverse[k, k] = 1
        for j in range(len(inverse)):
            inverse[k, j] *= pivot
        for i in range(len(inverse)):
            if i != k:
                factor = inverse[i, k]
                inverse[i, k] = 0
                for j in range(len(inverse)):
                    inverse[i, j] -= factor * inverse[k, j]
    return inverse


@kernel
def fit_motion(peaks: Floats, start: Floats, radius_px: float) -> tuple[Floats, int, float, float]:
    """Reweighted least squares from `start`, weighting a peak by its curvature.

    Returns the motion, the number of blocks that agree with it, their summed squared correlation,
    and the standard error of the similarity at `radius_px` from the centre.
    """
    terms, motion = 8, np.concatenate((start, np.zeros(4)))
    normal, pull = np.zeros((terms, terms)), np.zeros(terms)
    covariance = normal
    inliers, support, scatter = 0, 0.0, 0.0
    for iteration in range(5):
        limit = _TUKEY_PX * (1.5 if iteration < 2 else 1.0)
        normal[:], pull[:] = 0, 0
        for a in range(terms):
            normal[a, a] = (1e-4 if a < 4 else _STIFFNESS) * (1 if a < 2 else radius_px**2)
            pull[a] = 0 if a < 4 else -normal[a, a] * motion[a]
        inliers, support, scatter = 0, 0.0, 0.0
        for i in range(len(peaks)):
            x, y, ex, ey = peaks[i, 0], peaks[i, 1], peaks[i, 2], peaks[i, 3]
            hxx, hxy, hyy, height = peaks[i, 4], peaks[i, 5], peaks[i, 6], peaks[i, 7]
            u, v = x / radius_px, y / radius_px
            along_x = (1.0, 0.0, x, -y, x, y, u * x - radius_px * _CENTRING, v * x)
            along_y = (0.0, 1.0, y, x, -y, x, u * y, v * y - radius_px * _CENTRING)
            for a in range(terms):
                ex, ey = ex - motion[a] * along_x[a], ey - motion[a] * along_y[a]
            cost = hxx * ex * ex + 2 * hxy * ex * ey + hyy * ey * ey
            miss = cost / (max(hxx, hyy) * limit * limit)
            if miss >= 1:
                continue
            weight = (1 - miss) ** 2 * height * 0.4
            for a in range(terms):
                hx = weight * (hxx * along_x[a] + hxy * along_y[a])
                hy = weight * (hxy * along_x[a] + hyy * along_y[a])
                pull[a] += hx * ex + hy * ey
                for b in range(a + 1):
                    normal[a, b] += hx * along_x[b] + hy * along_y[b]
            scatter += weight * cost
            if miss < 0.25:
                inliers += 1
                support += height**2
        for a in range(terms):
            for b in range(a):
                normal[b, a] = normal[a, b]
        covariance = _invert(normal)
        for a in range(terms):
            for b in range(terms):
                motion[a] += covariance[a, b] * pull[b]
    spread = covariance[0, 0] + covariance[1, 1]
    spread += radius_px**2 * (covariance[2, 2] + covariance[3, 3])
    error_px = np.sqrt(spread * (scatter + 0.02) / max(1, 2 * inliers - 4))
    return motion[:4], inliers, support, error_px
