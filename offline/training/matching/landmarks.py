"""Reduce the pictures of an object to a few hundred keypoints that keep turning up.

A landmark is one corner or spot of the object, averaged over its sightings in several pictures. An
aspect is one side of the object: the pictures that a homography maps onto each other.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from nirscene.offline.training.matching.slants import SLANTS, describe_slanted, move_frames
from nirscene.pipeline.arrays import ANGLE, WIDTH, XY, Floats, Indices
from nirscene.pipeline.describer import Describer
from nirscene.pipeline.keypoints.consensus import find_consensus
from nirscene.pipeline.keypoints.kdtree import KdTree
from nirscene.pipeline.view import View

# Two sightings are one landmark if they differ by less than all four of these.
_SAME_PLACE_PX = 6.0
_SAME_WIDTH = 1.4  # a ratio
_SAME_ANGLE = 0.5  # radians
_SAME_LOOK = 0.5  # between descriptors of unit length
_SAME_ASPECT_SHARE = 0.2  # of a view's keypoints that one homography must explain
_MOST_KEPT = 4000  # while merging
_TWIN_LOOK = 0.3  # another object's landmark this alike may show the same thing
_TWINS_SOUGHT = 6  # nearest descriptors
_SURROUNDING = 12  # nearest landmarks in the picture, which say if one lies in the backdrop
_BACKDROP_SHARE = 0.15  # of landmarks that have such a twin; chance gives fewer
LEAST_LANDMARKS = 12  # a view with fewer is not used


@dataclass(frozen=True)
class Landmarks:
    """The landmarks of one aspect, the most often sighted first."""

    frames: Floats  # (N, 4)
    descriptors: Floats  # (N, D) means of the sightings
    cues: Floats  # (N, C) likewise
    sightings: Floats  # (N,) how often each was seen

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: Indices | slice) -> "Landmarks":
        return Landmarks(*(column[rows] for column in vars(self).values()))

    def merged(self, other: "Landmarks") -> "Landmarks":
        """Join landmarks that lie together and look alike. Both sets must share coordinates."""
        near = cKDTree(self.frames[:, XY]).sparse_distance_matrix(
            cKDTree(other.frames[:, XY]), _SAME_PLACE_PX, output_type="ndarray"
        )
        mine, theirs = near["i"], near["j"]
        own, new = self.frames[mine], other.frames[theirs]
        looks = np.linalg.norm(self.descriptors[mine] - other.descriptors[theirs], axis=1)
        same = np.flatnonzero(
            (looks < _SAME_LOOK)
            & (np.abs(np.log(own[:, WIDTH] / new[:, WIDTH])) < np.log(_SAME_WIDTH))
            & (np.cos(own[:, ANGLE] - new[:, ANGLE]) > np.cos(_SAME_ANGLE))
        )
        same = same[np.argsort(-looks[same])]  # of two partners, the more alike is written last
        group = np.arange(len(self) + len(other))
        group[len(self) + theirs[same]] = mine[same]
        counts = np.concatenate([self.sightings, other.sightings])
        sightings = np.asarray(np.bincount(group, counts, len(group)), float)

        def mean(first: Floats, second: Floats) -> Floats:
            sums = np.zeros((len(group), first.shape[1]), np.float32)
            np.add.at(sums, group, np.vstack([first, second]) * counts[:, None].astype(np.float32))
            return np.asarray(sums / np.maximum(sightings, 1)[:, None].astype(np.float32))

        order = np.argsort(-sightings, kind="stable")[: np.count_nonzero(sightings)]
        return Landmarks(
            np.vstack([self.frames, other.frames]),
            mean(self.descriptors, other.descriptors),
            mean(self.cues, other.cues),
            sightings,
        )[order[:_MOST_KEPT]]


def sight(describer: Describer, view: View) -> Landmarks:
    """The landmarks of one view and its slanted copies."""
    seen = describer.describe(view)
    columns = seen.features.frames, seen.features.descriptors, seen.patches.cues[seen.attended]
    landmarks = Landmarks(*columns, np.ones(len(seen.attended)))
    for slant in SLANTS:
        columns = describe_slanted(describer, view, slant)
        landmarks = landmarks.merged(Landmarks(*columns, np.ones(len(columns[0]))))
    return landmarks


def group_into_aspects(views: Iterable[Landmarks], compared: int) -> list[Landmarks]:
    """A view joins the first aspect that a homography maps it onto, or else starts a new one."""
    aspects: list[Landmarks] = []
    for view in views:
        best = view[:compared]
        tree = KdTree(best.descriptors)
        for number, aspect in enumerate(aspects):
            known = aspect[:compared]
            found = find_consensus(tree, best.frames, known.frames, known.descriptors)
            if found.matches >= _SAME_ASPECT_SHARE * len(best):
                moved = replace(view, frames=move_frames(view.frames, found.matrix))
                aspects[number] = aspect.merged(moved)
                break
        else:
            aspects.append(view)
    return aspects


def without_backdrop(aspects: list[Landmarks], owners: Indices) -> list[Landmarks]:
    """Drop the regions that different objects' pictures share, such as the table they stood on.

    They say nothing about which object is in view, and would be recognised with none in it.
    """
    sizes = [len(aspect) for aspect in aspects]
    tree = KdTree(np.concatenate([aspect.descriptors for aspect in aspects]))
    owner_of_row, kept = np.repeat(owners, sizes), []
    for aspect, owner in zip(aspects, owners, strict=True):
        rows, squared = tree.nearest(aspect.descriptors, _TWINS_SOUGHT, leaves=4)
        shared = ((squared < _TWIN_LOOK**2) & (owner_of_row[rows] != owner)).any(axis=1)
        places = aspect.frames[:, XY]
        around = cKDTree(places).query(places, min(_SURROUNDING, len(aspect)))[1]
        own = np.flatnonzero(~shared & (shared[around].mean(axis=1) < _BACKDROP_SHARE))
        has_backdrop = shared.mean() >= _BACKDROP_SHARE and len(own) >= LEAST_LANDMARKS
        kept.append(aspect[own] if has_backdrop else aspect)
    return kept
