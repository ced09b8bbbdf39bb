"""Fit the classifier that names the state.

With ten examples a class, choosing among recipes by cross-validation mostly chooses noise. So
there is one recipe, and each block has a fixed share in it.
"""

from dataclasses import dataclass

import numpy as np

from nirscene.offline.training.scene.calibration import balanced, fit_sharpness
from nirscene.offline.training.scene.encoding import Rows
from nirscene.offline.training.scene.ridge import Lesson, Regression, fit_ridge
from nirscene.pipeline.arrays import Floats, Indices, softmax
from nirscene.pipeline.heads.blocks import Block
from nirscene.pipeline.heads.linear import LinearClassifier
from nirscene.pipeline.tree import AttentionMap

SHARES = {  # of the variance
    Block.DESCRIPTORS: 1.0,
    Block.LEVELS: 0.4,
    Block.TILES: 0.65,
    Block.NETWORK_MEANS: 1.6,
    Block.NETWORK_PEAKS: 1.6,
    Block.NETWORK_GRID: 0.8,
}
_PENALTY = 0.1  # over the number of examples
# Mirrored copies are left out if they multiply the held-out error by this, as they do many times
# over where left and right is what tells the classes apart.
_MIRROR_HARM = 1.25


@dataclass(frozen=True)
class ValidatedClassifier:
    """A classifier trained on all examples, and how it did on each when that was left out."""

    classifier: LinearClassifier
    held_out: Floats  # (N, classes) probabilities from the fold that left each example out


def fit_linear(rows: Rows, attention: AttentionMap) -> ValidatedClassifier:
    """A classifier on all the blocks of the rows, calibrated by cross-validation."""
    labels, classes, as_seen = rows.label[rows.original], rows.label.max() + 1, ~rows.mirrored

    def fit(weights: Floats) -> Regression:
        lesson = Lesson(rows.blocks, rows.label, rows.fold, weights)
        return fit_ridge(lesson, SHARES, attention, _PENALTY / len(labels))

    def error(regression: Regression) -> float:
        squared = ((regression.held_out - np.eye(classes)[rows.label]) ** 2).sum(axis=1)
        return float(squared[as_seen] @ balanced(rows.label[as_seen]))

    regression = fit(rows.weight)
    if rows.mirrored.any():
        unmirrored = fit(rows.weight * as_seen)
        if error(regression) > _MIRROR_HARM * error(unmirrored):
            regression = unmirrored
    scores = regression.held_out.copy()
    for fold in np.unique(rows.fold):
        scores[rows.fold == fold] += _head_start(labels[rows.fold[rows.original] != fold], classes)
    sharpness = fit_sharpness(scores[as_seen], rows.label[as_seen], len(labels))
    classifier = regression.as_classifier(sharpness, _head_start(labels, classes))
    return ValidatedClassifier(classifier, softmax(sharpness * scores[rows.original]))


def _head_start(labels: Indices, classes: int) -> Floats:
    """(classes,) what to add to each class's score, so that the small ones are not outvoted.

    A new picture scores high as far as it is like the class's examples, and it is less like three
    than like twenty. Giving the three more weight does not change that.
    """
    sizes = np.maximum(np.bincount(labels, minlength=classes), 1)
    return np.asarray(2 / classes / np.sqrt(sizes))
