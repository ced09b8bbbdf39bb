"""Each attended descriptor votes for the class of its nearest stored one (i-SIFT paper)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nirscene.pipeline.arrays import entropy_bits
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.keypoints.kdtree import KdTree
from nirscene.pipeline.keypoints.store import DescriptorStore
from nirscene.pipeline.manifest import Manifest
from nirscene.pipeline.settings import VoteSettings
from nirscene.pipeline.stages import Decision, Features, Head
from nirscene.pipeline.weights import Weights

_LEAVES = 24  # of the k-d tree, visited for each descriptor
_PRIOR_VOTES = 1  # shared among the classes, so that none has a probability of zero
_MIN_VOTES = 2  # a few stray votes have low entropy too


@dataclass(frozen=True)
class VoteRadius:
    """The paper's ε, as a model file holds it: a stored descriptor further away has no vote."""

    distance: float

    @classmethod
    def read(cls, weights: Weights) -> Self:
        distance = weights.number("vote_radius")
        if not 1e-6 < distance < 1e6:
            raise ModelError("the radius of a vote is out of range")
        return cls(distance)

    def as_weights(self) -> Weights:
        return Weights({"vote_radius": np.array(self.distance)})


def build_head(manifest: Manifest, weights: Weights, threads: int) -> Head:
    return VotesHead(manifest.settings.votes, weights, len(manifest.classes))


class VotesHead(Head):
    """Answers with the class that has most votes, unless they are few or evenly spread."""

    def __init__(self, settings: VoteSettings, weights: Weights, classes: int) -> None:
        store = DescriptorStore.read(weights, classes)
        self._tree, self._labels = KdTree(store.descriptors), store.labels[store.run_of_row]
        self._radius, self._classes = VoteRadius.read(weights).distance, classes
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
