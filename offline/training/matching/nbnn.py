"""NBNN learns nothing: it keeps every training descriptor."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from nirscene.offline.export.builder import GraphBuilder
from nirscene.offline.training.examples import Examples
from nirscene.offline.training.matching.features import (
    check_keypoints,
    check_two_classes,
    fit_description,
)
from nirscene.offline.training.trained_head import TrainedHead
from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.describer import Describer
from nirscene.pipeline.heads.nbnn import NearestGraph

_CHUNK_ROWS = 1024  # the products with one chunk stay in the cache until their minimum is taken


def fit_nbnn(examples: Examples, progress: Progress) -> TrainedHead:
    check_two_classes(examples)
    weights = fit_description(examples, np.random.default_rng(examples.settings.seed), progress)
    describer = Describer(examples.settings, weights)
    described = in_parallel(
        lambda index: describer.describe(examples.view(index)).features.descriptors,
        range(len(examples)),
        "Describing",
        progress,
    )
    stores = by_class(list(described), examples.labels)
    check_keypoints(examples, map(len, stores))
    return TrainedHead(weights | nearest_graph(stores).as_weights(), None)


def by_class(descriptors: Sequence[Floats], labels: Indices) -> list[Floats]:
    """Gather the pictures' (N, D) descriptors into one array for each class."""
    return [
        np.concatenate(list(compress(descriptors, labels == label)))
        for label in range(labels.max() + 1)
    ]


def nearest_graph(stores: Sequence[Floats]) -> NearestGraph:
    """The graph that finds a descriptor's distance to the nearest one stored for each class.

    |d − s|² = |d|² − 2d·s + |s|². The first term is the same for every class, and left out.
    """
    graph = GraphBuilder()
    add, descriptors = graph.add, graph.input("descriptors", "count", stores[0].shape[1])

    def nearest(chunk: Floats) -> str:
        stored = graph.quantised(chunk)
        lengths = add("ReduceSumSquare", stored, axes=[1], keepdims=0)
        squared = add("Gemm", descriptors, stored, lengths, transB=1, alpha=-2.0)
        return add("ReduceMin", squared, axes=[1])

    columns = [
        add("Min", *map(nearest, np.array_split(store, -(-len(store) // _CHUNK_ROWS))))
        for store in stores
    ]
    return NearestGraph(graph.finish(distances=add("Concat", *columns, axis=1)))
