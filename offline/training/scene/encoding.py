"""Learn how to turn a view into blocks, and do so for every example and its copies."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from nirscene.offline.export.encoder import encoder_graph
from nirscene.offline.training.examples import Examples
from nirscene.offline.training.scene.copies import relit_copies, some_of_each_class
from nirscene.offline.training.scene.relight import metered, mirror
from nirscene.offline.training.scene.vocabulary import Vocabulary, fit_vocabulary
from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.arrays import Floats, Indices, Mask
from nirscene.pipeline.describer import Describer
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.heads.blocks import Blocks
from nirscene.pipeline.heads.fisher import EncoderGraph, patch_heights
from nirscene.pipeline.stages import Features
from nirscene.pipeline.view import View

# The vocabularies are fitted to at most this many views, and patches of them.
_SAMPLED_VIEWS = 400
_VOCABULARY_PATCHES = 12000
_AUGMENTED_EXAMPLES = 1000  # a larger set has variety of its own
_ROWS_WANTED = 400  # small sets are filled up towards this with relit copies
_MAX_COPIES = 12  # rows for one example, its own included
_RELIT_WEIGHT = 0.2  # a copy in made-up light counts for less than a real picture


@dataclass(frozen=True)
class Rows:
    """Encoded views: each example as it was taken, then its mirrored and relit copies."""

    blocks: Blocks  # (R, length) each
    example: Indices  # (R,) that each was made from
    label: Indices  # (R,)
    fold: Indices  # (R,)
    mirrored: Mask  # (R,)
    original: Indices  # (N,) each example's own row

    @property
    def weight(self) -> Floats:
        """(R,) how much each row counts."""
        weight = np.where(self.mirrored, 1, _RELIT_WEIGHT)
        weight[self.original] = 1
        return weight


def fit_encoder(examples: Examples, describer: Describer, progress: Progress) -> EncoderGraph:
    """Learn the vocabularies of the descriptors and of the band levels."""
    settings, seed = examples.settings.fisher, examples.settings.seed
    views = some_of_each_class(examples, _SAMPLED_VIEWS, np.random.default_rng(seed)).tolist()
    patches_each = _VOCABULARY_PATCHES // len(views)

    def sample(index: int) -> Features:
        view = mirror(examples.view(index)) if index % 2 else examples.view(index)
        features = describer.describe(view).features
        order = np.random.default_rng([seed, index]).permutation(len(features.frames))
        some = features.only(order[:patches_each])
        return Features(view, some.frames, some.descriptors, some.levels)  # frees the rest

    samples = list(in_parallel(sample, views, "Sampling patches", progress))
    heights = np.concatenate([patch_heights(features) for features in samples])
    if len(heights) < 2:
        raise InputError("the examples have no detail to describe")
    descriptors = np.concatenate([features.descriptors for features in samples])
    levels = np.concatenate([features.levels for features in samples])
    jobs = {"descriptors": (descriptors, settings.dimensions, settings.gaussians)}
    if levels.shape[1]:
        jobs["levels"] = levels, settings.level_dimensions, settings.level_gaussians

    def fit(name: str) -> Vocabulary:
        values, dimensions, gaussians = jobs[name]
        return fit_vocabulary(values, heights, dimensions, gaussians, seed)

    vocabularies = in_parallel(fit, list(jobs), "Learning vocabularies", progress)
    return EncoderGraph(encoder_graph(dict(zip(jobs, vocabularies, strict=True))))


def encode_examples(
    examples: Examples, folds: Indices, encode: Callable[[View], Blocks], progress: Progress
) -> Rows:
    """Encode each example and its copies. The fewer the examples, the more copies each gets."""
    count = len(examples)
    copies = min(_MAX_COPIES, max(3 if count <= _AUGMENTED_EXAMPLES else 1, _ROWS_WANTED // count))

    def encode_copies(index: int) -> list[Blocks]:
        view = examples.view(index)
        # The mirrored copy counts in full, so it unteaches any reliance on NIR's exposure.
        views = [view, mirror(metered(view)), *relit_copies(examples, index, copies - 2, stream=1)]
        return [encode(copy) for copy in views[:copies]]

    encoded = in_parallel(encode_copies, range(count), "Encoding", progress)
    blocks = stack_blocks(chain.from_iterable(encoded), count * copies)
    example, copy = np.divmod(np.arange(count * copies), copies)
    original = np.flatnonzero(copy == 0)
    return Rows(blocks, example, examples.labels[example], folds[example], copy == 1, original)


def stack_blocks(encoded: Iterable[Blocks], count: int) -> Blocks:
    """One row for each of `count` views.

    They are filled in place, because joining a list would briefly need the memory twice.
    """
    stacked: Blocks = {}
    for row, blocks in enumerate(encoded):
        for block, values in blocks.items():
            if block not in stacked:
                stacked[block] = np.empty((count, values.size), np.float32)
            stacked[block][row] = values
    return stacked
