"""The largest group of matches that one homography explains.

A match between two keypoints fixes a shift, a turn and a scale, so each of the best matches is a
hypothesis and nothing is drawn at random. The best-supported ones grow into homographies.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from nirscene.pipeline.arrays import ANGLE, WIDTH, XY, Floats
from nirscene.pipeline.jit import kernel
from nirscene.pipeline.keypoints.kdtree import KdTree

_NEIGHBOURS = 6  # the last only sets the scale of the distances
_LEAVES = 8  # of the k-d tree, visited for each keypoint
_MIN_WEIGHT = 0.1
_SEEDS = 48  # the best matches, each tried as a hypothesis
_SEEDS_GROWN = 4
_UNIT_PX = 256.0  # fits are made in this unit, to keep them well conditioned
_TOLERANCES_PX = (24.0, 16.0, 10.0, 8.0, 8.0)  # loose, because few objects are flat
_SEED_SLACK = 0.25  # of the distance from the seed: a similarity only holds near it
_MIN_COSINE = 0.87  # 30° between a match's turn and the fit's
_MAX_ZOOM = 1.5  # between a match's scale and the fit's
_TAKEN = -1  # the support of a seed that an earlier group has already explained
# How firmly each of the homography's first eight numbers is held near the seed's similarity.
_STIFFNESS = np.array([0.02, 0.02, 0.0, 0.02, 0.02, 0.0, 0.05, 0.05])


@dataclass(frozen=True)
class Consensus:
    """A group of matches and the homography that explains them."""

    score: float  # the matches' weights, counting each place in the view once
    matrix: Floats  # (3, 3), stored (x, y) -> view pixels
    matches: int


class _Matches(NamedTuple):
    """One array for each property, the best match first. Places are in units of `_UNIT_PX`."""

    x: Floats  # the stored keypoint's place
    y: Floats
    u: Floats  # the place of its partner in the view
    v: Floats
    cos: Floats  # zoom · cos(turn) from the one to the other
    sin: Floats
    weight: Floats


def distinctness(squared: Floats) -> Floats:
    """Weigh each query's k nearest neighbours: 1 for an exact match, 0 for one as far as the last.

    `squared` is (N, k) squared distances, nearest first. The result is (N, k − 1).
    """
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
    zoom, turn = target[:, WIDTH] / source[:, WIDTH], target[:, ANGLE] - source[:, ANGLE]
    places = np.vstack([source[:, XY].T, target[:, XY].T]) / np.float32(_UNIT_PX)
    columns = *places, zoom * np.cos(turn), zoom * np.sin(turn), weights[keypoints, ranks]
    best = _best_group(_Matches(*(np.ascontiguousarray(c, np.float32) for c in columns)))
    unit = np.array([_UNIT_PX, _UNIT_PX, 1])
    return replace(best, matrix=best.matrix * unit[:, None] / unit)


def _best_group(matches: _Matches) -> Consensus:
    """Grow the seeds that most matches agree with, and keep the best result."""
    best, seeds = Consensus(0.0, np.eye(3), 0), min(len(matches.x), _SEEDS)
    agree = np.empty(len(matches.x), np.float32)  # a match's weight if it agrees, or else 0
    support = _support_of_seeds(matches, seeds, agree)
    for _ in range(min(seeds, _SEEDS_GROWN)):
        seed = int(support.argmax())
        if support[seed] == _TAKEN:
            break
        _agree_with_seed(matches, seed, agree)
        cos, sin = matches.cos[seed], matches.sin[seed]
        start = np.array([cos, -sin, 0.0, sin, cos, 0.0, 0.0, 0.0])
        matrix = np.ones(9, np.float32)
        for tolerance_px in _TOLERANCES_PX:
            normal, pull = _normal_equations(matches, agree, start)
            matrix[:8] = cv2.solve(normal, pull[:, None])[1][:, 0]
            _agree_with_fit(matches, matrix, tolerance_px, agree)
        score, count = _score(matches, agree)
        if score > best.score:
            best = Consensus(score, matrix.reshape(3, 3).astype(np.float64), count)
        support[seed] = support[agree[:seeds] > 0] = _TAKEN
    return best


@kernel
def _alike(cos: np.float32, sin: np.float32, own_cos: np.float32, own_sin: np.float32) -> bool:
    """Whether two (z·cos θ, z·sin θ) are about the same turn and zoom."""
    first, second = cos * cos + sin * sin, own_cos * own_cos + own_sin * own_sin
    dot, limit = cos * own_cos + sin * own_sin, np.float32(_MAX_ZOOM**2)
    turned = dot * abs(dot) > np.float32(_MIN_COSINE**2) * first * second
    return bool(turned & (first < limit * second) & (second < limit * first))


@kernel
def _support_of_seeds(matches: _Matches, seeds: int, scratch: Floats) -> Floats:
    support = np.empty(seeds, np.float32)
    for seed in range(seeds):
        support[seed] = _agree_with_seed(matches, seed, scratch)
    return support


@kernel
def _agree_with_seed(matches: _Matches, seed: int, agree: Floats) -> np.float32:
    """Fill `agree` for the similarity that the one match `seed` implies, and return its sum."""
    x, y, u, v, cos, sin, weight = matches
    near, total = np.float32((_TOLERANCES_PX[-1] / _UNIT_PX) ** 2), np.float32(0)
    seed_x, seed_y, seed_u, seed_v = x[seed], y[seed], u[seed], v[seed]
    seed_cos, seed_sin = cos[seed], sin[seed]
    for i in range(len(agree)):
        dx, dy, du, dv = x[i] - seed_x, y[i] - seed_y, u[i] - seed_u, v[i] - seed_v
        ex, ey = seed_cos * dx - seed_sin * dy - du, seed_sin * dx + seed_cos * dy - dv
        close = ex * ex + ey * ey < near + np.float32(_SEED_SLACK**2) * (du * du + dv * dv)
        agree[i] = weight[i] * np.float32(close & _alike(seed_cos, seed_sin, cos[i], sin[i]))
        total += agree[i]
    return total


@kernel
def _agree_with_fit(matches: _Matches, matrix: Floats, tolerance_px: float, agree: Floats) -> None:
    """Fill `agree` for the homography whose nine numbers are `matrix`."""
    a, b, c, d, e, f, g, h, one = matrix
    tolerance = np.float32(tolerance_px / _UNIT_PX)
    for i in range(len(agree)):
        x, y = matches.x[i], matches.y[i]
        scale = one / (g * x + h * y + one)
        u, v = (a * x + b * y + c) * scale, (d * x + e * y + f) * scale
        # The similarity nearest to the homography at this point.
        cos = (a + e - g * u - h * v) * scale * np.float32(0.5)
        sin = (d - b - g * v + h * u) * scale * np.float32(0.5)
        ex, ey = u - matches.u[i], v - matches.v[i]
        close = (ex * ex + ey * ey < tolerance * tolerance) & (scale > 0)
        alike = _alike(cos, sin, matches.cos[i], matches.sin[i])
        agree[i] = matches.weight[i] * np.float32(close & alike)


@kernel
def _normal_equations(matches: _Matches, agree: Floats, start: Floats) -> tuple[Floats, Floats]:
    """Weighted least squares for a homography, held near `start` where matches say little."""
    normal, pull, row = np.zeros((8, 8)), np.zeros(8), np.zeros(8)
    for k in range(8):
        normal[k, k], pull[k] = _STIFFNESS[k] + 1e-9, _STIFFNESS[k] * start[k]
    for i in np.flatnonzero(agree):
        x, y = matches.x[i], matches.y[i]
        for first, goal in ((0, matches.u[i]), (3, matches.v[i])):
            row[:] = 0
            row[first], row[first + 1], row[first + 2] = x, y, 1
            row[6], row[7] = -goal * x, -goal * y
            for k in (first, first + 1, first + 2, 6, 7):
                pull[k] += agree[i] * row[k] * goal
                for j in range(8):
                    normal[k, j] += agree[i] * row[k] * row[j]
    return normal, pull


@kernel
def _score(matches: _Matches, agree: Floats) -> tuple[float, int]:
    """The summed weight and number of agreeing matches, counting each place in the view once.

    One corner can give several keypoints and several matches; only its best one counts.
    """
    near = np.float32((_TOLERANCES_PX[-1] / _UNIT_PX) ** 2)
    kept_u, kept_v = np.empty(len(agree), np.float32), np.empty(len(agree), np.float32)
    score, count = 0.0, 0
    for i in np.flatnonzero(agree):
        u, v, repeats = matches.u[i], matches.v[i], 0
        for j in range(count):
            repeats += (kept_u[j] - u) ** 2 + (kept_v[j] - v) ** 2 < near
        if not repeats:
            kept_u[count], kept_v[count] = u, v
            score, count = score + agree[i], count + 1
    return score, count
