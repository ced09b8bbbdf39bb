"""The graph from an encoded view to its logits and to how unfamiliar it is."""

from collections.abc import Mapping

import numpy as np

from nirscene.offline.export.builder import GraphBuilder
from nirscene.offline.training.scene.linear import LinearFit
from nirscene.offline.training.scene.novelty import Novelty


def classifier_graph(linear: LinearFit, novelties: Mapping[str, Novelty]) -> bytes:
    """`novelty` is the largest, over blocks, of (distance to the nearest prototype / limit)²."""
    graph = GraphBuilder()
    logits = graph.add("Identity", linear.bias[None])
    for name, matrix in linear.weights.items():
        block = graph.input(name, 1, matrix.shape[1])
        logits = graph.add("Gemm", block, graph.quantised(matrix), logits, transB=1)
    ratios = [_squared_ratio(graph, name, novelty) for name, novelty in novelties.items()]
    return graph.finish(logits=logits, novelty=graph.add("Max", *ratios))


def _squared_ratio(graph: GraphBuilder, name: str, novelty: Novelty) -> str:
    add, centre = graph.add, novelty.prototypes.mean(axis=0, keepdims=True)
    offsets = add("Sub", graph.input(name, 1, centre.size), centre)
    known = graph.quantised(novelty.prototypes - centre)
    # |a − b|² = |a|² − 2a·b + |b|², and the last term is worked out once, on loading.
    lengths = add("Transpose", add("ReduceSumSquare", known, axes=[1]))
    nearest = add("ReduceMin", add("Gemm", offsets, known, lengths, transB=1, alpha=-2.0))
    squared = add("Add", nearest, add("ReduceSumSquare", offsets))
    return add("Mul", squared, np.float32(novelty.limit**-2))
