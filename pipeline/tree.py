"""The i-SIFT decision tree: a patch's cues in, its predicted class entropy out."""

import numpy as np

from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.jit import kernel
from nirscene.pipeline.weights import Weights


class EntropyTree:
    """A complete binary tree in heap order: node i has children 2i + 1 and 2i + 2.

    Every walk has the same length, so all patches descend together without a branch, and no
    stored index can lead outside the tree.
    """

    def __init__(self, weights: Weights) -> None:
        self._leaf_bits = weights.array("tree_leaf_bits", (None,))
        inner = len(self._leaf_bits) - 1
        self._cue = weights.array("tree_cue", (inner,), np.uint16)
        self._threshold = weights.array("tree_threshold", (inner,))
        self._depth = inner.bit_length()
        if inner < 1 or inner + 1 != 1 << self._depth:
            raise ModelError("the attention tree is incomplete")
        self._cues_needed = int(self._cue.max()) + 1

    def predict(self, cues: Floats) -> Floats:
        """(N, C) cues -> (N,) entropy in bits."""
        if cues.shape[1] < self._cues_needed:
            raise ModelError("the attention tree does not match its sampler")
        cues = np.ascontiguousarray(cues, np.float32)
        return _descend(cues, self._cue, self._threshold, self._leaf_bits, self._depth)


@kernel
def _descend(
    cues: Floats, cue: Indices, threshold: Floats, leaf_bits: Floats, depth: int
) -> Floats:
    nodes = np.zeros(len(cues), np.uint32)
    for _ in range(depth):
        for i in range(len(cues)):
            node = nodes[i]
            nodes[i] = 2 * node + 1 + (cues[i, cue[node]] > threshold[node])
    bits = np.empty(len(cues), np.float32)
    for i in range(len(cues)):
        bits[i] = leaf_bits[nodes[i] - len(cue)]
    return bits
