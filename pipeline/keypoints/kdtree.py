"""Nearest stored descriptors, from a k-d tree searched best bin first (Beis and Lowe, 1997).

In 40 dimensions an exact search visits nearly every leaf. Stopping after the few nearest leaves
finds most true neighbours, at a cost that hardly grows with the store. The tree is built on
loading, so a model file holds no index that could be wrong.
"""

import math

import numpy as np

from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.jit import kernel

_LEAF_SIZE = 64
FAR = np.float32(1e12)  # the squared distance of a neighbour that does not exist


class KdTree:
    """Split at the median of the widest dimension, in heap order, with leaves of equal size."""

    def __init__(self, points: Floats) -> None:
        depth = max(0, math.ceil(math.log2(max(len(points), 1) / _LEAF_SIZE)))
        groups, axes, splits = [np.arange(len(points))], [], []
        for node in range((1 << depth) - 1):
            rows = groups[node]
            axes.append(int(points[rows[:: 1 + len(rows) // 256]].var(axis=0).argmax()))
            rows, middle = rows[np.argsort(points[rows, axes[-1]], kind="stable")], len(rows) // 2
            splits.append(points[rows[middle - 1 : middle + 1], axes[-1]].mean())
            groups += [rows[:middle], rows[middle:]]
        self._axes, self._splits = np.array(axes, np.int32), np.array(splits, np.float32)
        # A leaf holds one dimension of all its points side by side, and each one's squared length.
        self._rows = np.zeros((1 << depth, _LEAF_SIZE), np.int32)
        self._leaves = np.zeros((1 << depth, points.shape[1] + 1, _LEAF_SIZE), np.float32)
        self._leaves[:, -1] = 2 * FAR
        for leaf, rows in enumerate(groups[len(axes) :]):
            self._rows[leaf, : len(rows)] = rows
            self._leaves[leaf, :-1, : len(rows)] = -2 * points[rows].T
            self._leaves[leaf, -1, : len(rows)] = (points[rows] ** 2).sum(axis=1)
        self.dimensions = points.shape[1]

    def nearest(self, queries: Floats, count: int, leaves: int) -> tuple[Indices, Floats]:
        """(N, count) rows and squared distances, nearest first, from that many leaves each."""
        if queries.shape[1] != self.dimensions:
            raise ModelError("the stored descriptors do not match their sampler")
        queries = np.ascontiguousarray(queries, np.float32)
        return _search(queries, self._axes, self._splits, self._leaves, self._rows, count, leaves)


@kernel
def _search(
    queries: Floats, axes: Indices, splits: Floats, leaves: Floats, rows: Indices, count: int,
    most_leaves: int,
) -> tuple[Indices, Floats]:  # fmt: skip
    found = np.zeros((len(queries), count), np.int32)
    squared = np.full((len(queries), count), FAR, np.float32)
    waiting, bounds = np.empty(most_leaves + 1, np.int32), np.empty(most_leaves + 1, np.float32)
    distances = np.empty(leaves.shape[2], np.float32)
    for q in range(len(queries)):
        query, best, best_rows = queries[q], squared[q], found[q]
        length = np.float32(0)
        for value in query:
            length += value * value
        # Branches wait in order of their distance; one that could never get a turn is dropped.
        waiting[0], bounds[0], turn, end = 0, 0, 0, 1
        while turn < end:
            node, bound = waiting[turn], bounds[turn]
            turn += 1
            while node < len(axes):
                gap = query[axes[node]] - splits[node]
                other, other_bound = 2 * node + 2 - (gap > 0), bound + gap * gap
                node = 2 * node + 1 + (gap > 0)
                place = end
                while place > turn and bounds[place - 1] > other_bound:
                    waiting[place], bounds[place] = waiting[place - 1], bounds[place - 1]
                    place -= 1
                waiting[place], bounds[place], end = other, other_bound, min(end + 1, most_leaves)
            leaf = node - len(axes)
            _measure(query, length, leaves[leaf], distances)
            for i in range(len(distances)):
                if distances[i] < best[-1]:
                    place = count - 1
                    while place > 0 and best[place - 1] > distances[i]:
                        best[place], best_rows[place] = best[place - 1], best_rows[place - 1]
                        place -= 1
                    best[place], best_rows[place] = distances[i], rows[leaf, i]
    return found, squared


@kernel
def _measure(query: Floats, length: np.float32, leaf: Floats, distances: Floats) -> None:
    """|q − p|² = |q|² − 2q·p + |p|², eight dimensions at a time, so that sums stay in registers."""
    whole = len(query) - len(query) % 8
    for i in range(len(distances)):
        distances[i] = length + leaf[len(query), i]
    for first in range(0, whole, 8):
        a, b, c, d, e, f, g, h = query[first : first + 8]
        part = leaf[first : first + 8]
        for i in range(len(distances)):
            low = a * part[0, i] + b * part[1, i] + c * part[2, i] + d * part[3, i]
            distances[i] += low + e * part[4, i] + f * part[5, i] + g * part[6, i] + h * part[7, i]
    for axis in range(whole, len(query)):
        for i in range(len(distances)):
            distances[i] += query[axis] * leaf[axis, i]
