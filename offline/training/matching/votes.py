"""i-SIFT's training: rate every descriptor, store the informative ones, and grow the tree."""

from dataclasses import dataclass

import numpy as np

from nirscene.offline.training import entropy
from nirscene.offline.training.examples import Examples
from nirscene.offline.training.fitted import Fitted
from nirscene.offline.training.matching.features import (
    check_keypoints,
    check_two_classes,
    fit_description,
)
from nirscene.offline.training.matching.retake import RETAKES, describe_retake
from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.describer import Describer
from nirscene.pipeline.keypoints.store import Store
from nirscene.pipeline.weights import Weights

_MOST_RATED = 60_000  # rating takes time that grows with the square of this
_PRIOR_NEIGHBOURS = 0.02
_TREE_DEPTH = 12
_TREE_LEAF = 5
_LEAST_STORED = 10  # of each class, however poor they are


@dataclass(frozen=True)
class Rated:
    """Training descriptors, class by class, each with its entropy."""

    weights: Weights  # colour transform, reduction, tree and ε
    descriptors: Floats
    labels: Indices
    bits: Floats

    def select(self, store_bits: float, attend_bits: float) -> Weights:
        """The model that stores entropies up to one Θ and attends to those below another."""
        runs = []
        for label in range(self.labels.max() + 1):
            rows = np.flatnonzero(self.labels == label)
            count = max(_LEAST_STORED, np.count_nonzero(self.bits[rows] <= store_bits))
            runs.append(self.descriptors[rows[np.argsort(self.bits[rows], kind="stable")[:count]]])
        store = Store(np.concatenate(runs), np.array(list(map(len, runs))), np.arange(len(runs)))
        return self.weights | store.weights() | Weights({"attend_bits": np.array(attend_bits)})


def fit_votes(examples: Examples, folds: Indices, progress: Progress) -> Fitted:
    settings = examples.settings.votes
    return Fitted(rate(examples, progress).select(settings.store_bits, settings.attend_bits), None)


def rate(examples: Examples, progress: Progress) -> Rated:
    check_two_classes(examples)
    rng = np.random.default_rng(examples.settings.seed)
    weights = fit_description(examples, rng, progress)
    describer, labels = Describer(examples.settings, weights), examples.labels
    # Only other pictures vouch for a descriptor, so a class with one picture gets a second.
    lone = np.flatnonzero(np.bincount(labels)[labels] == 1)
    jobs = [(index, False) for index in range(len(examples))] + [(index, True) for index in lone]

    def describe(job: tuple[int, bool]) -> tuple[Floats, Floats]:
        view, most = examples.view(job[0]), _MOST_RATED // len(jobs) + 1
        if job[1]:
            _, descriptors, cues = describe_retake(describer, view, RETAKES[0])
        else:
            seen = describer.describe(view)
            descriptors, cues = seen.features.descriptors, seen.patches.cues
        return descriptors[:most], cues[:most]

    described = list(in_parallel(describe, jobs, "Describing", progress))
    descriptors, cues = (np.concatenate(column) for column in zip(*described, strict=True))
    images = np.repeat(np.arange(len(jobs)), [len(part) for part, _ in described])
    labels = labels[[index for index, _ in jobs]][images]
    check_keypoints(examples, np.bincount(labels, minlength=len(examples.classes)))
    progress("Rating descriptors", 0, 1)
    radius = examples.settings.votes.radius or entropy.neighbourhood_radius(descriptors, rng)
    bits = entropy.parzen_entropy_bits(descriptors, labels, images, radius, _PRIOR_NEIGHBOURS)
    weights |= entropy.fit_tree(cues, bits, _TREE_DEPTH, _TREE_LEAF)
    return Rated(weights | Weights({"vote_radius": np.array(radius)}), descriptors, labels, bits)
