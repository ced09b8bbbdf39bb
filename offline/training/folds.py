"""Cross-validation folds that keep near-duplicates together.

Shots taken seconds apart would otherwise vouch for one another, flattering the estimate and making
the test for unfamiliar input far too tight. Near-duplicates of different classes stay together as
well: if "open at noon" were held out while "shut at noon" was taught, the fold would measure the
hour and not the door.
"""

from dataclasses import dataclass

import numpy as np

from nirscene.offline.training.examples import Examples
from nirscene.pipeline.arrays import Floats, Indices

MAX_FOLDS = 5
_MIN_GROUPS = 3  # with fewer, holding one out would take away half of what a class looks like
# Root-mean-square difference of thumbnails, from 0 to 1.
_SAME_VIEW = 0.05  # once each exposure is scaled to one brightness
_SAME_MOMENT = 0.02


@dataclass(frozen=True)
class Folds:
    """Which examples are held out together."""

    of_example: Indices  # (N,) fold numbers from 0
    all_alike: tuple[str, ...]  # classes whose near-duplicates had to be split


def assign_folds(examples: Examples) -> Folds:
    """Each class is spread as evenly over the folds as its groups of near-duplicates allow."""
    labels, classes = examples.labels, len(examples.classes)
    thumbnails = np.stack([item.thumbnail for item in examples.items])
    groups = _groups(_levelled(thumbnails), _SAME_VIEW)
    if _too_few(groups, labels):
        # A fixed camera has one view, and what tells its examples apart is the light.
        groups = _groups(thumbnails, _SAME_MOMENT)
    alike = _too_few(groups, labels)
    folds, sizes = np.zeros(len(examples), int), np.zeros((MAX_FOLDS, classes), int)
    for label in alike:
        members = np.flatnonzero(labels == label)
        folds[members[np.argsort(groups[members], kind="stable")]] = (
            np.arange(len(members)) % MAX_FOLDS
        )
    grouped = np.flatnonzero(~np.isin(labels, alike))
    for group in np.argsort(-np.bincount(groups[grouped]), kind="stable"):
        members = grouped[groups[grouped] == group]
        counts = np.bincount(labels[members], minlength=classes)
        # First a fold that has none of one of these classes, then the one that has fewest.
        fold = np.lexsort((sizes @ counts, -((sizes == 0) @ (counts > 0).astype(int))))[0]
        folds[members] = fold
        sizes[fold] += counts
    repeated = (label for label in alike if _has_duplicates(groups[labels == label]))
    return Folds(folds, tuple(examples.classes[label] for label in repeated))


def _too_few(groups: Indices, labels: Indices) -> list[int]:
    """The classes that have too few groups to hold one out."""
    return [int(k) for k in np.unique(labels) if len(np.unique(groups[labels == k])) < _MIN_GROUPS]


def _has_duplicates(groups: Indices) -> bool:
    return len(np.unique(groups)) < len(groups)


def _levelled(thumbnails: Floats) -> Floats:
    levelled = thumbnails.copy()
    for exposure in (levelled[..., :3], levelled[..., 3:]):
        if exposure.size:
            exposure *= 0.45 / (exposure.mean(axis=(1, 2, 3), keepdims=True) + 0.02)
    return levelled


def _groups(thumbnails: Floats, limit: float) -> Indices:
    """(N,) group numbers: each thumbnail joins the nearest group's first, or starts a group."""
    rows = thumbnails.reshape(len(thumbnails), -1) / np.float32(np.sqrt(thumbnails[0].size))
    firsts, lengths = np.empty_like(rows), np.empty(len(rows), np.float32)
    groups, count = np.empty(len(rows), int), 0
    for index, row in enumerate(rows):
        squared = lengths[:count] - 2 * (firsts[:count] @ row) + row @ row
        if count and squared.min() <= limit**2:
            groups[index] = squared.argmin()
        else:
            groups[index], firsts[count], lengths[count] = count, row, row @ row
            count += 1
    return groups
