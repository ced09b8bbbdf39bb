"""Cross-validation folds that keep near-duplicates together.

Shots taken seconds apart would otherwise vouch for one another, flattering the estimate and making
the test for unfamiliar input far too tight.
"""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from nirscene.offline.training.examples import Examples
from nirscene.pipeline.arrays import Floats, Indices

MAX_FOLDS = 5
# Root-mean-square difference of thumbnails, from 0 to 1.
_SAME_VIEW = 0.05  # once each exposure is scaled to one brightness
_SAME_MOMENT = 0.02


@dataclass(frozen=True)
class Folds:
    of_example: Indices  # (N,) fold numbers from 0
    all_alike: tuple[str, ...]  # classes whose near-duplicates had to be split


def assign_folds(examples: Examples) -> Folds:
    """Each class is spread as evenly over the folds as its groups allow."""
    labels = examples.labels
    thumbnails = np.stack([item.thumbnail for item in examples.items])
    folds, all_alike = np.zeros(len(examples), int), []
    for label, name in enumerate(examples.classes):
        members = np.flatnonzero(labels == label)
        groups = _groups(thumbnails[members])
        if len(groups) == 1 and len(members) > 1:
            groups = np.array_split(np.arange(len(members)), min(MAX_FOLDS, len(members)))
            all_alike.append(name)
        sizes = np.zeros(MAX_FOLDS, int)
        for group in sorted(groups, key=len, reverse=True):
            folds[members[group]] = fold = sizes.argmin()
            sizes[fold] += len(group)
    return Folds(folds, tuple(all_alike))


def _groups(thumbnails: Floats) -> list[Indices]:
    levelled = thumbnails.copy()
    for exposure in (levelled[..., :3], levelled[..., 3:]):
        if exposure.size:
            exposure *= 0.45 / (exposure.mean(axis=(1, 2, 3), keepdims=True) + 0.02)
    views = _clusters(levelled, _SAME_VIEW)
    # A fixed camera has one view, and what tells its examples apart is the light.
    return views if len(views) >= 3 else _clusters(thumbnails, _SAME_MOMENT)


def _clusters(thumbnails: Floats, limit: float) -> list[Indices]:
    if len(thumbnails) < 2:
        return [np.arange(len(thumbnails))]
    rows = thumbnails.reshape(len(thumbnails), -1)
    numbers = fcluster(linkage(rows, "average"), limit * np.sqrt(rows.shape[1]), "distance")
    return [np.flatnonzero(numbers == number) for number in np.unique(numbers)]
