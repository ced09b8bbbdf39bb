"""Three ways to compare a picture with a reference, from far-reaching and rough to near and exact.

Every matrix here is (2, 3) and maps full-size reference pixels (x, y) to the moving picture's.
"""

import math
from functools import cached_property
from typing import NamedTuple, cast

import cv2
import numpy as np

from nirscene.pipeline.arrays import Bytes, Floats
from nirscene.pipeline.jit import kernel
from nirscene.pipeline.registration.blocks import correlate_blocks
from nirscene.pipeline.registration.edges import STRONG_EDGE, EdgeField, Edges, edge_field, pyramid
from nirscene.pipeline.registration.motion import find_peaks, fit_motion, search_motion
from nirscene.pipeline.registration.overlay import without_overlay

MAX_SHIFT = 0.25  # of the frame: further apart, two pictures are different views
_FULL, _HALF, _QUARTER = range(3)
_NEAR_REACH_PX = 3  # at half size
_FINE_REACH_PX = 2
_PEAK_RADIUS_PX = 2  # at quarter size
_SETTLED_PX = 0.8  # a smaller step was measured well within the reach, and needs no repeat
_MAX_REFINEMENTS = 4
HOPELESS_SUPPORT = 1.5
# Up to this turn (radians) or stretch, a block's corner is off by a third of a pixel at most, so
# each block is merely shifted and the picture need not be warped.
_MAX_UNWARPED = 0.03
_IDENTITY: Floats = np.eye(2, 3)
_NO_MOTION: Floats = np.zeros(4)


class Guess(NamedTuple):
    """A rough map, from comparing the pictures as wholes."""

    matrix: Floats
    likeness: float  # how far its correlation stands out from other shifts, in standard deviations
    runner_up: float  # the same for the next best shift


class Fit(NamedTuple):
    """A map refined block by block, and how well the blocks bear it out."""

    matrix: Floats
    blocks: int  # that have detail in both pictures
    inliers: int  # blocks that agree with the matrix
    support: float  # their squared correlations, summed; doubled if half of the blocks were used
    error_px: float  # standard error at the corners
    settled: bool  # the last refinement hardly moved it


class Matcher:
    """The edges of a reference, and a grey picture of about its size to lay over them."""

    def __init__(self, reference: Edges, moving: Bytes) -> None:
        self.size = reference.size
        self.centre = (self.size[0] - 1) / 2, (self.size[1] - 1) / 2
        self._moving = pyramid(moving)
        self._unwarped = edge_field(moving)
        self._reference = without_overlay(reference, self._unwarped)

    def search_shifts(self, around: Floats) -> Guess:
        """Keep the turn and scale of `around`, and try every shift at once, at quarter size."""
        correlation, spread = self._correlate_frames(around)
        height, width = correlation.shape
        _, peak, _, (x, y) = cv2.minMaxLoc(correlation)
        _flatten_peak(correlation, x, y)
        likeness, runner_up = peak / spread, cv2.minMaxLoc(correlation)[1] / spread
        # The transform wraps round, so the far half holds the negative shifts.
        dx, dy = (x + width // 2) % width - width // 2, (y + height // 2) % height - height // 2
        return Guess(self._moved(around, (dx, dy, 0, 0), _QUARTER), likeness, runner_up)

    def search_near(self, around: Floats, *, quickly: bool = False) -> Floats:
        """The best similarity within a few pixels of `around`, at half size.

        `quickly` looks at every other block.
        """
        radius_px, step = math.hypot(*self.size) / 4, 2 if quickly else 1
        centres, shifts, surfaces = correlate_blocks(
            self._reference.half,
            self._moving_field(around, _HALF),
            _NO_MOTION,
            _NEAR_REACH_PX,
            step,
        )
        motion = search_motion(centres, surfaces, radius_px)
        peaks = find_peaks(centres, shifts, surfaces, motion)
        return self._moved(around, fit_motion(peaks, motion, radius_px, 2).motion.tolist(), _HALF)

    def refine(self, matrix: Floats, *, quickly: bool = False) -> Fit:
        """At full size, measure the motion that `matrix` leaves, and repeat until little is.

        `quickly` looks at every other block, and shifts each one in place of warping the picture.
        """
        radius_px, step = math.hypot(*self.size) / 2, 2 if quickly else 1
        for _ in range(_MAX_REFINEMENTS):
            warp, moving, start = _IDENTITY, self._unwarped, self.as_motion(matrix)
            if not quickly or math.hypot(start[2], start[3]) > _MAX_UNWARPED:
                warp, moving, start = matrix, self._moving_field(matrix, _FULL), _NO_MOTION
            blocks = correlate_blocks(self._reference.full, moving, start, _FINE_REACH_PX, step)
            found = fit_motion(find_peaks(*blocks, start), start, radius_px, 3 if quickly else 4)
            matrix = self._moved(warp, found.motion.tolist(), _FULL)
            settled = self._reach_px(found.motion - start) <= _SETTLED_PX
            if settled or found.support * step < HOPELESS_SUPPORT:
                break
        return Fit(
            matrix, len(blocks[0]), found.inliers, found.support * step, found.error_px, settled
        )

    def likeness_at(self, matrix: Floats) -> float:
        """How far the match under `matrix` itself stands out, as in `Guess`."""
        correlation, spread = self._correlate_frames(matrix)
        return float(correlation[0, 0]) / spread

    def detail_at(self, matrix: Floats) -> float:
        """The picture's mean edge strength, from 0 to 1, where the reference has its edges."""
        wanted, shown = (
            np.hypot(field[..., 0], field[..., 1])
            for field in (self._reference.half, self._moving_field(matrix, _HALF))
        )
        return float((wanted * shown).sum() / (STRONG_EDGE * max(wanted.sum(), 1)))

    def apart_px(self, first: Floats, second: Floats) -> float:
        """About how far apart two similarities put a corner of the frame."""
        return self._reach_px(self.as_motion(first) - self.as_motion(second))

    @cached_property
    def _reference_spectrum(self) -> Floats:
        field = self._reference.quarter.astype(np.float32)
        # An area whose edges all run one way matches at any shift, so its mean is taken out.
        field -= cv2.blur(field, (7, 7))
        width, height = (
            cv2.getOptimalDFTSize(math.ceil(side * (1 + MAX_SHIFT / 2)))
            for side in field.shape[1::-1]
        )
        return _spectrum(field, width, height)

    def as_motion(self, matrix: Floats) -> Floats:
        """(tx, ty, s, r), as in `motion.py`, at full size."""
        (a, b, tx), (c, d, ty) = matrix.tolist()
        x, y = self.centre
        return np.array([a * x + b * y + tx - x, c * x + d * y + ty - y, a - 1, c])

    def _correlate_frames(self, matrix: Floats) -> tuple[Floats, float]:
        """The correlation at every shift from `matrix`, and its standard deviation."""
        reference = self._reference_spectrum
        moving = _spectrum(self._moving_field(matrix, _QUARTER), *reference.shape[1::-1])
        product = cv2.mulSpectrums(moving, reference, 0, conjB=True)
        correlation = cast(Floats, cv2.extractChannel(cv2.idft(product), 0))
        return correlation, max(cv2.norm(correlation) / math.sqrt(correlation.size), 1e-9)

    def _reach_px(self, motion: Floats) -> float:
        """The most that a motion moves a corner of the frame."""
        tx, ty, stretch, turn = motion.tolist()
        return math.hypot(tx, ty) + math.hypot(*self.centre) * math.hypot(stretch, turn)

    def _moving_field(self, matrix: Floats, level: int) -> EdgeField:
        """The edges of the moving picture, laid over the reference by `matrix`."""
        (a, b, tx), (c, d, ty) = matrix.tolist()
        moving, shape = self._moving[level], self._reference[level].shape[:2]
        if (a, b, tx, c, d, ty) != (1, 0, 0, 0, 1, 0) or moving.shape != shape:
            reduction = 1 << level
            first = (reduction - 1) / 2  # where the first reduced pixel's centre is at full size
            tx, ty = (tx + first * (a + b - 1)) / reduction, (ty + first * (c + d - 1)) / reduction
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            at_level = np.array([[a, b, tx], [c, d, ty]])
            moving = cast(Bytes, cv2.warpAffine(moving, at_level, shape[::-1], flags=flags))
        return edge_field(moving)

    def _moved(self, matrix: Floats, motion: list[float] | tuple[float, ...], level: int) -> Floats:
        """`matrix`, corrected by a motion that was measured on the copies at `level`."""
        reduction = 1 << level
        height, width = self._reference[level].shape[:2]
        x, y = (width * reduction - 1) / 2, (height * reduction - 1) / 2
        tx, ty, s, r = motion
        tx, ty = reduction * tx - s * x + r * y, reduction * ty - r * x - s * y
        moved: Floats = matrix @ np.array([[1 + s, -r, tx], [r, 1 + s, ty], [0, 0, 1]])
        return moved


def _spectrum(field: EdgeField | Floats, width: int, height: int) -> Floats:
    """The Fourier transform of an edge field read as complex numbers, padded with zeros."""
    padded = np.zeros((height, width, 2), np.float32)
    padded[: field.shape[0], : field.shape[1]] = field
    return cast(Floats, cv2.dft(padded))


@kernel
def _flatten_peak(correlation: Floats, x: int, y: int) -> None:
    """Zero the peak at (x, y), which may wrap round the edges."""
    height, width = correlation.shape
    for row in range(y - _PEAK_RADIUS_PX, y + _PEAK_RADIUS_PX + 1):
        for column in range(x - _PEAK_RADIUS_PX, x + _PEAK_RADIUS_PX + 1):
            correlation[row % height, column % width] = 0
