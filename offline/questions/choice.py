"""Which pictures to ask about, judged by a ridge regression on their fingerprints.

The picture in most doubt is often an oddity, whose label settles nothing else. So the regression
is read as a Gaussian process, which says how far a label for one picture would shrink the variance
at every other. We ask about the picture that shrinks it most, summed over those in doubt.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from nirscene.pipeline.arrays import Floats, Indices

Class = TypeVar("Class", bound=Hashable)

MOST_VIEWS = 4000  # to choose among: a fair sample of however many there are
_NOISE = 0.1  # the ridge's penalty, against fingerprints of total variance one
_BIAS_FEATURE = 10  # the square of a constant feature, large enough that the bias is nearly free
_DOUBT_FALL = 4  # a picture's doubt is exp(−this × the best class's lead in score)
_COMPARED = 800  # pictures at most, because every two are compared


def choose_questions(
    vectors: Floats, labelled: Mapping[int, Class], count: int, skipped: Collection[int] = ()
) -> list[int]:
    """Up to `count` rows of (N, D) `vectors` that are neither `labelled` nor `skipped`, best first.

    With fewer than two classes nothing is in doubt, and they are simply very different.
    """
    waiting = np.setdiff1d(np.arange(len(vectors)), [*labelled, *skipped]).astype(int)
    if len(set(labelled.values())) < 2 or not len(waiting):
        return [int(waiting[row]) for row in _most_different(vectors[waiting], count)]
    regression = _Regression(vectors, labelled)
    second, first = np.sort(regression.scores[waiting], axis=1)[:, -2:].T
    doubt = np.exp(-_DOUBT_FALL * (first - second))
    if len(waiting) > _COMPARED:  # the most doubtful, and an even sample of all
        even = np.linspace(0, len(waiting) - 1, _COMPARED // 2).astype(int)
        kept = np.union1d(np.argsort(-doubt)[: _COMPARED // 2], even)
        waiting, doubt = waiting[kept], doubt[kept]
    covariance, chosen = regression.covariance(waiting), list[int]()
    for _ in range(min(count, len(waiting))):
        spread = covariance.diagonal() + _NOISE
        gain = covariance**2 @ doubt / spread
        gain[chosen] = -1
        chosen.append(best := int(gain.argmax()))
        # What an answer will settle does not depend on which answer it is.
        covariance = covariance - np.outer(covariance[best], covariance[best]) / spread[best]
    return [int(waiting[row]) for row in chosen]


def guess(vectors: Floats, labelled: Mapping[int, Class], rows: Sequence[int]) -> list[Class]:
    """The likeliest class of each of those rows."""
    regression = _Regression(vectors, labelled)
    return [regression.classes[best] for best in regression.scores[list(rows)].argmax(axis=1)]


def _most_different(vectors: Floats, count: int) -> list[int]:
    """Up to `count` rows such that every row is near one of them: typical views, not oddities."""
    if not len(vectors):
        return []
    rows = np.linspace(0, len(vectors) - 1, min(len(vectors), _COMPARED)).astype(int)
    centred = vectors[rows] - vectors[rows].mean(axis=0)
    products = centred @ centred.T
    squared = products.diagonal()[:, None] + products.diagonal() - 2 * products
    nearest, chosen = np.full(len(rows), np.inf), list[int]()
    for _ in range(min(count, len(rows))):
        totals = np.minimum(squared, nearest).sum(axis=1)
        totals[chosen] = np.inf
        chosen.append(int(totals.argmin()))
        nearest = np.minimum(nearest, squared[chosen[-1]])
    return [int(rows[row]) for row in chosen]


class _Regression:
    """From the labelled rows to one-hot targets, with every class counting the same."""

    def __init__(self, vectors: Floats, labelled: Mapping[int, Class]) -> None:
        self._vectors, self._mean = vectors, vectors.mean(axis=0)
        squares = np.einsum("nd,nd->n", vectors, vectors).mean(dtype=float)
        self._variance = max(squares - float(self._mean @ self._mean), 1e-6)
        self.classes = list(dict.fromkeys(labelled.values()))
        labels = np.array([self.classes.index(name) for name in labelled.values()])
        sizes, taught = np.bincount(labels), np.array(list(labelled))
        centred = vectors[taught] - self._mean
        self._to_taught = self._kernel(vectors @ centred.T - self._mean @ centred.T)
        noise = np.diag(_NOISE * sizes[labels] / sizes.mean())
        self._inverse = np.linalg.inv(self._to_taught[taught] + noise)
        self.scores = self._to_taught @ (self._inverse @ np.eye(len(sizes))[labels])

    def covariance(self, rows: Indices) -> Floats:
        """(R, R) between those rows' scores, given the labels so far."""
        centred, to_taught = self._vectors[rows] - self._mean, self._to_taught[rows]
        return self._kernel(centred @ centred.T) - to_taught @ self._inverse @ to_taught.T

    def _kernel(self, products: Floats) -> Floats:
        return products.astype(np.float64) / self._variance + _BIAS_FEATURE
