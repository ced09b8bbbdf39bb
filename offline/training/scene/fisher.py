"""The `scene` recipe: an encoding, a linear classifier on it, and the limits for "unknown"."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nirscene.offline.export.classifier import classifier_graph
from nirscene.offline.training.examples import Examples
from nirscene.offline.training.fitted import Fitted, HeldOut
from nirscene.offline.training.scene.calibration import confidence_threshold
from nirscene.offline.training.scene.encoding import encode_examples, fit_encoding
from nirscene.offline.training.scene.linear import LinearFit, Recipe, Rows, fit_linear
from nirscene.offline.training.scene.novelty import fit_novelty
from nirscene.offline.work import Progress
from nirscene.pipeline.arrays import Indices
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.heads.fisher import FisherEncoder
from nirscene.pipeline.weights import Weights

_SIGNATURES = ("words", "gist_block")  # a view must be familiar in its materials and its layout
# Kinds of scene differ in what they are made of; states of one view, in what is where.
_KINDS = {"descriptors_block": 1.0, "levels_block": 0.5, "gist_block": 0.15}
RECIPES = (
    Recipe(_KINDS, mirror=True),
    Recipe(_KINDS | {"layout_block": 1.0}, mirror=False),
    Recipe(_KINDS | {"layout_block": 30.0}, mirror=False),
)


@dataclass(frozen=True)
class Classifier:
    weights: Weights
    linear: LinearFit
    answered: Indices  # (N,) bool, while held out


def fit_fisher(examples: Examples, folds: Indices, progress: Progress) -> Fitted:
    check_enough(examples)
    weights = fit_encoding(examples, progress)
    rows = encode_examples(examples, folds, weights, FisherEncoder(weights).encode, progress)
    fitted = fit_classifier("classifier", rows, RECIPES, progress)
    best = fitted.linear.held_out.argmax(axis=1)
    return Fitted(weights | fitted.weights, HeldOut(np.arange(len(best)), best, fitted.answered))


def fit_classifier(
    name: str, rows: Rows, recipes: Sequence[Recipe], progress: Progress
) -> Classifier:
    """What `LinearClassifier` reads under `name`."""
    linear = fit_linear(rows, recipes, progress)
    novelties = {block: fit_novelty(rows, block) for block in _SIGNATURES if block in rows.blocks}
    min_confidence = confidence_threshold(linear.held_out, rows.label[rows.original])
    weights = Weights(
        {f"{name}_min_confidence": np.array(min_confidence)},
        {name: classifier_graph(linear, novelties)},
    )
    familiar = np.all([novelty.familiar for novelty in novelties.values()], axis=0)
    return Classifier(weights, linear, familiar & (linear.held_out.max(axis=1) >= min_confidence))


def check_enough(examples: Examples) -> None:
    if len(examples.classes) < 2:
        raise InputError(f"'{examples.classes[0]}' is the only class; add another to tell it from")
    sizes = np.bincount(examples.labels, minlength=len(examples.classes))
    if few := [repr(name) for name, size in zip(examples.classes, sizes, strict=True) if size < 2]:
        raise InputError(f"too few examples of {', '.join(few)}: add some, 3 or more is best")
