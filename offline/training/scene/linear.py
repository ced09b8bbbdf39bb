"""Fit the classifier that names the state.

With ten examples a class, tuning a recipe by cross-validation mostly chooses noise. So each block
has a fixed share, and cross-validation only removes two parts where they do clear harm.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nirscene.offline.training.scene.calibration import fit_sharpness
from nirscene.offline.training.scene.encoding import Rows
from nirscene.offline.training.scene.ridge import Lesson, Regression, fit_ridge
from nirscene.pipeline.arrays import Floats, Indices, Mask, softmax
from nirscene.pipeline.heads.blocks import Block, Blocks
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
# A part is left out if it multiplies the held-out error by more than this. Mirrored copies do
# where left and right is what tells the classes apart, and tiles where no two views line up.
_MIRROR_HARM = 1.25
_TILES_HARM = 1.03
# In each round, this share of each class's unlabelled rows are taught as that class.
_GUESSED_SHARES = 0.25, 0.5, 0.75
_GUESS_WEIGHT = 0.3  # beside an example with all its copies


@dataclass(frozen=True)
class ValidatedClassifier:
    """A classifier trained on all examples, and how it did on each when that was left out."""

    classifier: LinearClassifier
    held_out: Floats  # (N, classes) probabilities from the fold that left each example out


def fit_linear(rows: Rows, attention: AttentionMap, unlabelled: Blocks) -> ValidatedClassifier:
    """A classifier on all the blocks of the rows, calibrated by cross-validation.

    It goes on to learn from any `unlabelled` rows, which play no part in the held-out figures.
    """
    labels, classes, as_seen = rows.label[rows.original], rows.label.max() + 1, ~rows.mirrored
    lesson, regression = _best_lesson(rows, attention)
    scores = regression.held_out.copy()
    for fold in np.unique(rows.fold):
        taught = labels[rows.fold[rows.original] != fold]
        scores[rows.fold == fold] += _head_start(np.bincount(taught, minlength=classes))
    sharpness = fit_sharpness(scores[as_seen], rows.label[as_seen], len(labels))

    example_weight, head_start = lesson.weight.sum() / len(labels), _head_start(np.bincount(labels))
    for share in _GUESSED_SHARES if unlabelled else ():
        guessed, surest = _guess(regression.scores(unlabelled) + head_start, share)
        wider = Lesson(
            {block: np.vstack([own, unlabelled[block]]) for block, own in lesson.blocks.items()},
            np.concatenate([rows.label, guessed]),
            np.full(len(rows.label) + len(guessed), -1),
            np.concatenate([lesson.weight, _GUESS_WEIGHT * example_weight * surest]),
        )
        regression = _fit(wider, attention, len(labels))
        head_start = _head_start(np.bincount(wider.label, wider.weight) / example_weight)
    classifier = regression.as_classifier(sharpness, head_start)
    return ValidatedClassifier(classifier, softmax(sharpness * scores[rows.original]))


def _best_lesson(rows: Rows, attention: AttentionMap) -> tuple[Lesson, Regression]:
    """All the rows and blocks, less the mirrored copies or the tiles if those do clear harm."""
    as_seen = ~rows.mirrored
    lesson = Lesson(rows.blocks, rows.label, rows.fold, rows.weight)
    regression = _fit(lesson, attention, len(rows.original))
    simpler: list[tuple[Callable[[Lesson], Lesson], float]] = []
    if rows.mirrored.any():
        simpler.append((lambda own: replace(own, weight=own.weight * as_seen), _MIRROR_HARM))
    untiled: Blocks = {b: own for b, own in rows.blocks.items() if b is not Block.TILES}
    if untiled:
        simpler.append((lambda own: replace(own, blocks=untiled), _TILES_HARM))
    for simplify, harm in simpler:
        other = _fit(simplify(lesson), attention, len(rows.original))
        errors = [own.held_out_error(rows.label, as_seen) for own in (regression, other)]
        if errors[0] > harm * errors[1]:
            lesson, regression = simplify(lesson), other
    return lesson, regression


def _fit(lesson: Lesson, attention: AttentionMap, examples: int) -> Regression:
    return fit_ridge(lesson, SHARES, attention, _PENALTY / examples)


def _guess(scores: Floats, share: float) -> tuple[Indices, Mask]:
    """Each row's best class, and whether it is among the surest `share` of that class's rows."""
    guessed, (second, first) = scores.argmax(axis=1), np.sort(scores, axis=1)[:, -2:].T
    surest = np.zeros(len(scores), bool)
    for label in np.unique(guessed):
        own = np.flatnonzero(guessed == label)
        surest[own[np.argsort((second - first)[own])[: int(share * len(own))]]] = True
    return guessed, surest


def _head_start(sizes: Floats | Indices) -> Floats:
    """What to add to the scores of classes of those sizes, so that small ones are not outvoted.

    A new picture scores high as far as it is like the class's examples, and it is less like three
    than like twenty. Giving the three more weight does not change that.
    """
    return np.asarray(2 / len(sizes) / np.sqrt(np.maximum(sizes, 1)))
