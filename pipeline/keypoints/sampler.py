"""Keypoints found in one band and described in all (MSIFT paper, descriptor)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from nirscene.pipeline.arrays import XY, Floats, Indices
from nirscene.pipeline.colour import LUMINANCE, ColourMatrix, mix_bands
from nirscene.pipeline.jit import kernel
from nirscene.pipeline.keypoints import scale_space
from nirscene.pipeline.keypoints.extrema import find_extrema
from nirscene.pipeline.keypoints.histograms import (
    gradient_histograms,
    normalise,
    orient,
)
from nirscene.pipeline.keypoints.reduction import Reduction
from nirscene.pipeline.keypoints.scale_space import ScaleSpace, build_scale_space
from nirscene.pipeline.settings import KeypointSettings, Settings
from nirscene.pipeline.stages import Features
from nirscene.pipeline.view import Size, View
from nirscene.pipeline.weights import Weights

_SPREAD_CELL_PX = 64
_KEYPOINT_BANDS = {"luminance": [*LUMINANCE, 0], "nir": [0, 0, 0, 1, 0]}
_POOLS: dict[str, Callable[..., Floats]] = {"mean": np.mean, "median": np.median, "max": np.max}


def view_size(width: int, height: int, settings: KeypointSettings) -> Size:
    """About `side_px`² pixels in the frame's own shape."""
    scale = settings.side_px / math.sqrt(width * height)
    return max(8, round(width * scale)), max(8, round(height * scale))


def find_keypoints(band: Floats, settings: KeypointSettings) -> tuple[ScaleSpace, Floats]:
    """The band's scale space, and (N, 4) frames of its strongest keypoints, strongest first."""
    space = build_scale_space(band, scale_space.count_octaves(band), scale_space.LEVELS_TO_DETECT)
    extrema = find_extrema(space, settings.min_contrast)
    points, strength = extrema[:, :3], extrema[:, 3]
    if settings.spread:  # or one sunlit corner, or a tree in front, would take every place
        column, row = (points[:, :2] // _SPREAD_CELL_PX).astype(int).T
        cell = row * (band.shape[1] // _SPREAD_CELL_PX + 1) + column
        strength = strength / np.sqrt(np.bincount(cell, strength)[cell])
    strongest = np.argsort(-strength, kind="stable")[: settings.most]
    return space, orient(space, points[strongest])[: settings.most]


def grey_descriptors(space: ScaleSpace, frames: Floats, root: bool) -> Floats:
    """Plain SIFT descriptors of one band: (N, 128), each of unit length."""
    histograms = gradient_histograms(space, frames, root)
    normalise(histograms, root)
    return histograms


class KeypointSampler:
    """Finds SIFT keypoints: the sampler of `place` and of the papers' presets."""

    def __init__(self, settings: Settings, weights: Weights) -> None:
        self.settings = settings.keypoints
        # The scale space that finds the keypoints can then describe them too.
        grey_first = settings.colour.space in ("l", "li", "lrg")
        band = self.settings.band
        self._own_band = None if band == "first" or (band == "luminance" and grey_first) else band
        bands = len(ColourMatrix.read(weights).rows) if self.settings.pooling is None else 1
        self.reduction = Reduction.read(weights, bands)

    def sample(self, view: View, bands: Floats) -> "KeypointPatches":
        if self._own_band is None:
            space, frames = find_keypoints(bands[0], self.settings)
        else:
            band = mix_bands(view, np.array([_KEYPOINT_BANDS[self._own_band]]) / 255)[0]
            found_in, frames = find_keypoints(band, self.settings)
            space = build_scale_space(bands[0], len(found_in), scale_space.LEVELS_TO_DESCRIBE)
        return KeypointPatches(self, view, bands, space, frames)


@dataclass(frozen=True)
class KeypointPatches:
    """The first band is described for every keypoint, and the others for the attended ones."""

    sampler: KeypointSampler
    view: View
    bands: Floats
    first_space: ScaleSpace
    frames: Floats

    def __len__(self) -> int:
        return len(self.frames)

    @cached_property
    def cues(self) -> Floats:
        """What the attention tree reads: the part of each descriptor that the first band gives."""
        settings, reduction = self.sampler.settings, self.sampler.reduction
        histograms = gradient_histograms(self.first_space, self.frames, settings.root)
        if settings.pooling is not None:
            stack = [histograms, *self._other_histograms(self.frames)]
            histograms = _POOLS[settings.pooling](stack, axis=0)
        normalise(histograms, settings.root)
        if reduction is None:
            return histograms
        reduced = np.tile(reduction.offset, (len(self), 1))
        _add_projection(histograms, reduction.axes[0], reduced)
        return reduced

    def attend(self, entropy_bits: Floats) -> Indices:
        """The keypoints whose entropy is below Θ. If they are too many, the lowest are kept."""
        settings = self.sampler.settings
        best = np.argsort(entropy_bits, kind="stable")[: int(settings.attended_share * len(self))]
        return np.sort(best[entropy_bits[best] < (settings.attend_bits or np.inf)])

    def describe(self, chosen: Indices) -> Features:
        settings, reduction = self.sampler.settings, self.sampler.reduction
        frames, descriptors = self.frames[chosen], self.cues[chosen]
        others = [] if settings.pooling else self._other_histograms(frames)
        for band, histograms in enumerate(others, 1):
            normalise(histograms, settings.root)
            histograms *= np.float32(settings.chroma_weight)
            if reduction is not None:
                _add_projection(histograms, reduction.axes[band], descriptors)
        if reduction is None:
            descriptors = np.hstack([descriptors, *others])
        return Features(self.view, frames, descriptors, np.empty((len(frames), 0), np.float32))

    def _other_histograms(self, frames: Floats) -> list[Floats]:
        """The histograms of every band but the first.

        These may be described at a larger scale, by shrinking the band and not the frames.
        """
        settings = self.sampler.settings
        size = np.maximum(2, np.rint(np.divide(self.view.size, settings.chroma_scale))).astype(int)
        moved = frames.copy()
        moved[:, XY] = (frames[:, XY] + 0.5) * (size / self.view.size) - 0.5
        histograms = []
        for band in self.bands[1:]:
            small = cv2.resize(band, size.tolist())
            space = build_scale_space(small, len(self.first_space), scale_space.LEVELS_TO_DESCRIBE)
            histograms.append(gradient_histograms(space, moved, settings.root))
        return histograms


@kernel
def _add_projection(histograms: Floats, axes: Floats, reduced: Floats) -> None:
    """`reduced += histograms @ axes.T`, on this thread alone, which numpy cannot promise."""
    for row in range(len(histograms)):
        for axis in range(len(axes)):
            total = np.float32(0)
            for i in range(axes.shape[1]):
                total += histograms[row, i] * axes[axis, i]
            reduced[row, axis] += total
