"""The linear classifier over encoded blocks, with its calibration and its confidence threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.linear_model import Ridge

from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.arrays import Floats, Indices, softmax

_PENALTY = 0.1  # per example, against features of unit variance
_SHARD_ROWS = 2000


@dataclass(frozen=True)
class Rows:
    """Encoded views: each example as it was taken, and some relit copies."""

    blocks: Mapping[str, Floats]  # (R, length) each
    example: Indices  # (R,) which example a row shows
    label: Indices
    fold: Indices
    original: Indices  # (N,) each example's own row


@dataclass(frozen=True)
class LinearFit:
    weights: dict[str, Floats]  # (classes, length) for each block, giving calibrated logits
    bias: Floats
    held_out: Floats  # (R, classes) probabilities from the folds that left each row out


def fit_linear(rows: Rows, mixes: Sequence[Mapping[str, float]], progress: Progress) -> LinearFit:
    """Fit with the mix (each block's share of the variance) that predicts held-out rows best."""
    variances = {name: float(block.var(axis=0).sum()) for name, block in rows.blocks.items()}
    scales = [
        {
            name: np.sqrt(share / sum(mix.values()) / (variances[name] + 1e-4))
            for name, share in mix.items()
        }
        for mix in mixes
    ]
    folds = np.unique(rows.fold)
    jobs = [(index, fold) for index in range(len(mixes)) for fold in folds]

    def predict_fold(job: tuple[int, int]) -> Floats:
        inside = rows.fold == job[1]
        weights, bias = _ridge(rows, np.flatnonzero(~inside), scales[job[0]])
        scores: Floats = bias + sum(rows.blocks[name][inside] @ w.T for name, w in weights.items())
        return scores

    scores = np.empty((len(mixes), len(rows.label), rows.label.max() + 1))
    results = in_parallel(predict_fold, jobs, "Cross-validating", progress)
    for predicted, (index, fold) in zip(results, jobs, strict=True):
        scores[index, rows.fold == fold] = predicted
    calibrations = [_calibrate(candidate, rows) for candidate in scores]
    best = int(np.argmin([loss for _, loss in calibrations]))
    sharpness = calibrations[best][0]
    weights, bias = _ridge(rows, np.arange(len(rows.label)), scales[best])
    return LinearFit(
        {name: sharpness * matrix for name, matrix in weights.items()},
        sharpness * bias,
        softmax(sharpness * scores[best]),
    )


def confidence_threshold(probabilities: Floats, labels: Indices) -> float:
    """Decline about twice as many answers as would be wrong, but at most one in six."""
    error_rate = float(np.mean(probabilities.argmax(axis=1) != labels))
    declined = min(1 / 6, 2 * error_rate)
    threshold = np.quantile(probabilities.max(axis=1), declined) if declined else 0
    floor = 0.35 + 0.6 / probabilities.shape[1]
    return float(np.clip(threshold, floor, 0.85))


def _balanced(labels: Indices) -> Floats:
    sizes = np.bincount(labels)
    weights: Floats = len(labels) / np.count_nonzero(sizes) / sizes[labels]
    return weights


def _ridge(
    rows: Rows, chosen: Indices, scales: Mapping[str, float]
) -> tuple[dict[str, Floats], Floats]:
    """Least squares on one-hot targets. Large sets are averaged over shards, in linear time."""
    shards = -(-len(chosen) // _SHARD_ROWS)
    by_class = chosen[np.argsort(rows.label[chosen], kind="stable")]
    targets = np.eye(rows.label.max() + 1, dtype=np.float32)
    copies = len(rows.label) / len(rows.original)
    coefficients, bias = 0, 0
    for shard in range(shards):
        picked = by_class[shard::shards]
        features = np.hstack([rows.blocks[n][picked] * np.float32(s) for n, s in scales.items()])
        ridge = Ridge(_PENALTY * copies / shards, solver="cholesky", copy_X=False)
        ridge.fit(features, targets[rows.label[picked]], _balanced(rows.label[picked]))
        coefficients, bias = coefficients + ridge.coef_ / shards, bias + ridge.intercept_ / shards
    ends = np.cumsum([rows.blocks[name].shape[1] for name in scales])
    parts = np.split(coefficients, ends[:-1], axis=1)
    weights = {name: part * scales[name] for name, part in zip(scales, parts, strict=True)}
    return weights, np.asarray(bias)


def _calibrate(scores: Floats, rows: Rows) -> tuple[float, float]:
    """The factor on the scores that minimises held-out log loss, and that loss.

    Targets are softened as in Platt scaling, so that a few examples without a mistake do not
    claim certainty.
    """
    classes, doubt = scores.shape[1], 1 / (len(rows.original) + 2)
    targets = np.eye(classes)[rows.label] * (1 - doubt) + doubt / classes
    targets *= _balanced(rows.label)[:, None] / len(scores)

    def loss(log_sharpness: float) -> float:
        return float(-(targets * log_softmax(np.exp(log_sharpness) * scores, axis=1)).sum())

    found = minimize_scalar(loss, bounds=(-1, 4.5), method="bounded")
    return float(np.exp(found.x)), float(found.fun)
