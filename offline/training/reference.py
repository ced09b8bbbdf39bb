"""Learn the edges that stay put in a fixed camera's view, if the examples show one view.

The examples are fitted to one of them, and the reference keeps only the edges that every class
then shares. So the gate that opens and the car that leaves are not part of it.
"""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from nirscene.offline.images import read_for
from nirscene.offline.training.examples import Examples
from nirscene.pipeline.arrays import Bytes, Floats, Indices, Mask, unit_rows
from nirscene.pipeline.registration.align import working_size
from nirscene.pipeline.registration.blocks import BLOCK_PX
from nirscene.pipeline.registration.edges import STRONG_EDGE, Edges
from nirscene.pipeline.registration.search import Matcher
from nirscene.pipeline.settings import Region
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
_LARGEST_HIDDEN = 0.5  # of the frame: a larger region of interest is not left out of the fit

Poses = Mapping[int, Floats]  # by example: (2, 3) from reference pixels to its own


def learn_reference(examples: Examples) -> Reference | None:
    """None if the examples show several views, or one with too few fixed edges."""
    labels, roi = examples.labels, examples.settings.roi
    sample = _spread(labels, _SAMPLED)
    size = working_size(*read_for(examples.items[0].files, examples.settings).rgb.shape[1::-1])
    if min(size) < BLOCK_PX:
        return None
    frames = _Frames(examples, size)
    anchor = _choose_anchor(frames, _spread(labels, _PROBED)[:_PROBED], roi)
    if anchor is None:
        return None
    poses = _about_the_usual(frames.fit(anchor, sample))
    if _differ_by_class(poses, labels, size):
        # The fit may have followed the thing that changes, so suppose that the camera stood still.
        still = _from_poses(frames, dict.fromkeys(sample, np.eye(2, 3)), sample)
        if still is not None or _share_of_frame(roi) > _LARGEST_HIDDEN:
            return still
    return _from_poses(frames, poses, sample)


class _Frames:
    """The examples' whole frames at the reference's size, each read when it is first needed."""

    def __init__(self, examples: Examples, size: Size) -> None:
        self.examples, self.size = examples, size
        self._bands: dict[int, list[Bytes]] = {}

    def bands(self, index: int) -> list[Bytes]:
        """An example's lit bands as grey pictures. A blank example has none."""
        if index not in self._bands:
            item = self.examples.items[index]
            pair = read_for(item.files, self.examples.settings)
            self._bands[index] = list(lit_bands(pair, item.matrix, self.size))
        return self._bands[index]

    def fit(self, edges: Edges, indices: Sequence[int]) -> Poses:
        """The pose of each of those examples that can be fitted to `edges`."""
        poses = {}
        for index in indices:
            for grey in self.bands(index):
                if fit := fit_view(Matcher(edges, grey)).winner():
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


def _choose_anchor(frames: _Frames, probed: list[int], roi: Region | None) -> Edges | None:
    """The edges of the detailed example that most others fit, if enough do."""
    lit = [index for index in probed if frames.bands(index)]
    candidates = [_outside(Edges.of(frames.bands(index)[0]), roi) for index in lit]
    candidates.sort(key=lambda edges: -cv2.norm(edges.half))
    best, most = None, max(1, len(lit) // 3)  # each fits itself
    for edges in candidates[:_ANCHORS]:
        if (count := len(frames.fit(edges, lit))) > most:
            best, most = edges, count
        if most == len(lit):
            break
    return best


def _share_of_frame(roi: Region | None) -> float:
    return 1.0 if roi is None else (roi.right - roi.left) * (roi.bottom - roi.top)


def _outside(edges: Edges, roi: Region | None) -> Edges:
    """Blank the region, where the thing that changes is, unless too little would be left."""
    if roi is not None and _share_of_frame(roi) <= _LARGEST_HIDDEN:
        for field in edges:
            height, width = field.shape[:2]
            rows = slice(round(roi.top * height), round(roi.bottom * height))
            field[rows, round(roi.left * width) : round(roi.right * width)] = 0
    return edges


def _about_the_usual(poses: Poses) -> Poses:
    """The same poses, measured from the median one. The model's region is drawn in that frame."""
    matrices = list(poses.values())
    if not matrices:
        return poses
    odd = matrices[1 - len(matrices) % 2 :]  # or the median could lie between two aims
    from_usual = inverse(np.median(odd, axis=0))
    return {index: compose(matrix, from_usual) for index, matrix in poses.items()}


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
    labels = frames.examples.labels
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
    labels, size = frames.examples.labels, frames.size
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
    return Edges(*shared)


def _where_classes_agree(means: Floats, window_px: int) -> Mask:
    """(h, w, 1): where the classes' mean edges agree over a window. Single pixels may by chance."""
    agree = np.ones((*means.shape[1:3], 1), bool)
    for own in means if len(means) > 1 else ():
        others = means.sum(axis=0) - own
        along, length = (
            cv2.blur(product, (window_px + 1, window_px + 1))
            for product in (
                (own * others).sum(axis=-1),
                np.linalg.norm(own, axis=-1) * np.linalg.norm(others, axis=-1),
            )
        )
        agree &= (along > _LEAST_AGREEMENT * length)[..., None]
    return agree
