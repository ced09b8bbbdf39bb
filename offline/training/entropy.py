"""Entropy labels for descriptors, and the tree that predicts them (i-SIFT paper, training)."""

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from nirscene.pipeline.arrays import Floats, Indices, entropy_bits
from nirscene.pipeline.tree import EntropyTree

_CHUNK_PAIRS = 1 << 22  # distances held at once: 16 MB
_NEIGHBOURS = 30  # that a typical descriptor has within a derived radius


def neighbourhood_radius(descriptors: Floats, rng: np.random.Generator) -> float:
    """The ε within which a typical descriptor has a few dozen neighbours."""
    probes = descriptors[rng.permutation(len(descriptors))[:200]]
    rank = min(_NEIGHBOURS, len(descriptors) - 1)
    nearest = np.partition(_squared_distances(probes, descriptors), rank, axis=1)[:, rank]
    return max(1e-3, float(np.sqrt(np.median(nearest))))


def parzen_entropy_bits(
    descriptors: Floats, labels: Indices, images: Indices, radius: float, prior_weight: float
) -> Floats:
    """H(f) = −Σ P(k|f) log₂ P(k|f), from neighbours within ε = `radius`, weighted with σ = ε/2.

    Classes are weighted to equal size. Neighbours from a descriptor's own image do not count, and
    a flat prior worth `prior_weight` neighbours is added, so that a descriptor that nothing else
    resembles is rated uninformative, not ideal. Memory is linear in the number of descriptors.
    """
    sizes = np.bincount(labels)
    votes = (np.eye(len(sizes)) * sizes.mean() / np.maximum(sizes, 1))[labels].astype(np.float32)
    bits = np.empty(len(descriptors), np.float32)
    step = max(1, _CHUNK_PAIRS // len(descriptors))
    for start in range(0, len(descriptors), step):
        rows = slice(start, start + step)
        squared = _squared_distances(descriptors[rows], descriptors)
        near = (squared <= radius**2) & (images[rows, None] != images)
        weights = np.exp(np.maximum(squared * np.float32(-2 / radius**2), -3)) * near
        evidence = weights @ votes + prior_weight / len(sizes)
        bits[rows] = entropy_bits(evidence / evidence.sum(axis=1, keepdims=True))
    return bits


def fit_tree(
    cues: Floats, bits: Floats, depth: int, min_leaf: int = 20, pruning: float = 0
) -> EntropyTree:
    """A CART regression tree (the paper's is C4.5), from (N, C) cues to (N,) bits.

    A leaf is kept only if it lowers the mean squared error by `pruning`.
    """
    tree = DecisionTreeRegressor(
        max_depth=depth, min_samples_leaf=min_leaf, ccp_alpha=pruning, random_state=0
    )
    grown = tree.fit(cues, bits).tree_
    nodes, cue, threshold = np.zeros(1, int), [], []
    for _ in range(depth):
        leaf = grown.children_left[nodes] < 0  # an early leaf is copied down to full depth
        cue.append(np.where(leaf, 0, grown.feature[nodes]))
        threshold.append(np.where(leaf, 0, grown.threshold[nodes]))
        children = np.stack([grown.children_left[nodes], grown.children_right[nodes]], axis=1)
        nodes = np.where(leaf[:, None], nodes[:, None], children).ravel()
    return EntropyTree(
        np.concatenate(cue).astype(np.uint16),
        np.concatenate(threshold).astype(np.float32),
        grown.value[nodes, 0, 0].astype(np.float32),
    )


def _squared_distances(first: Floats, second: Floats) -> Floats:
    squared: Floats = first @ (-2 * second.T)
    squared += (first * first).sum(axis=1)[:, None]
    squared += (second * second).sum(axis=1)
    return np.maximum(squared, 0, out=squared)
