"""The linear classifier over encoded blocks, with the recipe chosen by cross-validation."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import Ridge

from nirscene.offline.training.scene.calibration import balanced, calibrate
from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.arrays import Floats, Indices, softmax

_PENALTY = 0.2  # per example, against features of unit variance
_SHARD_ROWS = 2500


@dataclass(frozen=True)
class Rows:
    """Encoded views: each example as it was taken, then its mirrored and relit copies."""

    blocks: Mapping[str, Floats]  # (R, length) each
    label: Indices  # (R,)
    fold: Indices
    mirrored: Indices  # (R,) bool
    original: Indices  # (N,) each example's own row
    strangers: Mapping[str, Floats]  # blocks of a few views turned upside down


@dataclass(frozen=True)
class Recipe:
    shares: Mapping[str, float]  # of the variance, for each block
    mirror: bool  # whether a mirrored view still shows its class

    def limited_to(self, names: Container[str]) -> "Recipe":
        """Not every sampler makes every block."""
        return Recipe({n: share for n, share in self.shares.items() if n in names}, self.mirror)


@dataclass(frozen=True)
class LinearFit:
    recipe: Recipe
    weights: dict[str, Floats]  # (classes, length) for each block, giving calibrated logits
    bias: Floats
    held_out: Floats  # (N, classes) probabilities from the fold that left each example out


def fit_linear(rows: Rows, recipes: Sequence[Recipe], progress: Progress) -> LinearFit:
    """Fit the recipe with the least log loss on held-out rows, relit ones included."""
    variances = {name: _variance(block) for name, block in rows.blocks.items()}
    recipes = [recipe.limited_to(rows.blocks) for recipe in recipes]
    jobs = [(index, fold) for index in range(len(recipes)) for fold in np.unique(rows.fold)]

    def predict_fold(job: tuple[int, int]) -> Floats:
        inside = rows.fold == job[1]
        weights, bias = _ridge(rows, ~inside, recipes[job[0]], variances)
        scores: Floats = bias + sum(rows.blocks[name][inside] @ w.T for name, w in weights.items())
        return scores

    scores = np.empty((len(recipes), len(rows.label), rows.label.max() + 1))
    results = in_parallel(predict_fold, jobs, "Cross-validating", progress)
    for predicted, (index, fold) in zip(results, jobs, strict=True):
        scores[index, rows.fold == fold] = predicted
    real = np.flatnonzero(~rows.mirrored)
    calibrations = [
        calibrate(candidate[real], rows.label[real], rows.fold[real], len(rows.original))
        for candidate in scores
    ]
    recipe, best = min(zip(recipes, calibrations, strict=True), key=lambda entry: entry[1].loss)
    weights, bias = _ridge(rows, np.ones(len(rows.label), bool), recipe, variances)
    return LinearFit(
        recipe,
        {name: best.matrix.T @ matrix for name, matrix in weights.items()},
        bias @ best.matrix + best.offset,
        softmax(best.held_out[real.searchsorted(rows.original)]),
    )


def _variance(block: Floats) -> float:
    mean = block.mean(axis=0, dtype=np.float64)
    return max(float(np.einsum("ij,ij->i", block, block).mean() - mean @ mean), 1e-4)


def _ridge(
    rows: Rows, allowed: Indices, recipe: Recipe, variances: Mapping[str, float]
) -> tuple[dict[str, Floats], Floats]:
    """Least squares on one-hot targets. Large sets are averaged over shards, in linear time."""
    total = sum(recipe.shares.values())
    scales = {n: np.float32(np.sqrt(s / total / variances[n])) for n, s in recipe.shares.items()}
    chosen = np.flatnonzero(allowed & (recipe.mirror | ~rows.mirrored))
    by_class = chosen[np.argsort(rows.label[chosen], kind="stable")]
    shards = -(-len(chosen) // _SHARD_ROWS)
    targets = np.eye(rows.label.max() + 1, dtype=np.float32)
    copies = len(chosen) / allowed[rows.original].sum()
    coefficients, bias = 0, 0
    for shard in range(shards):
        picked = by_class[shard::shards]
        features = np.hstack([rows.blocks[name][picked] * scale for name, scale in scales.items()])
        ridge = Ridge(_PENALTY * copies / shards, solver="cholesky", copy_X=False)
        ridge.fit(features, targets[rows.label[picked]], balanced(rows.label[picked]))
        coefficients, bias = coefficients + ridge.coef_ / shards, bias + ridge.intercept_ / shards
    ends = np.cumsum([rows.blocks[name].shape[1] for name in scales])
    parts = np.split(coefficients, ends[:-1], axis=1)
    weights = {name: part * scales[name] for name, part in zip(scales, parts, strict=True)}
    return weights, np.asarray(bias)
