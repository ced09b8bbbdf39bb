"""Train `place`: where to look, and the landmarks of each object."""

from itertools import chain

import numpy as np

from nirscene.offline.training import entropy
from nirscene.offline.training.examples import Examples
from nirscene.offline.training.matching.features import check_keypoints, fit_description
from nirscene.offline.training.matching.landmarks import (
    LEAST_LANDMARKS,
    Landmarks,
    group_into_aspects,
    sight,
    without_backdrop,
)
from nirscene.offline.training.matching.slants import SLANTS, Slant, describe_slanted
from nirscene.offline.training.trained_head import TrainedHead
from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.describer import Describer
from nirscene.pipeline.heads.geometry import LandmarkFrames
from nirscene.pipeline.keypoints.store import MAX_RUNS, DescriptorStore
from nirscene.pipeline.weights import Weights

_RATED_OBJECTS = 16  # more would slow training, and the shallow tree could not use them
_TREE_DEPTH = 6  # of the attention tree
_PRIOR_NEIGHBOURS = 0.1  # a descriptor with fewer neighbours than this says little


def fit_geometry(examples: Examples, progress: Progress) -> TrainedHead:
    settings, classes = examples.settings, len(examples.classes)
    rng = np.random.default_rng(settings.seed)
    weights = fit_description(examples, rng, progress)
    if classes > 1 and settings.keypoints.attended_share < 1:
        weights |= _fit_attention(examples, Describer(settings, weights), rng, progress)
    describer, labels = Describer(settings, weights), examples.labels
    most = settings.geometry.landmarks

    def learn(label: int) -> list[Landmarks]:
        members = np.flatnonzero(labels == label).tolist()
        views = (sight(describer, examples.view(index)) for index in members)
        usable = (view for view in views if len(view) >= LEAST_LANDMARKS)
        return group_into_aspects(usable, most)[: MAX_RUNS // classes]

    objects = list(in_parallel(learn, range(classes), "Learning landmarks", progress))
    check_keypoints(examples, map(len, objects))
    owners = np.repeat(np.arange(classes), [len(parts) for parts in objects])
    aspects = [aspect[:most] for aspect in without_backdrop(list(chain(*objects)), owners)]
    weights |= LandmarkFrames(np.concatenate([aspect.frames for aspect in aspects])).as_weights()
    weights |= DescriptorStore.of_runs(
        [aspect.descriptors for aspect in aspects], owners
    ).as_weights()
    return TrainedHead(weights, None)


def _fit_attention(
    examples: Examples, describer: Describer, rng: np.random.Generator, progress: Progress
) -> Weights:
    """Grow the tree that predicts which keypoints tell the objects apart.

    An object may have one picture only, so two slanted copies of it stand in for two views.
    """
    firsts = rng.permutation(np.unique(examples.labels, return_index=True)[1])[:_RATED_OBJECTS]
    jobs = [(index, slant) for index in firsts for slant in SLANTS[:2]]

    def describe(job: tuple[int, Slant]) -> tuple[Floats, Floats]:
        return describe_slanted(describer, examples.view(job[0]), job[1])[1:]

    described = list(in_parallel(describe, jobs, "Learning where to look", progress))
    descriptors, cues = (np.concatenate(column) for column in zip(*described, strict=True))
    if len(cues) < LEAST_LANDMARKS:
        return Weights()
    images = np.repeat(np.arange(len(jobs)), [len(part) for part, _ in described])
    radius = entropy.neighbourhood_radius(descriptors, rng)
    bits = entropy.parzen_entropy_bits(descriptors, images // 2, images, radius, _PRIOR_NEIGHBOURS)
    return entropy.fit_tree(cues, bits, _TREE_DEPTH).as_weights()
