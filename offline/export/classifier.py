"""The graph from an encoded view to its logits and its distance from everything trained on."""

from collections.abc import Mapping

import numpy as np

from nirscene.offline.export.builder import GraphBuilder
from nirscene.pipeline.arrays import Floats


def classifier_graph(
    weights: Mapping[str, Floats],
    bias: Floats,
    signature: Mapping[str, int],
    prototypes: Floats,
) -> bytes:
    """`weights` holds a (classes, length) matrix for each block that is used.

    `signature` gives the lengths of the blocks that, joined, are compared with `prototypes`.
    """
    graph = GraphBuilder()
    add = graph.add
    logits = add("Identity", bias[None])
    for name, matrix in weights.items():
        block = graph.input(name, 1, matrix.shape[1])
        logits = add("Gemm", block, graph.quantised(matrix), logits, transB=1)
    parts = [graph.input(name, 1, length) for name, length in signature.items()]
    centre = prototypes.mean(axis=0, keepdims=True)
    offsets = add("Sub", add("Concat", *parts, axis=1), centre)
    known = graph.quantised(prototypes - centre)
    # |a − b|² = |a|² − 2a·b + |b|², and the last term is worked out once, on loading.
    lengths = add("Transpose", add("ReduceSumSquare", known, axes=[1]))
    nearest = add("ReduceMin", add("Gemm", offsets, known, lengths, transB=1, alpha=-2.0))
    squared = add("Add", nearest, add("ReduceSumSquare", offsets))
    return graph.finish(logits=logits, distance=add("Sqrt", add("Max", squared, np.float32(0))))
