"""Votes choose a few candidates; geometry says which, if any, is in view, and where."""

import cv2
import numpy as np

from nirscene.pipeline.arrays import Floats, softmax
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.keypoints.consensus import Consensus, find_consensus
from nirscene.pipeline.keypoints.kdtree import KdTree
from nirscene.pipeline.keypoints.store import Store
from nirscene.pipeline.stages import Decision, Features
from nirscene.pipeline.view import Size, corners
from nirscene.pipeline.weights import Weights

_NEIGHBOURS = 5
_LEAVES = 6
_CANDIDATES = 3
_SHARPNESS = 4.0  # a class with twice the score is sixteen times as probable
_FRAME_STEPS = np.float32([1, 1, 0.1, 0.1])  # pixels, pixels, log width, radians
_MAX_LOG_WIDTH = 10


def encode_frames(frames: Floats) -> Weights:
    logs = np.column_stack([frames[:, :2], np.log(frames[:, 2]), frames[:, 3] % (2 * np.pi)])
    return Weights({"store_frames": np.rint(logs / _FRAME_STEPS).T.astype(np.int16, order="C")})


class Aspects:
    """Each run of the store is one aspect: keypoints of one side of an object, in one plane."""

    def __init__(self, weights: Weights, classes: int) -> None:
        store = Store.read(weights, classes)
        codes = weights.array("store_frames", (4, len(store.descriptors)), np.int16)
        frames = np.ascontiguousarray(codes.T) * _FRAME_STEPS
        if np.abs(frames[:, 2]).max() > _MAX_LOG_WIDTH:
            raise ModelError("a stored keypoint has an impossible size")
        frames[:, 2] = np.exp(frames[:, 2])
        ends = np.cumsum(store.sizes)[:-1]
        self.labels, self.frames = store.labels, np.split(frames, ends)
        self._trees = [KdTree(part) for part in np.split(store.descriptors, ends)]
        self._whole, self._aspect_of_row = KdTree(store.descriptors), store.run_of_row

    def votes(self, features: Features) -> Floats:
        """(aspects,) A neighbour counts for as much as it is nearer than the last one found."""
        rows, squared = self._whole.nearest(features.descriptors, _NEIGHBOURS, _LEAVES)
        weights = 1 - squared[:, :-1] / np.maximum(squared[:, -1:], 1e-6)
        aspects = self._aspect_of_row[rows[:, :-1]]
        return np.bincount(aspects.ravel(), weights.ravel() ** 2, len(self.labels))

    def verify(self, features: Features, votes: Floats) -> dict[int, Consensus]:
        """The consensus of each of the aspects with most votes."""
        return {
            aspect: find_consensus(
                self._trees[aspect], self.frames[aspect], features.frames, features.descriptors
            )
            for aspect in np.argsort(-votes, kind="stable")[:_CANDIDATES].tolist()
            if votes[aspect] > 0
        }


class GeometryHead:
    def __init__(self, weights: Weights, classes: int) -> None:
        self._aspects, self._classes = Aspects(weights, classes), classes
        self._hulls = [cv2.convexHull(part[:, :2].copy())[:, 0] for part in self._aspects.frames]
        self._min_score = weights.number("min_score")

    def decide(self, features: Features) -> Decision:
        found = self._aspects.verify(features, self._aspects.votes(features))
        scores = np.zeros(self._classes)
        np.maximum.at(scores, self._aspects.labels[list(found)], [f.score for f in found.values()])
        probabilities = softmax(_SHARPNESS * np.log(np.maximum(scores, 1)))
        if not found or scores.max() < self._min_score:
            return Decision(probabilities, "unfamiliar")
        best = max(found, key=lambda aspect: found[aspect].score)
        outline = _outline(self._hulls[best], found[best].matrix, features.view.size)
        return Decision(probabilities, None, outline)


def _outline(hull: Floats, matrix: Floats, size: Size) -> Floats | None:
    """Where the aspect's keypoints fall in the view, hidden ones included."""
    projected = hull @ matrix[:, :2].T + matrix[:, 2]
    points = (projected[:, :2] / np.maximum(projected[:, 2:], 0.05)).astype(np.float32)
    frame = corners((0, 0, *size)).astype(np.float32)
    area, inside = cv2.intersectConvexConvex(cv2.convexHull(points), frame)
    return inside[:, 0] if area > 0 else None
