"""Each attended descriptor votes for the class of its nearest stored one (i-SIFT paper)."""

import numpy as np

from nirscene.pipeline.arrays import entropy_bits
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.keypoints.kdtree import KdTree
from nirscene.pipeline.keypoints.store import Store
from nirscene.pipeline.settings import VoteSettings
from nirscene.pipeline.stages import Decision, Features
from nirscene.pipeline.weights import Weights

_LEAVES = 24
_PRIOR_VOTES = 1  # spread over the classes
_MIN_VOTES = 2  # a few stray votes have low entropy too


class VotesHead:
    def __init__(self, settings: VoteSettings, weights: Weights, classes: int) -> None:
        store = Store.read(weights, classes)
        self._tree, self._labels = KdTree(store.descriptors), store.labels[store.run_of_row]
        self._radius, self._classes = weights.number("vote_radius"), classes
        if not 1e-6 < self._radius < 1e6:
            raise ModelError("the radius of a vote is out of range")
        self._background_bits = settings.background_entropy * np.log2(classes)

    def decide(self, features: Features) -> Decision:
        """A neighbour beyond ε has no vote, and a posterior of high entropy means background.

        Two departures from the paper: a vote is weighted by training's Parzen window, and a stored
        descriptor votes once, so that a row of like windows does not outvote everything else.
        """
        rows, squared = self._tree.nearest(features.descriptors, 1, _LEAVES)
        relative = squared[:, 0] / self._radius**2
        near = relative <= 1
        strongest = np.zeros(len(self._labels))
        np.maximum.at(strongest, rows[near, 0], np.exp(-2 * relative[near]))
        votes = np.bincount(self._labels, strongest, self._classes)
        posterior = (votes + _PRIOR_VOTES / self._classes) / (votes.sum() + _PRIOR_VOTES)
        if votes.max() < _MIN_VOTES:
            return Decision(posterior, "weak evidence")
        background = entropy_bits(posterior) > self._background_bits
        return Decision(posterior, "unfamiliar" if background else None)
