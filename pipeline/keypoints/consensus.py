"""The largest group of matches that one homography explains.

A match between two keypoints fixes a shift, a turn and a scale, so each of the best matches is a
hypothesis and nothing is drawn at random. The best-supported ones grow into homographies.
"""

from dataclasses import dataclass

import numpy as np

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.jit import kernel
from nirscene.pipeline.keypoints.kdtree import KdTree

_NEIGHBOURS = 6  # the last only sets the scale of the distances
_LEAVES = 8
_MIN_WEIGHT = 0.1
_SEEDS = 48
_SEEDS_GROWN = 4
_UNIT_PX = 256.0  # fits are made in this unit, to keep them well conditioned
_TOLERANCES_PX = (24.0, 16.0, 10.0, 8.0, 8.0)  # loose, because few objects are flat
_SEED_SLACK = 0.25  # of the distance from the seed: a similarity only holds near it
_MIN_COSINE = 0.87  # 30° between a match's turn and the fit's
_MAX_ZOOM = 1.5  # between a match's scale and the fit's
_STIFFNESS = np.array([0.02, 0.02, 0.0, 0.02, 0.02, 0.0, 0.05, 0.05])


@dataclass(frozen=True)
class Consensus:
    score: float  # the matches' weights, counting each place in the view once
    matrix: Floats  # (3, 3), stored (x, y) -> view pixels
    matches: int


def distinctness(squared: Floats) -> Floats:
    """(N, k) rising squared distances -> (N, k − 1): from 1 if exact to 0 if as far as the last."""
    weights: Floats = 1 - squared[:, :-1] / np.maximum(squared[:, -1:], 1e-6)
    return weights


def find_consensus(tree: KdTree, stored: Floats, frames: Floats, descriptors: Floats) -> Consensus:
    """Match a view's `descriptors` at `frames` to those of `tree`, whose frames are `stored`.

    A façade repeats its windows, so a keypoint keeps several matches for geometry to choose from.
    """
    rows, squared = tree.nearest(descriptors, _NEIGHBOURS, _LEAVES)
    weights = distinctness(squared)
    keypoints, ranks = np.nonzero(weights > _MIN_WEIGHT)
    order = np.argsort(-weights[keypoints, ranks], kind="stable")
    keypoints, ranks = keypoints[order], ranks[order]
    source, target = stored[rows[keypoints, ranks]], frames[keypoints]
    zoom, turn = target[:, 2] / source[:, 2], target[:, 3] - source[:, 3]
    places = np.vstack([source[:, :2].T, target[:, :2].T]) / np.float32(_UNIT_PX)
    table = np.vstack([places, zoom * np.cos(turn), zoom * np.sin(turn), weights[keypoints, ranks]])
    score, matches, matrix = _best_group(np.ascontiguousarray(table, np.float32))
    unit = np.array([_UNIT_PX, _UNIT_PX, 1])
    return Consensus(score, matrix * unit[:, None] / unit, matches)


@kernel
def _best_group(table: Floats) -> tuple[float, int, Floats]:
    """`table` has a column for each match, best first: x, y, x', y', z·cos θ, z·sin θ, weight."""
    count = table.shape[1]
    agree, taken = np.empty(count, np.float32), np.zeros(count, np.bool_)
    support = np.empty(min(count, _SEEDS), np.float32)
    for seed in range(len(support)):
        support[seed] = _agree_with_seed(table, seed, agree)
    best_score, best_matches, best = 0.0, 0, np.eye(3)
    for _ in range(min(len(support), _SEEDS_GROWN)):
        seed = int(support.argmax())
        if taken[seed]:
            break
        _agree_with_seed(table, seed, agree)
        cos, sin = table[4, seed], table[5, seed]
        start = np.array([cos, -sin, 0.0, sin, cos, 0.0, 0.0, 0.0])
        for tolerance_px in _TOLERANCES_PX:
            matrix = _fit(table, agree, start)
            _agree_with_fit(table, matrix, np.float32(tolerance_px / _UNIT_PX), agree)
        score, matches = _score(table, agree)
        if score > best_score:
            best_score, best_matches, best = score, matches, matrix.astype(np.float64)
        for i in range(len(support)):
            if i == seed or agree[i] > 0:
                taken[i], support[i] = True, -1
    return best_score, best_matches, best


@kernel
def _alike(cos: np.float32, sin: np.float32, own_cos: np.float32, own_sin: np.float32) -> bool:
    """Whether two (z·cos θ, z·sin θ) are about the same turn and zoom."""
    first, second = cos * cos + sin * sin, own_cos * own_cos + own_sin * own_sin
    dot, limit = cos * own_cos + sin * own_sin, np.float32(_MAX_ZOOM**2)
    turned = dot * abs(dot) > np.float32(_MIN_COSINE**2) * first * second
    return bool(turned & (first < limit * second) & (second < limit * first))


@kernel
def _agree_with_seed(table: Floats, seed: int, agree: Floats) -> np.float32:
    x, y, u, v, cos, sin, _ = table[:, seed]
    near, total = np.float32((_TOLERANCES_PX[-1] / _UNIT_PX) ** 2), np.float32(0)
    for i in range(len(agree)):
        dx, dy, du, dv = table[0, i] - x, table[1, i] - y, table[2, i] - u, table[3, i] - v
        ex, ey = cos * dx - sin * dy - du, sin * dx + cos * dy - dv
        close = ex * ex + ey * ey < near + np.float32(_SEED_SLACK**2) * (du * du + dv * dv)
        agree[i] = table[6, i] * np.float32(close & _alike(cos, sin, table[4, i], table[5, i]))
        total += agree[i]
    return total


@kernel
def _agree_with_fit(table: Floats, matrix: Floats, tolerance: np.float32, agree: Floats) -> None:
    a, b, c, d, e, f, g, h, one = matrix.ravel()
    for i in range(len(agree)):
        x, y = table[0, i], table[1, i]
        scale = one / (g * x + h * y + one)
        u, v = (a * x + b * y + c) * scale, (d * x + e * y + f) * scale
        # The similarity nearest to the homography at this point.
        cos = (a + e - g * u - h * v) * scale * np.float32(0.5)
        sin = (d - b - g * v + h * u) * scale * np.float32(0.5)
        ex, ey = u - table[2, i], v - table[3, i]
        close = (ex * ex + ey * ey < tolerance * tolerance) & (scale > 0)
        agree[i] = table[6, i] * np.float32(close & _alike(cos, sin, table[4, i], table[5, i]))


@kernel
def _fit(table: Floats, agree: Floats, start: Floats) -> Floats:
    """Weighted least squares for the homography, held near `start` where matches say little."""
    system, row = np.zeros((8, 9)), np.zeros(9)
    for k in range(8):
        system[k, k], system[k, 8] = _STIFFNESS[k] + 1e-9, _STIFFNESS[k] * start[k]
    for i in np.flatnonzero(agree):
        x, y = table[0, i], table[1, i]
        for axis in range(2):
            goal = table[2 + axis, i]
            row[:] = 0
            row[3 * axis], row[3 * axis + 1], row[3 * axis + 2] = x, y, 1
            row[6], row[7], row[8] = -goal * x, -goal * y, goal
            for k in (3 * axis, 3 * axis + 1, 3 * axis + 2, 6, 7):
                for j in range(9):
                    system[k, j] += agree[i] * row[k] * row[j]
    for k in range(8):  # Gauss-Jordan: numba's own solver would load SciPy on the Pi
        for other in range(8):
            factor = system[other, k] / system[k, k] if other != k else 0.0
            for j in range(9):
                system[other, j] -= factor * system[k, j]
    matrix = np.ones(9, np.float32)
    for k in range(8):
        matrix[k] = system[k, 8] / system[k, k]
    return matrix.reshape(3, 3)


@kernel
def _score(table: Floats, agree: Floats) -> tuple[float, int]:
    """One corner can give several keypoints and several matches; only its best one counts."""
    near = np.float32((_TOLERANCES_PX[-1] / _UNIT_PX) ** 2)
    kept = np.empty((2, len(agree)), np.float32)
    score, matches = 0.0, 0
    for i in np.flatnonzero(agree):
        repeats = 0
        for j in range(matches):
            repeats += (kept[0, j] - table[2, i]) ** 2 + (kept[1, j] - table[3, i]) ** 2 < near
        if not repeats:
            kept[0, matches], kept[1, matches] = table[2, i], table[3, i]
            score, matches = score + agree[i], matches + 1
    return score, matches
