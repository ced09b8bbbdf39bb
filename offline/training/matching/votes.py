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
from nirscene.offline.training.matching.slants import SLANTS, describe_slanted
from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.describer import Describer
from nirscene.pipeline.keypoints.store import Store
from nirscene.pipeline.settings import Settings, VoteSettings
from nirscene.pipeline.weights import Weights

_MOST_RATED = 50_000  # rating takes time that grows with the square of this
_PRIOR_NEIGHBOURS = 0.02
_TREE_DEPTH = 14
_TREE_LEAF = 20
_LEAST_STORED = 20  # descriptors of each class are considered, however poor they are
_TWIN_RADII = 2 / 3  # of ε: descriptors nearer than this are near twins


@dataclass(frozen=True)
class Described:
    """Every training descriptor."""

    weights: Weights  # the colour transform and the reduction
    descriptors: Floats
    cues: Floats
    labels: Indices
    images: Indices


def fit_votes(examples: Examples, progress: Progress) -> Fitted:
    described = describe_examples(examples, progress)
    progress("Rating descriptors", 0, 1)
    bits, attention = rate(described, examples.settings)
    radius = attention.number("vote_radius")
    store = sparse_store(described, bits, radius, examples.settings.votes)
    return Fitted(described.weights | attention | store.weights(), None)


def rate(described: Described, settings: Settings) -> tuple[Floats, Weights]:
    """Rate each descriptor by the class entropy of its neighbours: low means informative.

    Returns those entropies in bits, and the weights that hold the neighbourhood's radius ε and the
    tree that predicts a new descriptor's entropy.
    """
    descriptors, rng = described.descriptors, np.random.default_rng(settings.seed)
    radius = settings.votes.radius or entropy.neighbourhood_radius(descriptors, rng)
    bits = entropy.parzen_entropy_bits(
        descriptors, described.labels, described.images, radius, _PRIOR_NEIGHBOURS
    )
    tree = entropy.fit_tree(described.cues, bits, _TREE_DEPTH, _TREE_LEAF)
    return bits, tree | Weights({"vote_radius": np.array(radius)})


def sparse_store(
    described: Described, bits: Floats, radius: float, settings: VoteSettings
) -> Store:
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
    return Store.of_runs(runs, np.arange(len(runs)))


def describe_examples(examples: Examples, progress: Progress) -> Described:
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
    return Described(weights, descriptors, cues, labels, images)
