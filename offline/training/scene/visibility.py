"""Fit the classifier that tells a clear view from one whose telling part is hidden.

Ten examples show too little of how a view varies for a limit on distance to work: a tight one
refuses the next sunny day, and a loose one admits a person. So the other side is taught too, from
made-up covers, and the boundary falls between the two.
"""

from collections.abc import Callable

import cv2
import numpy as np

from nirscene.offline.training.examples import Examples
from nirscene.offline.training.scene.copies import some_of_each_class
from nirscene.offline.training.scene.covers import COVERS, covered
from nirscene.offline.training.scene.encoding import Rows, stack_blocks
from nirscene.offline.training.scene.linear import SHARES
from nirscene.offline.training.scene.relight import repaint
from nirscene.offline.training.scene.ridge import Lesson, fit_ridge
from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.arrays import Floats, Mask
from nirscene.pipeline.heads.blocks import Block, Blocks
from nirscene.pipeline.heads.linear import LinearClassifier
from nirscene.pipeline.heads.network import GRID_CELLS
from nirscene.pipeline.heads.scene import CLEAR, HIDDEN
from nirscene.pipeline.reader import shown_to
from nirscene.pipeline.tiles import TILES
from nirscene.pipeline.tree import AttentionMap
from nirscene.pipeline.view import View

_COVERED_VIEWS = 168  # at most; a small set gets two for every three of its rows
_COVERS_TO_REPAINTED = 6
_ALTERED_WEIGHT = 0.3  # of a repainted copy, beside a real picture
_CAUTION = 0.13  # added to the score of "hidden": a real cover is less like ours than ours are
_PENALTY = 0.001
# The tiles would vouch for a view by the part that is left around the cover.
_SHARES: dict[Block, float] = {b: share for b, share in SHARES.items() if b is not Block.TILES}


def fit_visibility(
    examples: Examples,
    rows: Rows,
    attention: AttentionMap,
    encode: Callable[[View], Blocks],
    progress: Progress,
) -> tuple[LinearClassifier | None, Mask]:
    """The classifier, and (N,) whether it took each example for hidden while it was held out."""
    blocks = [block for block in _SHARES if block in rows.blocks]
    # Blank examples would teach that a plain surface is clear. `gates` deals with blank views.
    has_detail = np.array([item.light.signals for item in examples.items])
    if not blocks or len(np.unique(rows.fold[rows.original[has_detail]])) < 2:
        return None, np.zeros(len(examples), bool)
    seed, covers = examples.settings.seed, min(_COVERED_VIEWS, 2 * len(rows.label) // 3)
    count, rng = covers + covers // _COVERS_TO_REPAINTED, np.random.default_rng(seed)
    chosen = some_of_each_class(examples, len(examples), rng)
    sources = rng.permutation(np.resize(chosen[has_detail[chosen]], count))

    telling = _telling_tiles(rows, attention)

    def encode_altered(number: int) -> Blocks:
        view, own_rng = examples.view(sources[number]), np.random.default_rng([seed, number])
        if number < covers:
            view = covered(view, COVERS[number % len(COVERS)], telling, own_rng)
        else:  # so that a colour which no example has is not taken for a cover
            view = repaint(view, own_rng)
        return encode(shown_to(examples.reader, view))

    encoded = in_parallel(encode_altered, range(count), "Learning hidden views", progress)
    altered, is_covered = stack_blocks(encoded, count), np.arange(count) < covers
    lesson = Lesson(
        {block: np.vstack([rows.blocks[block], altered[block]]) for block in blocks},
        np.concatenate([np.full(len(rows.label), CLEAR), np.where(is_covered, HIDDEN, CLEAR)]),
        np.concatenate([rows.fold, rows.fold[rows.original[sources]]]),
        np.concatenate([rows.weight * has_detail[rows.example], np.full(count, _ALTERED_WEIGHT)]),
    )
    regression = fit_ridge(lesson, _SHARES, attention, _PENALTY)
    caution = _CAUTION * np.eye(2)[HIDDEN]
    hidden = (regression.held_out[rows.original] + caution).argmax(axis=1) == HIDDEN
    return regression.as_classifier(offsets=caution), hidden


def _telling_tiles(rows: Rows, attention: AttentionMap) -> Floats:
    """(TILES, TILES) weights, of which the best is 1: where a cover hides the answer.

    The network may find the classes' difference where the tree did not. So the tree's weights are
    multiplied by how much of the variance in each cell of its grid lies between the classes.
    """
    grid = rows.blocks.get(Block.NETWORK_GRID)
    if grid is None or grid.shape[1] % GRID_CELLS**2:
        return attention.tile_weights
    labels = rows.label[rows.original]
    cells = grid[rows.original].reshape(len(labels), -1, GRID_CELLS, GRID_CELLS)
    means = np.stack([cells[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    between, overall = (values.var(axis=0).sum(axis=0) for values in (means[labels], cells))
    shares = cv2.resize(between / (overall + 1e-9), (TILES, TILES))
    weights = attention.tile_weights * (shares**2 + 1e-9)
    return np.asarray(weights / weights.max())
