"""Learn where the classes differ, and the tree that finds it (i-SIFT paper, training).

As in the paper, a descriptor's class posterior is estimated from its neighbours with a Parzen
window, and a tree learns to predict the entropy. There are three departures:

- Neighbours are sought at the same place in other pictures. A car tells nothing where cars are
  always passing, and everything in the parking space.
- The entropy is measured on the true class, −log₂ P(true | f), with the picture's own fold left
  out. Its mean is still H(class | f), but a place whose neighbours agree by chance gains nothing.
- The tree also reads a patch's place, so it can learn a region.
"""

from dataclasses import dataclass, replace

import numpy as np

from nirscene.offline.training.entropy import fit_tree
from nirscene.offline.training.examples import Examples
from nirscene.offline.training.scene.copies import relit_copies, some_of_each_class
from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.describer import Describer
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.tiles import TILES, describe_tiles, tile_of
from nirscene.pipeline.tree import AttentionMap, EntropyTree, information

_VIEWS = 240  # at most, because every two of them are compared at every tile
_MAX_RELIT = 3  # copies of each example, so that a place must tell the classes apart in any light
_TREE_PATCHES = 8000  # in all, that the tree is grown on
_TREE_DEPTH = 6
_PRUNING = 0.002  # the mean squared information that a leaf must explain; less is usually noise
_BANDWIDTH = 0.25  # of the Parzen window, as a share of the mean squared distance at that place
_MIN_SQUARED_DISTANCE = 0.01  # less than this at a place is noise
_DOUBT = 0.1  # the share of each posterior that is spread evenly, so no one mistake is infinite


@dataclass(frozen=True)
class _Sample:
    """One view: its tiles, and some of its patches."""

    example: int
    tiles: Floats  # (TILES, TILES, L)
    cues: Floats  # (N, C)
    tile_of_patch: Indices  # (N,)


def fit_attention(
    examples: Examples, folds: Indices, describer: Describer, progress: Progress
) -> tuple[EntropyTree, AttentionMap]:
    """The tree, and how much it finds each tile to tell."""
    samples = _sample_views(examples, describer, progress)
    of_view = np.array([sample.example for sample in samples])
    labels, folds_of_views = examples.labels[of_view], folds[of_view]
    kinship = _parzen_weights(np.stack([sample.tiles for sample in samples]))
    kinship *= folds_of_views[:, None] != folds_of_views
    classes = len(examples.classes)
    chance_bits = float(np.log2(classes))
    cues = np.concatenate([sample.cues for sample in samples])
    tiles = np.concatenate([sample.tile_of_patch for sample in samples])
    views = np.repeat(np.arange(len(samples)), [len(sample.cues) for sample in samples])
    if not len(cues):  # a blank picture has no keypoints
        raise InputError("the examples have no detail to describe")
    bits = _surprise_bits(kinship, labels, classes, folds_of_views)
    tree = fit_tree(cues, bits[tiles, views], _TREE_DEPTH, pruning=_PRUNING * chance_bits**2)
    if examples.settings.dense.attention != "tree":  # to compare with: every place counts alike
        return tree, AttentionMap(np.zeros((TILES, TILES), np.float32))
    known = information(_tile_means(tree.predict(cues), tiles), chance_bits)
    return replace(tree, chance_bits=chance_bits), AttentionMap(known)


def _sample_views(examples: Examples, describer: Describer, progress: Progress) -> list[_Sample]:
    rng = np.random.default_rng(examples.settings.seed)
    chosen = some_of_each_class(examples, _VIEWS // 2, rng).tolist()
    copies = min(_MAX_RELIT, _VIEWS // len(chosen) - 1)
    patches_each = _TREE_PATCHES // (len(chosen) * (1 + copies))

    def sample(index: int) -> list[_Sample]:
        own_rng, samples = np.random.default_rng([examples.settings.seed, index]), []
        for view in [examples.view(index), *relit_copies(examples, index, copies, stream=0)]:
            bands, patches = describer.sample(view)
            some = np.sort(own_rng.permutation(len(patches))[:patches_each])
            tiles = tile_of(patches.describe(some).frames, view.size)
            samples.append(_Sample(index, describe_tiles(bands), patches.cues[some], tiles))
        return samples

    return [
        one
        for some in in_parallel(sample, chosen, "Learning where to look", progress)
        for one in some
    ]


def _parzen_weights(tiles: Floats) -> Floats:
    """(V, TILES, TILES, L) -> (TILES², V, V): how alike two views are in the 3×3 tiles there."""
    by_place = tiles.reshape(len(tiles), TILES**2, -1).transpose(1, 0, 2)
    products = by_place @ by_place.transpose(0, 2, 1)
    lengths = np.einsum("pvv->pv", products)
    squared = lengths[:, :, None] + lengths[:, None, :] - 2 * products
    nearby = np.maximum(0, 1 - np.abs(np.arange(TILES) - np.arange(TILES)[:, None]) / 2)
    nearby /= nearby.sum(axis=1, keepdims=True)
    window = np.kron(nearby, nearby).astype(np.float32)
    squared = (window @ squared.reshape(TILES**2, -1)).reshape(squared.shape)
    usual = squared.mean(axis=(1, 2), keepdims=True) + _MIN_SQUARED_DISTANCE
    # The floor keeps denormal numbers, which are slow, out of the sums.
    return np.asarray(np.exp(np.maximum(squared / (-_BANDWIDTH * usual), -40)))


def _surprise_bits(kinship: Floats, labels: Indices, classes: int, folds: Indices) -> Floats:
    """(TILES², V): −log₂ P(a view's class | its place), with classes weighted to equal size."""
    members = np.eye(classes, dtype=np.float32)[labels]
    neighbours = (folds[:, None] != folds).astype(np.float32) @ members
    votes = kinship @ members / np.maximum(neighbours, 1) + np.float32(1e-20)
    posterior = votes[:, np.arange(len(labels)), labels] / votes.sum(axis=2)
    return np.asarray(-np.log2((1 - _DOUBT) * posterior + _DOUBT / classes))


def _tile_means(values: Floats, tiles: Indices) -> Floats:
    """(TILES, TILES) means of per-patch values. A tile without patches gets the overall mean."""
    totals, counts = np.bincount(tiles, values, TILES**2), np.bincount(tiles, None, TILES**2)
    means = np.where(counts, totals / np.maximum(counts, 1), values.mean())
    return means.reshape(TILES, TILES).astype(np.float32)
