"""The i-SIFT decision tree: a patch's cues in, its predicted class entropy out."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.jit import kernel
from nirscene.pipeline.tiles import TILES
from nirscene.pipeline.weights import Weights

# Less information than this may be chance when examples are few, and changes a weight little.
_CHANCE_INFORMATION = 0.18


@dataclass(frozen=True)
class EntropyTree:
    """A complete binary tree in heap order: node i has children 2i + 1 and 2i + 2.

    Every walk has the same length, so all patches descend together without a branch, and no
    stored index can lead outside the tree.
    """

    cue: Indices  # (inner nodes,) the column that each one tests
    threshold: Floats  # (inner nodes,) above it, a patch goes to the second child
    leaf_bits: Floats  # (inner nodes + 1,)
    chance_bits: float | None = None  # the entropy of a guess; None if patches are not weighted

    @classmethod
    def read(cls, weights: Weights) -> Self | None:
        """The tree in a model, or None if it has none."""
        if "tree_leaf_bits" not in weights.arrays:
            return None
        leaf_bits = weights.array("tree_leaf_bits", (None,))
        inner = len(leaf_bits) - 1
        cue = weights.array("tree_cue", (inner,), np.uint16)
        if inner < 1 or inner + 1 != 1 << inner.bit_length():
            raise ModelError("the attention tree is incomplete")
        tree = cls(cue, weights.array("tree_threshold", (inner,)), leaf_bits)
        if "tree_chance_bits" not in weights.arrays:
            return tree
        return replace(tree, chance_bits=max(1.0, weights.number("tree_chance_bits")))

    def as_weights(self) -> Weights:
        arrays: dict[str, Floats | Indices] = {
            "tree_cue": self.cue,
            "tree_threshold": self.threshold,
            "tree_leaf_bits": self.leaf_bits,
        }
        if self.chance_bits is not None:
            arrays["tree_chance_bits"] = np.array(self.chance_bits)
        return Weights(arrays)

    @cached_property
    def is_flat(self) -> bool:
        """Whether it predicts the same for every patch, as when all places tell alike."""
        return bool(np.ptp(self.leaf_bits) == 0)

    def predict(self, cues: Floats) -> Floats:
        """(N, C) cues -> (N,) entropy in bits."""
        if cues.shape[1] <= self.cue.max():
            raise ModelError("the attention tree does not match its sampler")
        cues = np.ascontiguousarray(cues, np.float32)
        return _descend(cues, self.cue, self.threshold, self.leaf_bits, len(self.cue).bit_length())


@dataclass(frozen=True)
class AttentionMap:
    """How much each tile tells, as the tree found on average over the training views."""

    information: Floats  # (TILES, TILES), from 0 to 1

    @classmethod
    def read(cls, weights: Weights) -> Self:
        return cls(weights.array("tile_information", (TILES, TILES)).clip(0, 1))

    def as_weights(self) -> Weights:
        return Weights({"tile_information": self.information})

    @property
    def tile_weights(self) -> Floats:
        """(TILES, TILES) how much each tile counts. The best has 1."""
        weights = attention_weight(self.information)
        return np.asarray(weights / weights.max())


def information(entropy_bits: Floats, chance_bits: float) -> Floats:
    """From 0, where a patch leaves the class to chance, to 1, where it settles it."""
    known: Floats = np.clip(1 - entropy_bits / np.float32(chance_bits), 0, 1)
    return known


def attention_weight(known: Floats) -> Floats:
    """How much a patch or tile counts, given its `information`."""
    weight: Floats = known * known * known + np.float32(_CHANCE_INFORMATION**3)
    return weight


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
