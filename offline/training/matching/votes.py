"""i-SIFT's training: rate every descriptor, store the informative ones, and grow the tree."""

from dataclasses import dataclass

import numpy as np

from nirscene.offline.training import entropy
from nirscene.offline.training.examples import Examples
from nirscene.offline.training.matching.features import (
    check_keypoints,
    check_two_classes,
    fit_description,
)
from nirscene.offline.training.matching.slants import SLANTS, describe_slanted
from nirscene.offline.training.trained_head import TrainedHead
from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.describer import Describer
from nirscene.pipeline.heads.votes import VoteRadius
from nirscene.pipeline.keypoints.store import DescriptorStore
from nirscene.pipeline.settings import Settings, VoteSettings
from nirscene.pipeline.tree import EntropyTree
from nirscene.pipeline.weights import Weights

_MOST_RATED = 50_000  # rating takes time that grows with the square of this
_PRIOR_NEIGHBOURS = 0.02  # the weight of the flat prior in `parzen_entropy_bits`
_TREE_DEPTH = 14
_TREE_LEAF = 20  # the fewest descriptors in a leaf
_LEAST_STORED = 20  # descriptors of each class are considered, however poor they are
_TWIN_RADII = 2 / 3  # of ε: descriptors nearer than this are near twins


@dataclass(frozen=True)
class TrainingDescriptors:
    """The descriptors of all the examples, one after another."""

    weights: Weights  # the colour transform and the reduction
    descriptors: Floats  # (N, D)
    cues: Floats  # (N, C)
    labels: Indices  # (N,) each one's class
    images: Indices  # (N,) the picture that it came from


@dataclass(frozen=True)
class Ratings:
    """How informative each training descriptor is."""

    bits: Floats  # (N,) the class entropy of its neighbours: low means informative
    radius: float  # ε, within which descriptors are neighbours
    tree: EntropyTree  # predicts `bits` for a new descriptor

    def as_weights(self) -> Weights:
        return self.tree.as_weights() | VoteRadius(self.radius).as_weights()


def fit_votes(examples: Examples, progress: Progress) -> TrainedHead:
    described = describe_examples(examples, progress)
    progress("Rating descriptors", 0, 1)
    ratings = rate(described, examples.settings)
    store = sparse_store(described, ratings.bits, ratings.radius, examples.settings.votes)
    return TrainedHead(described.weights | ratings.as_weights() | store.as_weights(), None)


def rate(described: TrainingDescriptors, settings: Settings) -> Ratings:
    descriptors, rng = described.descriptors, np.random.default_rng(settings.seed)
    radius = settings.votes.radius or entropy.neighbourhood_radius(descriptors, rng)
    bits = entropy.parzen_entropy_bits(
        descriptors, described.labels, described.images, radius, _PRIOR_NEIGHBOURS
    )
    tree = entropy.fit_tree(described.cues, bits, _TREE_DEPTH, _TREE_LEAF)
    return Ratings(bits, radius, tree)


def sparse_store(
    described: TrainingDescriptors, bits: Floats, radius: float, settings: VoteSettings
) -> DescriptorStore:
    """Store the descriptors of each class whose entropy is at most Θ, the lowest first.

    Unlike the paper, we pass over the near twin of one already stored: the same corner seen in
    three pictures would otherwise take three places.
    """
    limit_bits, runs = np.inf if settings.store_bits is None else settings.store_bits, []
    for label in range(described.labels.max() + 1):
        rows = np.flatnonzero(described.labels == label)
        count = max(_LEAST_STORED, np.count_nonzero(bits[rows] <= limit_bits))
        waiting = described.descriptors[rows[np.argsort(bits[rows], kind="stable")[:count]]]
        kept, size = np.empty_like(waiting), 0
        for descriptor in waiting:
            gaps = kept[:size] - descriptor
            if (np.einsum("ij,ij->i", gaps, gaps) >= (_TWIN_RADII * radius) ** 2).all():
                kept[size], size = descriptor, size + 1
            if size + 1 > settings.stored_share * len(rows):
                break
        runs.append(kept[:size])
    return DescriptorStore.of_runs(runs, np.arange(len(runs)))


def describe_examples(examples: Examples, progress: Progress) -> TrainingDescriptors:
    check_two_classes(examples)
    rng = np.random.default_rng(examples.settings.seed)
    weights = fit_description(examples, rng, progress)
    describer, labels = Describer(examples.settings, weights), examples.labels
    # Only other pictures vouch for a descriptor, so a class with one picture gets a second.
    lone = np.flatnonzero(np.bincount(labels)[labels] == 1).tolist()
    jobs = [(index, False) for index in range(len(examples))] + [(index, True) for index in lone]

    def describe(job: tuple[int, bool]) -> tuple[Floats, Floats]:
        view, most = examples.view(job[0]), _MOST_RATED // len(jobs) + 1
        if job[1]:
            _, descriptors, cues = describe_slanted(describer, view, SLANTS[0])
        else:
            seen = describer.describe(view)
            descriptors, cues = seen.features.descriptors, seen.patches.cues
        return descriptors[:most], cues[:most]

    described = list(in_parallel(describe, jobs, "Describing", progress))
    descriptors, cues = (np.concatenate(column) for column in zip(*described, strict=True))
    images = np.repeat(np.arange(len(jobs)), [len(part) for part, _ in described])
    labels = labels[[index for index, _ in jobs]][images]
    check_keypoints(examples, np.bincount(labels, minlength=len(examples.classes)))
    return TrainingDescriptors(weights, descriptors, cues, labels, images)
