"""Training steps that the matching heads share: PCA of the descriptors, and input checks."""

from collections.abc import Iterable

import numpy as np

from nirscene.offline.training.colour import fit_colour, principal_axes
from nirscene.offline.training.examples import Examples
from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.describer import Describer
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.keypoints.histograms import DIMENSIONS
from nirscene.pipeline.keypoints.reduction import Reduction
from nirscene.pipeline.weights import Weights

_REDUCTION_VIEWS = 40  # at most, whose descriptors the PCA is fitted to


def fit_description(examples: Examples, rng: np.random.Generator, progress: Progress) -> Weights:
    """The colour transform and, for keypoints, the PCA of their descriptors."""
    weights, settings = fit_colour(examples, rng), examples.settings
    if settings.sampler != "keypoints":
        return weights
    if settings.keypoints.dimensions is None:
        return weights
    describer = Describer(settings, weights)
    described = in_parallel(
        lambda index: describer.describe(examples.view(index)).features.descriptors,
        rng.permutation(len(examples))[:_REDUCTION_VIEWS].tolist(),
        "Sampling keypoints",
        progress,
    )
    axes, offset = fit_reduction(np.concatenate(list(described)), settings.keypoints.dimensions)
    by_band = axes.reshape(len(axes), -1, DIMENSIONS).transpose(1, 0, 2)
    return weights | Reduction(by_band, offset).as_weights()


def fit_reduction(descriptors: Floats, dimensions: int) -> tuple[Floats, Floats]:
    """Axes (d, D) and offset (d,) of a PCA that scales an average descriptor to unit length."""
    if len(descriptors) < 2:
        raise InputError("the pictures have no keypoints: they need corners, spots or texture")
    length = np.linalg.norm(descriptors, axis=1).mean()
    axes = (principal_axes(descriptors)[0][:dimensions] / length).astype(np.float16)
    return axes, (-axes.astype(np.float32) @ descriptors.mean(axis=0)).astype(np.float32)


def check_two_classes(examples: Examples) -> None:
    if len(examples.classes) < 2:
        raise InputError(
            f"'{examples.classes[0]}' is the only class; add another, or use the place preset"
        )


def check_keypoints(examples: Examples, counts: Iterable[int], least: int = 1) -> None:
    """Refuse classes with fewer than `least` keypoints; `counts` has each class's number."""
    if bare := [repr(name) for name, n in zip(examples.classes, counts, strict=True) if n < least]:
        raise InputError(
            f"too few keypoints in {', '.join(bare)}: the pictures need corners, spots or texture"
        )
