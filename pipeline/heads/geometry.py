"""Votes choose a few candidates; geometry says which, if any, is in view, and where."""

from dataclasses import dataclass
from typing import Self, cast

import cv2
import numpy as np

from nirscene.pipeline.arrays import ANGLE, WIDTH, XY, Floats, softmax
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.keypoints.consensus import Consensus, distinctness, find_consensus
from nirscene.pipeline.keypoints.kdtree import KdTree
from nirscene.pipeline.keypoints.store import DescriptorStore
from nirscene.pipeline.manifest import Manifest
from nirscene.pipeline.settings import GeometrySettings
from nirscene.pipeline.stages import Decision, Features, Head
from nirscene.pipeline.view import Size, corners
from nirscene.pipeline.weights import Weights

_NEIGHBOURS = 5  # of each keypoint; the last only sets the scale of the distances
_LEAVES = 12  # of the k-d tree, visited for each keypoint
_CANDIDATES = 8  # aspects checked by geometry, at most
_RIVAL_SHARE = 0.6  # of a verified aspect's votes: an aspect with fewer is not checked
_VOTE_SCORE = 1.0  # what having the most votes adds to a score
_TIE = 0.9  # of the best score: a second class above this makes the answer unknown
_SHARPNESS = 4.0  # a class with twice the score is sixteen times as probable
# The units in which the model file counts a frame's four numbers.
_FRAME_STEPS = np.array([1, 1, 0.1, 0.1], np.float32)  # pixels, pixels, log width, radians
_MAX_LOG_WIDTH = 10  # e¹⁰ pixels is wider than any view


@dataclass(frozen=True)
class LandmarkFrames:
    """Where each stored descriptor was seen. The model file holds them as small integers."""

    frames: Floats  # (N, 4) x, y, width and angle

    @classmethod
    def read(cls, weights: Weights, count: int) -> Self:
        codes = weights.array("store_frames", (4, count), np.int16)
        frames = np.ascontiguousarray(codes.T) * _FRAME_STEPS
        if np.abs(frames[:, WIDTH]).max() > _MAX_LOG_WIDTH:
            raise ModelError("a stored keypoint has an impossible size")
        frames[:, WIDTH] = np.exp(frames[:, WIDTH])
        return cls(frames)

    def as_weights(self) -> Weights:
        places, widths, angles = (self.frames[:, column] for column in (XY, WIDTH, ANGLE))
        logs = np.column_stack([places, np.log(widths), angles % (2 * np.pi)])
        codes = np.rint(logs / _FRAME_STEPS).T.astype(np.int16, order="C")
        return Weights({"store_frames": codes})


def build_head(manifest: Manifest, weights: Weights, threads: int) -> Head:
    return GeometryHead(manifest.settings.geometry, weights, len(manifest.classes))


class GeometryHead(Head):
    """The head of `place`. Each run of its store is an aspect: one side of one object."""

    def __init__(self, settings: GeometrySettings, weights: Weights, classes: int) -> None:
        store = DescriptorStore.read(weights, classes)
        frames = LandmarkFrames.read(weights, len(store.descriptors)).frames
        ends = np.cumsum(store.sizes)[:-1]
        self._frames = np.split(frames, ends)
        self._trees = [KdTree(part) for part in np.split(store.descriptors, ends)]
        self._whole, self._aspect_of_row = KdTree(store.descriptors), store.run_of_row
        self._labels, self._classes, self._min_score = store.labels, classes, settings.min_score

    def decide(self, features: Features) -> Decision:
        votes = self._vote(features)
        found = self._verify(features, votes)
        # Votes settle what geometry leaves open: the order of classes that it finds no trace of.
        scores = np.zeros(self._classes)
        evidence = _VOTE_SCORE * votes / max(votes.max(), 1e-6)
        evidence[list(found)] += [consensus.score for consensus in found.values()]
        np.maximum.at(scores, self._labels, evidence)
        probabilities = softmax(_SHARPNESS * np.log1p(scores))
        best = int(evidence.argmax())
        if best not in found or found[best].score < self._min_score:
            return Decision(probabilities, "unfamiliar")
        if np.count_nonzero(scores > _TIE * scores.max()) > 1:
            return Decision(probabilities, "weak evidence")
        outline = _outline(self._frames[best], found[best].matrix, features.view.size)
        return Decision(probabilities, None, outline)

    def _vote(self, features: Features) -> Floats:
        """Each aspect's votes. A keypoint votes for its nearest landmarks, by distinctness."""
        rows, squared = self._whole.nearest(features.descriptors, _NEIGHBOURS, _LEAVES)
        weights = distinctness(squared).ravel() ** 2
        aspects = self._aspect_of_row[rows[:, :-1]].ravel()
        return np.asarray(np.bincount(aspects, weights, len(self._labels)), float)

    def _verify(self, features: Features, votes: Floats) -> dict[int, Consensus]:
        """Check aspects in order of their votes, until one passes and the rest are far behind."""
        found: dict[int, Consensus] = {}
        votes_to_rival = 0.0
        for aspect in np.argsort(-votes, kind="stable")[:_CANDIDATES].tolist():
            if votes[aspect] <= votes_to_rival:
                break
            tree, stored = self._trees[aspect], self._frames[aspect]
            found[aspect] = find_consensus(tree, stored, features.frames, features.descriptors)
            if found[aspect].score >= self._min_score:
                votes_to_rival = max(votes_to_rival, _RIVAL_SHARE * votes[aspect])
        return found


def _outline(frames: Floats, matrix: Floats, size: Size) -> Floats | None:
    """Where the aspect's keypoints fall in the view, hidden ones included."""
    projected = frames[:, XY] @ matrix[:, :2].T + matrix[:, 2]
    points = (projected[:, :2] / np.maximum(projected[:, 2:], 0.05)).astype(np.float32)
    frame = corners((0, 0, *size)).astype(np.float32)
    area, inside = cv2.intersectConvexConvex(cv2.convexHull(points), frame)
    return cast(Floats, inside[:, 0]) if area > 0 else None
