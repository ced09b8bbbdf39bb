"""From a linear classifier's held-out scores to probabilities that mean what they say."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from nirscene.pipeline.arrays import Floats, Indices

_PRIOR_EXAMPLES = 2
_ROUNDNESS = 0.3  # added to the scores' covariance, in units of its mean variance


@dataclass(frozen=True)
class Calibration:
    """logits = scores · matrix + offset."""

    matrix: Floats
    offset: Floats
    held_out: Floats  # (R, classes) logits, each from a map fitted to the other folds
    loss: float


def balanced(labels: Indices) -> Floats:
    """Weights of mean one under which every class counts the same."""
    sizes = np.bincount(labels)
    weights: Floats = len(labels) / np.count_nonzero(sizes) / sizes[labels]
    return weights


def calibrate(scores: Floats, labels: Indices, folds: Indices, examples: int) -> Calibration:
    """A linear discriminant on the scores, then the sharpness with the least log loss.

    Least squares gives a varied class low scores even for its own members, so the top raw score
    favours uniform classes; the discriminant corrects that. Targets are softened as in Platt
    scaling, so that a few examples without a mistake do not claim certainty.
    """
    prior_rows = _PRIOR_EXAMPLES * len(labels) / examples
    logits = np.empty_like(scores)
    for fold in np.unique(folds):
        matrix, offset = _discriminant(scores[folds != fold], labels[folds != fold], prior_rows)
        logits[folds == fold] = scores[folds == fold] @ matrix + offset
    classes, doubt = scores.shape[1], 1 / (examples + 2)
    targets = np.eye(classes)[labels] * (1 - doubt) + doubt / classes
    targets *= balanced(labels)[:, None] / len(scores)

    def loss(log_sharpness: float) -> float:
        return float(-(targets * log_softmax(np.exp(log_sharpness) * logits, axis=1)).sum())

    found = minimize_scalar(loss, bounds=(-2, 4), method="bounded")
    sharpness = np.exp(found.x)
    matrix, offset = _discriminant(scores, labels, prior_rows)
    return Calibration(sharpness * matrix, sharpness * offset, sharpness * logits, float(found.fun))


def confidence_threshold(probabilities: Floats, labels: Indices) -> float:
    """Decline about twice as many answers as would be wrong, but at most 18% of them."""
    error_rate = float(np.mean(probabilities.argmax(axis=1) != labels))
    declined = min(0.18, 2 * error_rate)
    threshold = np.quantile(probabilities.max(axis=1), declined) if declined else 0
    floor = 0.35 + 0.6 / probabilities.shape[1]
    return float(np.clip(threshold, floor, 0.85))


def _discriminant(scores: Floats, labels: Indices, prior_rows: float) -> tuple[Floats, Floats]:
    """Class means lean towards 'own score high, the others level' as far as rows are few."""
    classes = scores.shape[1]
    members = np.eye(classes)[labels]
    # A classifier no better than chance must stay so, and not be turned inside out.
    own = max(float(np.average(scores[members > 0], weights=balanced(labels))), 1.2 / classes)
    expected = np.where(np.eye(classes), own, (1 - own) / (classes - 1))
    sizes = members.sum(axis=0)[:, None]
    means = (members.T @ scores + prior_rows * expected) / (sizes + prior_rows)
    if (means.argmax(axis=0) != np.arange(classes)).any():
        means = expected
    residuals = scores - means[labels]
    covariance = residuals.T @ residuals
    shape = covariance * classes / (np.trace(covariance) + 1e-12)
    roundness = _ROUNDNESS + classes * prior_rows / len(scores)
    matrix = np.linalg.solve(shape + roundness * np.eye(classes), means.T) * (1 + roundness)
    return matrix, -0.5 * (means.T * matrix).sum(axis=0)
