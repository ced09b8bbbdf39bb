"""A small similarity from block correlations.

A motion is (tx, ty, s, r): the point (x, y), measured from the image centre, moves by
(tx + s·x − r·y, ty + r·x + s·y). The fit also has four stiff terms for shear and perspective,
which it then drops: a slightly bent pair gets the similarity that suits the whole frame, not the
one that suits its most textured part.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.jit import kernel

_MIN_CORRELATION = 0.15  # a lower peak is not used
_MIN_CURVATURE = 0.02  # nor is a flatter one
_RIDGE_DAMPING = 0.03  # of the curvature: along a straight edge a peak is a ridge, with no top
_PEAK_WEIGHT = 0.4  # of a peak against the stiffness
_TUKEY_PX = 1.4  # a block this far from the fit has no say in it
_STIFFNESS = 0.3  # pulls the four extra terms towards zero where the blocks say little
_CENTRING = 0.25  # the mean of (x / radius)² over a frame, so that perspective adds no shift
_TERMS = 8  # the motion's four, then two of shear and two of perspective
_LEAST_SCATTER = 0.02  # so that a few blocks that happen to agree do not claim an error of zero


class MotionFit(NamedTuple):
    """A motion, and how well the blocks bear it out."""

    motion: Floats  # (tx, ty, s, r)
    inliers: int  # blocks that agree with it
    support: float  # their squared correlations, summed
    error_px: float  # standard error at the corners


@kernel
def search_motion(centres: Floats, surfaces: Floats, radius_px: float) -> Floats:
    """The motion, on a whole-pixel grid, under which the blocks' correlations sum highest.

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
    return motion


@kernel
def find_peaks(centres: Floats, shifts: Indices, surfaces: Floats, motion: Floats) -> Floats:
    """Each block's correlation peak within a pixel of where `motion` puts it, if it has one.

    A row is (x, y, dx, dy, hxx, hxy, hyy, height): the block's centre, the peak's shift to a
    fraction of a pixel, its curvature, and its correlation.
    """
    span = surfaces.shape[1]
    reach = span // 2
    peaks, count = np.empty((len(centres), 8)), 0
    tx, ty, s, r = motion
    for block in range(len(centres)):
        (x, y), c = centres[block], surfaces[block]
        first_x, first_y = shifts[block, 0] - reach, shifts[block, 1] - reach  # at c[0, 0]
        u0, v0 = round(tx + s * x - r * y) - first_x, round(ty + r * x + s * y) - first_y
        height, u, v = _MIN_CORRELATION, -1, -1
        for j in range(max(1, v0 - 1), min(span - 1, v0 + 2)):
            for i in range(max(1, u0 - 1), min(span - 1, u0 + 2)):
                if c[j, i] > height:
                    height, u, v = c[j, i], i, j
        if u < 0:
            continue
        # One Newton step to the top of the parabola through the peak's neighbours.
        gx, gy = (c[v, u + 1] - c[v, u - 1]) / 2, (c[v + 1, u] - c[v - 1, u]) / 2
        hxx = max(0.0, 2 * height - c[v, u + 1] - c[v, u - 1])
        hyy = max(0.0, 2 * height - c[v + 1, u] - c[v - 1, u])
        hxy = (c[v + 1, u - 1] + c[v - 1, u + 1] - c[v + 1, u + 1] - c[v - 1, u - 1]) / 4
        hxy = min(max(hxy, -np.sqrt(hxx * hyy)), np.sqrt(hxx * hyy))
        damping = _RIDGE_DAMPING * (hxx + hyy) + 1e-6
        determinant = (hxx + damping) * (hyy + damping) - hxy * hxy
        step_x = ((hyy + damping) * gx - hxy * gy) / determinant
        step_y = ((hxx + damping) * gy - hxy * gx) / determinant
        if hxx + hyy > _MIN_CURVATURE and abs(step_x) < 1 and abs(step_y) < 1:
            dx, dy = first_x + u + step_x, first_y + v + step_y
            peaks[count] = np.float64(x), np.float64(y), dx, dy, hxx, hxy, hyy, height
            count += 1
    return peaks[:count]


def fit_motion(peaks: Floats, start: Floats, radius_px: float, rounds: int) -> MotionFit:
    """Reweighted least squares from the motion `start`, for the rows of `find_peaks`."""
    terms = np.zeros(_TERMS)
    terms[:4] = start
    for remaining in reversed(range(rounds)):
        limit_px = _TUKEY_PX * (1.5 if remaining >= 2 else 1.0)  # lenient while `terms` is rough
        normal, pull, inliers, support, scatter = _normal_equations(
            peaks, terms, radius_px, limit_px
        )
        covariance = cv2.invert(normal, flags=cv2.DECOMP_CHOLESKY)[1]
        terms += covariance @ pull
    tx, ty, stretch, turn = covariance.diagonal()[:4].tolist()
    variance = (scatter + _LEAST_SCATTER) / max(1, 2 * inliers - 4)
    error_px = math.sqrt(variance * (tx + ty + radius_px**2 * (stretch + turn)))
    return MotionFit(terms[:4], inliers, support, error_px)


@kernel
def _normal_equations(
    peaks: Floats, terms: Floats, radius_px: float, limit_px: float
) -> tuple[Floats, Floats, int, float, float]:
    """One step from `terms`. A peak counts by its curvature and height, and by Tukey's biweight.

    Returns the matrix and right-hand side, then the inliers' number and support, and the weighted
    sum of squared misses.
    """
    normal, pull = np.zeros((_TERMS, _TERMS)), np.zeros(_TERMS)
    for a in range(_TERMS):
        normal[a, a] = (1e-4 if a < 4 else _STIFFNESS) * (1 if a < 2 else radius_px**2)
        pull[a] = 0 if a < 4 else -normal[a, a] * terms[a]
    inliers, support, scatter = 0, 0.0, 0.0
    for i in range(len(peaks)):
        x, y, miss_x, miss_y, hxx, hxy, hyy, height = peaks[i]
        u, v = x / radius_px, y / radius_px
        along_x = (1.0, 0.0, x, -y, x, y, u * x - radius_px * _CENTRING, v * x)
        along_y = (0.0, 1.0, y, x, -y, x, u * y, v * y - radius_px * _CENTRING)
        for a in range(_TERMS):
            miss_x, miss_y = miss_x - terms[a] * along_x[a], miss_y - terms[a] * along_y[a]
        cost = hxx * miss_x**2 + 2 * hxy * miss_x * miss_y + hyy * miss_y**2
        of_limit = cost / (max(hxx, hyy) * limit_px**2)
        if of_limit >= 1:
            continue
        weight = (1 - of_limit) ** 2 * height * _PEAK_WEIGHT
        for a in range(_TERMS):
            hx = weight * (hxx * along_x[a] + hxy * along_y[a])
            hy = weight * (hxy * along_x[a] + hyy * along_y[a])
            pull[a] += hx * miss_x + hy * miss_y
            for b in range(_TERMS):
                normal[a, b] += hx * along_x[b] + hy * along_y[b]
        scatter += weight * cost
        if of_limit < 0.25:  # within half the limit
            inliers += 1
            support += height**2
    return normal, pull, inliers, support, scatter
