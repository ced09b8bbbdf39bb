"""From a linear classifier's held-out scores to probabilities that mean what they say."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from nirscene.pipeline.arrays import Floats, Indices

# From scores that say nothing to scores whose smallest difference settles the answer.
_LOG_SHARPNESS_RANGE = (-4, 4)
_USUAL_SHARPNESS = 5.0  # about the median on the suite


def balanced(labels: Indices) -> Floats:
    """Weights of mean one under which every class counts the same."""
    sizes = np.bincount(labels)
    weights: Floats = len(labels) / np.count_nonzero(sizes) / sizes[labels]
    return weights


def fit_sharpness(scores: Floats, labels: Indices, examples: int) -> float:
    """The factor on (R, classes) held-out `scores` whose softmax has the least log loss.

    Targets are softened as in Platt scaling, by the number of `examples` that the rows were made
    from, so that a few examples without a mistake do not claim certainty. A prior worth one
    example draws the factor towards the usual one, so that two unlucky mistakes among a few
    examples do not make every answer "unknown".
    """
    classes, doubt = scores.shape[1], 1 / (examples + 2)
    targets = np.eye(classes)[labels] * (1 - doubt) + doubt / classes
    targets *= balanced(labels)[:, None] / len(scores)

    def loss(log_sharpness: float) -> float:
        log_loss = -(targets * log_softmax(np.exp(log_sharpness) * scores, axis=1)).sum()
        return float(log_loss + (log_sharpness - np.log(_USUAL_SHARPNESS)) ** 2 / examples)

    return float(np.exp(minimize_scalar(loss, bounds=_LOG_SHARPNESS_RANGE, method="bounded").x))
