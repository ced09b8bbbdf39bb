"""Ridge regression on blocks that each get a fixed share, with every fold's scores as well.

There are far more values in a row than there are rows, so it is solved on the rows' products
with one another. Those are worked out once, and serve every fold.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from sklearn.kernel_ridge import KernelRidge

from nirscene.offline.training.scene.calibration import balanced
from nirscene.pipeline.arrays import Floats, Indices, Mask
from nirscene.pipeline.heads.blocks import Block, Blocks
from nirscene.pipeline.heads.linear import BlockWeights, LinearClassifier
from nirscene.pipeline.tree import AttentionMap

_SHARD_ROWS = 1500  # at most in one regression, whose time grows faster than its rows
_BIAS_FEATURE = 10  # the square of a constant feature, large enough that the bias is nearly free


@dataclass(frozen=True)
class Lesson:
    """The rows that one classifier learns from."""

    blocks: Blocks  # (R, length) each
    label: Indices  # (R,)
    fold: Indices  # (R,) a negative one is never left out
    weight: Floats  # (R,) within its class; every class counts the same. 0 leaves a row out


@dataclass(frozen=True)
class Regression:
    """Scores near 1 for a row's own class, and near 0 for the others."""

    parts: dict[Block, BlockWeights]
    bias: Floats  # (classes,) the scores of a typical row
    held_out: Floats  # (R, classes) from the fold that left each row out

    def held_out_error(self, lesson_labels: Indices, counted: Mask) -> float:
        """The squared error of the `counted` rows, with every class counting the same."""
        labels = lesson_labels[counted]
        errors = self.held_out[counted] - np.eye(len(self.bias))[labels]
        return float((errors**2).sum(axis=1) @ balanced(labels))

    def scores(self, blocks: Blocks) -> Floats:
        """(R, classes) for other rows."""
        parts = ((blocks[b] - own.typical) @ own.coefficients.T for b, own in self.parts.items())
        return np.asarray(self.bias + sum(parts))

    def as_classifier(self, sharpness: float = 1, offsets: Floats | float = 0) -> LinearClassifier:
        """The classifier whose logits are `sharpness` × (scores + `offsets`)."""
        parts = {
            block: BlockWeights(sharpness * own.coefficients, own.typical, own.scale)
            for block, own in self.parts.items()
        }
        return LinearClassifier(parts, sharpness * (self.bias + offsets))


def fit_ridge(
    lesson: Lesson, shares: Mapping[Block, float], attention: AttentionMap, penalty: float
) -> Regression:
    """Least squares on one-hot targets, from those of the blocks in `shares` that the rows have.

    The `penalty` is against a mean squared error, on features of total variance one. Large sets
    are averaged over shards, in linear time.
    """
    typical = {
        block: lesson.blocks[block].mean(axis=0) for block in shares if block in lesson.blocks
    }
    scales = _scales(lesson.blocks, typical, shares, attention)

    def features(rows: Indices) -> Floats:
        return np.hstack([(lesson.blocks[b][rows] - typical[b]) * scales[b] for b in typical])

    classes, folds = lesson.label.max() + 1, np.unique(lesson.fold[lesson.fold >= 0]).tolist()
    taught = np.flatnonzero(lesson.weight)
    by_class = taught[np.argsort(lesson.label[taught], kind="stable")]
    shards = -(-len(taught) // _SHARD_ROWS)
    # For each fold left out, then for none: the coefficients, with the bias as their last column.
    solutions = np.zeros((len(folds) + 1, classes, sum(map(len, typical.values())) + 1), np.float32)
    for rows in (by_class[shard::shards] for shard in range(shards)):
        values = features(rows)
        products = values @ values.T + np.float32(_BIAS_FEATURE)
        for solution, left_out in zip(solutions, [*folds, None], strict=True):
            duals = _duals(products, lesson, rows, left_out, penalty).T / shards
            solution[:, :-1] += duals @ values
            solution[:, -1] += _BIAS_FEATURE * duals.sum(axis=1)

    held_out = np.zeros((len(lesson.label), classes))
    for solution, fold in zip(solutions, folds, strict=False):
        inside = np.flatnonzero(lesson.fold == fold)
        held_out[inside] = features(inside) @ solution[:, :-1].T + solution[:, -1]
    *coefficients, bias = np.split(solutions[-1], np.cumsum(list(map(len, typical.values()))), 1)
    parts = {
        block: BlockWeights(own * scales[block], typical[block], scales[block])
        for block, own in zip(typical, coefficients, strict=True)
    }
    return Regression(parts, bias.ravel(), held_out)


def _duals(
    products: Floats, lesson: Lesson, rows: Indices, left_out: int | None, penalty: float
) -> Floats:
    """(len(rows), classes): the solution as weights on the rows. Those `left_out` get none."""
    kept = lesson.fold[rows] != left_out
    labels, weights = lesson.label[rows[kept]], lesson.weight[rows[kept]]
    weights = weights / np.bincount(labels, weights)[labels]
    duals = np.zeros((len(rows), lesson.label.max() + 1), np.float32)
    duals[kept] = (
        KernelRidge(penalty, kernel="precomputed")
        .fit(
            products[np.ix_(kept, kept)].astype(np.float64),
            np.eye(duals.shape[1])[labels],
            weights / weights.sum(),
        )
        .dual_coef_
    )
    return duals


def _scales(
    blocks: Blocks, typical: Blocks, shares: Mapping[Block, float], attention: AttentionMap
) -> Blocks:
    """What to multiply each block by, so that each has its share of a total variance of one."""
    scales, all_shares = {}, sum(shares[block] for block in typical)
    for block, mean in typical.items():
        squares = np.einsum("rl,rl->l", blocks[block], blocks[block]) / len(blocks[block])
        weight = np.ones(1)
        if block is Block.TILES:
            weight = np.repeat(attention.tile_weights, len(mean) // attention.information.size)
        variance = max(float((weight * (squares - mean**2)).sum()), 1e-4)
        scales[block] = np.sqrt(weight * shares[block] / all_shares / variance).astype(np.float32)
    return scales
