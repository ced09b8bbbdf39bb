"""Learn the edges that stay put in a fixed camera's view, if the examples show one view.

The examples are fitted to one of them, and the reference keeps only the edges that every class
then shares. So the gate that opens and the car that leaves are not part of it.
"""

from collections.abc import Mapping, Sequence
from itertools import product

import cv2
import numpy as np

from nirscene.offline.images import read_for
from nirscene.offline.training.examples import Frame
from nirscene.pipeline.arrays import Bytes, Floats, Indices, Mask, unit_rows
from nirscene.pipeline.registration.align import working_size
from nirscene.pipeline.registration.blocks import BLOCK_PX
from nirscene.pipeline.registration.edges import STRONG_EDGE, Edges
from nirscene.pipeline.registration.search import Matcher
from nirscene.pipeline.settings import Region, Settings
from nirscene.pipeline.steadying import Reference
from nirscene.pipeline.steadying.steadier import fit_view, lit_bands
from nirscene.pipeline.view import Size, compose, corners, inverse, transform_points, warp

_SAMPLED = 48  # examples that the reference is made from; more would hardly change their mean
_PROBED, _ANCHORS = 8, 3  # few, so that a model of many views is known for one quickly
_LEAST_FITTED = 0.7  # of the examples; the rest may be too dark or foggy to tell
_ALWAYS_FITTED = 0.9  # with fewer, the view is often hidden, and losing it does not mean "moved"
_FAINTEST_EDGE = 0.25 * STRONG_EDGE  # weaker edges are mostly what averaging left of passing things
_LEAST_AGREEMENT = 0.5  # mean cosine between two classes' edges, over a block
_SAME_POSE_PX = 1.0  # poses whose corners lie nearer than this are one pose
_LARGEST_HIDDEN = 0.5  # of the frame: if more of it is watched, that is not left out of the fit

Poses = Mapping[int, Floats]  # by example: (2, 3) from reference pixels to its own


def learn_reference(
    pictures: Sequence[Frame], settings: Settings, aim_of_last: bool = False
) -> Reference | None:
    """None if the pictures show several views, or one with too few fixed edges.

    What the model watches is taken to be drawn for the camera's usual aim, or else for its last.
    """
    size = working_size(*read_for(pictures[0].files, settings).rgb.shape[1::-1])
    if min(size) < BLOCK_PX:
        return None
    if settings.regions and len(pictures) == 1:  # one frame can hold all the labels needed
        pictures = [*pictures, *pictures]
    frames = _Frames(pictures, settings, size)
    labels, watched = frames.labels, settings.watched
    sample = _spread(labels, _SAMPLED)
    anchor = _choose_anchor(frames, _spread(labels, _PROBED)[:_PROBED], watched)
    if anchor is None:
        return None
    poses = _about_one_aim(frames.fit(anchor, sample), aim_of_last)
    if _differ_by_class(poses, labels, size):
        # The fit may have followed the thing that changes, so suppose that the camera stood still.
        still = _from_poses(frames, dict.fromkeys(sample, np.eye(2, 3)), sample)
        if still is not None or _share_of_frame(watched) > _LARGEST_HIDDEN:
            return still
    return _from_poses(frames, poses, sample)


class _Frames:
    """The examples' whole frames at the reference's size, each read when it is first needed."""

    def __init__(self, pictures: Sequence[Frame], settings: Settings, size: Size) -> None:
        self._pictures, self.settings, self.size = pictures, settings, size
        self.labels: Indices = np.array([picture.label for picture in pictures])
        self._bands: dict[int, list[Bytes]] = {}

    def bands(self, index: int) -> list[Bytes]:
        """An example's lit bands as grey pictures. A blank example has none."""
        if index not in self._bands:
            files, matrix, _ = self._pictures[index]
            self._bands[index] = list(lit_bands(read_for(files, self.settings), matrix, self.size))
        return self._bands[index]

    def fit(self, edges: Edges, indices: Sequence[int]) -> Poses:
        """The pose of each of those examples that can be fitted to `edges`."""
        poses = {}
        for index in indices:
            for grey in self.bands(index):
                if fit := fit_view(Matcher(edges, grey)):
                    poses[index] = fit.matrix
                    break
        return poses


def _spread(labels: Indices, count: int) -> list[int]:
    """About `count` examples: from every class, and evenly from its first example to its last."""
    classes = np.unique(labels)
    chosen = []
    for label in classes:
        members = np.flatnonzero(labels == label)
        taken = min(len(members), max(1, count // len(classes)))
        chosen += members[np.linspace(0, len(members) - 1, taken).round().astype(int)].tolist()
    return chosen


def _choose_anchor(frames: _Frames, probed: list[int], watched: list[Region]) -> Edges | None:
    """The edges of the detailed example that most others fit, if enough do."""
    lit = [index for index in probed if frames.bands(index)]
    candidates = [_outside(Edges.of(frames.bands(index)[0]), watched) for index in lit]
    candidates.sort(key=lambda edges: -cv2.norm(edges.half))
    best, most = None, max(1, len(lit) // 3)  # each fits itself
    for edges in candidates[:_ANCHORS]:
        if (count := len(frames.fit(edges, lit))) > most:
            best, most = edges, count
        if most == len(lit):
            break
    return best


def _share_of_frame(watched: list[Region]) -> float:
    return sum((part.right - part.left) * (part.bottom - part.top) for part in watched)


def _outside(edges: Edges, watched: list[Region]) -> Edges:
    """Blank what is watched, where the things that change are, unless too little would be left."""
    if _share_of_frame(watched) <= _LARGEST_HIDDEN:
        for field, part in product(edges, watched):
            height, width = field.shape[:2]
            rows = slice(round(part.top * height), round(part.bottom * height))
            field[rows, round(part.left * width) : round(part.right * width)] = 0
    return edges


def _about_one_aim(poses: Poses, aim_of_last: bool) -> Poses:
    """The same poses, measured from the median one or the last. Regions are drawn for that aim."""
    matrices = list(poses.values())
    if not matrices:
        return poses
    odd = matrices[1 - len(matrices) % 2 :]  # or the median could lie between two aims
    from_aim = inverse(matrices[-1] if aim_of_last else np.median(odd, axis=0))
    return {index: compose(matrix, from_aim) for index, matrix in poses.items()}


def _differ_by_class(poses: Poses, labels: Indices, size: Size) -> bool:
    """Whether most poses of some class lie much nearer to each other than to any other class's."""
    labels = labels[list(poses)]
    places = np.array([transform_points(pose, corners((0, 0, *size))) for pose in poses.values()])
    if len(set(labels)) < 2:
        return False
    apart = np.linalg.norm(places[:, None] - places, axis=-1).mean(axis=-1)
    np.fill_diagonal(apart, np.inf)
    same = labels[:, None] == labels
    to_own = np.nan_to_num(np.where(same, apart, np.inf).min(axis=1), posinf=0)
    separate = np.where(same, np.inf, apart).min(axis=1) > np.maximum(_SAME_POSE_PX, 2 * to_own)
    return any(separate[labels == label].mean() > 0.5 for label in set(labels))


def _from_poses(frames: _Frames, poses: Poses, sample: list[int]) -> Reference | None:
    """The shared edges, if most examples and some of every class can be fitted by them alone."""
    labels = frames.labels
    lit = [index for index in sample if frames.bands(index)]
    poses = {index: pose for index, pose in poses.items() if index in lit}
    for _ in range(2):  # the first mean fits examples that no single one did, such as the night's
        if len(poses) < 2:
            return None
        edges = _shared_edges(frames, poses)
        poses = frames.fit(edges, lit)
    if len(poses) < _LEAST_FITTED * len(lit) or set(labels[list(poses)]) != set(labels[lit]):
        return None
    levels = (max(float(grey.mean()) for grey in frames.bands(index)) for index in poses)
    return Reference(edges, min(levels), len(poses) >= _ALWAYS_FITTED * len(lit))


def _shared_edges(frames: _Frames, poses: Poses) -> Edges:
    """At each pixel the mean edge direction, as strong as it is in the class where it is least."""
    labels, size = frames.labels, frames.size
    by_class: dict[int, list[Edges]] = {}
    for index, pose in poses.items():
        steady = (warp(grey, pose, (0, 0, *size), size) for grey in frames.bands(index))
        by_class.setdefault(labels[index], []).extend(map(Edges.of, steady))
    shared = []
    for level in range(len(Edges._fields)):
        means = np.array(
            [np.mean([edges[level] for edges in some], 0, np.float32) for some in by_class.values()]
        )
        direction = unit_rows(means.mean(axis=0))
        strength = (means * direction).sum(axis=-1, keepdims=True).min(axis=0)
        kept = (strength >= _FAINTEST_EDGE) & _where_classes_agree(means, BLOCK_PX >> level)
        shared.append((direction * strength * kept).astype(np.int16))
    # Frames with regions have no classes to disagree, so a car that never left would be kept.
    return _outside(Edges(*shared), list(frames.settings.regions.values()))


def _where_classes_agree(means: Floats, window_px: int) -> Mask:
    """(h, w, 1): where the classes' mean edges agree over a window. Single pixels may by chance."""
    agree = np.ones((*means.shape[1:3], 1), bool)
    for own in means if len(means) > 1 else ():
        others = means.sum(axis=0) - own
        along, length = (
            cv2.blur(values, (window_px + 1, window_px + 1))
            for values in (
                (own * others).sum(axis=-1),
                np.linalg.norm(own, axis=-1) * np.linalg.norm(others, axis=-1),
            )
        )
        agree &= (along > _LEAST_AGREEMENT * length)[..., None]
    return agree
