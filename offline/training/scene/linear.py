"""Fit the linear classifier: ridge regression on blocks that each get a fixed share.

With ten examples a class, choosing among recipes by cross-validation mostly chooses noise. So
there is one recipe, and only the tiles' share depends on the data: on how much their places tell.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import Ridge

from nirscene.offline.training.scene.attention import Attention
from nirscene.offline.training.scene.calibration import balanced, fit_sharpness
from nirscene.offline.training.scene.encoding import Rows
from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.arrays import Floats, Mask, softmax
from nirscene.pipeline.heads.blocks import Block
from nirscene.pipeline.heads.linear import BlockWeights, LinearClassifier
from nirscene.pipeline.tree import attention_weight

# Each block's share of the variance. The tiles get this many times the others' total, times the
# cube of their best `information`: next to nothing for kinds of scene, and most for a fixed view.
_SHARES = {Block.DESCRIPTORS: 1.0, Block.LEVELS: 0.6, Block.NETWORK: 2.5}
_TILES_TO_OTHERS = 4.0
_MIRROR_BELOW = 0.5  # where no place tells more than this, a mirrored view still shows its class
_RELIT_WEIGHT = 0.3  # a made-up copy counts for less than a real picture
_PENALTY = 0.25  # per example, against features of unit variance
_SHARD_ROWS = 2500  # at most in one regression, whose time grows faster than its rows


@dataclass(frozen=True)
class ValidatedClassifier:
    """A classifier trained on all examples, and how it did on each when that was left out."""

    classifier: LinearClassifier
    held_out: Floats  # (N, classes) probabilities from the fold that left each example out


def fit_linear(
    rows: Rows, blocks: Collection[Block], attention: Attention, progress: Progress
) -> ValidatedClassifier:
    """A classifier on those of `blocks` that the rows have, calibrated by cross-validation."""
    used = [block for block in (*_SHARES, Block.TILES) if block in blocks and block in rows.blocks]
    typical = {block: rows.blocks[block].mean(axis=0) for block in used}
    variances = {block: _variances(rows.blocks[block], typical[block]) for block in used}
    taught = ~rows.mirrored | (attention.information.max() < _MIRROR_BELOW)

    def predict_fold(fold: int) -> Floats:
        inside, scales = rows.fold == fold, _scales(variances, attention.without_fold[fold])
        coefficients, bias = _ridge(rows, taught & ~inside, scales)
        return np.asarray(bias + sum(rows.blocks[b][inside] @ coefficients[b].T for b in used))

    scores, folds = np.empty((len(rows.label), rows.label.max() + 1)), np.unique(rows.fold).tolist()
    predictions = in_parallel(predict_fold, folds, "Cross-validating", progress)
    for fold, predicted in zip(folds, predictions, strict=True):
        scores[rows.fold == fold] = predicted
    real = ~rows.mirrored
    sharpness = fit_sharpness(scores[real], rows.label[real], len(rows.original))

    scales = _scales(variances, attention.information)
    coefficients, bias = _ridge(rows, taught, scales)
    at_typical = bias + sum(coefficients[block] @ typical[block] for block in used)
    parts = {b: BlockWeights(sharpness * coefficients[b], typical[b], scales[b]) for b in used}
    held_out = softmax(sharpness * scores[rows.original])
    return ValidatedClassifier(LinearClassifier(parts, sharpness * at_typical), held_out)


def _variances(values: Floats, mean: Floats) -> Floats:
    """(L,) of each column, without a copy of the (R, L) values."""
    return np.asarray(np.maximum(np.einsum("rl,rl->l", values, values) / len(values) - mean**2, 0))


def _scales(variances: dict[Block, Floats], information: Floats) -> dict[Block, Floats]:
    """What to multiply each block by, so that each has its share of a total variance of one."""
    shares = {block: share for block, share in _SHARES.items() if block in variances}
    shares[Block.TILES] = _TILES_TO_OTHERS * float(information.max()) ** 3 * sum(shares.values())
    scales = {}
    for block, variance in variances.items():
        weight = np.ones(1)
        if block is Block.TILES:
            weight = np.repeat(attention_weight(information), len(variance) // information.size)
            weight /= weight.max()
        total = max(float((weight * variance).sum()), 1e-4) * sum(shares.values())
        scales[block] = np.sqrt(weight * shares[block] / total).astype(np.float32)
    return scales


def _ridge(
    rows: Rows, taught: Mask, scales: dict[Block, Floats]
) -> tuple[dict[Block, Floats], Floats]:
    """Least squares on one-hot targets. Large sets are averaged over shards, in linear time."""
    chosen = np.flatnonzero(taught)
    by_class = chosen[np.argsort(rows.label[chosen], kind="stable")]
    shards = -(-len(chosen) // _SHARD_ROWS)
    targets = np.eye(rows.label.max() + 1, dtype=np.float32)
    real = rows.mirrored | np.isin(np.arange(len(taught)), rows.original)
    trust = np.where(real, 1, _RELIT_WEIGHT)
    copies = trust[chosen].sum() / taught[rows.original].sum()
    coefficients, bias = 0, 0
    for shard in range(shards):
        picked = by_class[shard::shards]
        features = np.hstack(
            [rows.blocks[block][picked] * scale for block, scale in scales.items()]
        )
        ridge = Ridge(_PENALTY * copies / shards, solver="cholesky", copy_X=False)
        ridge.fit(
            features, targets[rows.label[picked]], balanced(rows.label[picked]) * trust[picked]
        )
        coefficients, bias = coefficients + ridge.coef_ / shards, bias + ridge.intercept_ / shards
    ends = np.cumsum([rows.blocks[block].shape[1] for block in scales])
    parts = np.split(coefficients, ends[:-1], axis=1)
    unscaled = {block: part * scales[block] for block, part in zip(scales, parts, strict=True)}
    return unscaled, np.asarray(bias)
