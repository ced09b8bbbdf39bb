"""Histograms of gradient direction: a keypoint's angles, and its 4×4×8 SIFT descriptor.

Lowe (2004, sections 5 and 6) visits every pixel under a keypoint, up to 2,300 of them. The level is
already blurred by σ, so a turned grid of 16×16 samples σ apart holds the same information, and
every keypoint's weights become the same small tables.
"""

from collections.abc import Iterator

import numpy as np

from nirscene.pipeline.arrays import ANGLE, WIDTH, Floats, Indices
from nirscene.pipeline.jit import kernel
from nirscene.pipeline.keypoints.scale_space import BASE_SIGMA_PX, STEPS, ScaleSpace

_CELLS, _DIRECTIONS = 4, 8  # a descriptor's cells along each side, and each cell's bins
DIMENSIONS = _CELLS * _CELLS * _DIRECTIONS
WIDTH_SIGMAS = 12  # four cells of 3σ
# While summing, a margin of one cell and a ninth bin that is the first again spare every test.
_PADDED_CELLS, _PADDED_BINS = _CELLS + 2, _DIRECTIONS + 1
_SIDE = 16  # samples
_SAMPLES = _SIDE * _SIDE
_GRADIENTS = _SAMPLES - _SIDE - 1  # each lies between four samples; the last column is unused
_ANGLE_BINS = 36  # Lowe, section 5
_ANGLE_SPACING = 0.6  # σ between samples
_ANGLE_WINDOW = 1.5  # σ (Lowe, section 5)
_SECOND_PEAK = 0.8  # of the highest (Lowe, section 5)
_MAX_ANGLES = 2
_CLIP = np.float32(0.2)  # of the length (Lowe, section 6.1)
_ROOT_FLOOR = np.float32(1 / 255)  # weaker gradients are noise, which a root would magnify

_DOWN, _ACROSS = (np.indices((_SIDE, _SIDE)).reshape(2, -1) - (_SIDE - 1) / 2).astype(np.float32)
_RADII_SQUARED = (_ACROSS + 0.5) ** 2 + (_DOWN + 0.5) ** 2
_ANGLE_WEIGHTS = np.exp(-_RADII_SQUARED * (_ANGLE_SPACING / _ANGLE_WINDOW) ** 2 / 2)
# Gradient i of a row or column is shared between cells i // 3 − 1 and i // 3, under one Gaussian.
_WINDOW = np.exp(-((np.arange(_SIDE - 1) - 7.0) ** 2) / (2 * (WIDTH_SIGMAS / 2) ** 2))
_TO_NEXT = (_WINDOW * (np.arange(_SIDE - 1) % 3 + 0.5) / 3).astype(np.float32)
_TO_PREVIOUS = (_WINDOW - _TO_NEXT).astype(np.float32)


def orient(space: ScaleSpace, points: Floats) -> Floats:
    """Give each point (x, y, σ) a frame (x, y, width, angle) for each of its dominant directions.

    The frames keep the points' order.
    """
    frames = np.zeros((len(points), 4), np.float32)
    frames[:, :3] = points * (1, 1, WIDTH_SIGMAS)
    angles = np.full((len(points), _MAX_ANGLES), np.nan, np.float32)
    for arguments in _by_octave(space, frames):
        _write_angles(*arguments, angles)
    rows, peaks = np.nonzero(~np.isnan(angles))
    oriented = frames[rows]
    oriented[:, ANGLE] = angles[rows, peaks]
    return oriented


def gradient_histograms(space: ScaleSpace, frames: Floats, root: bool) -> Floats:
    """Each frame's SIFT histogram, (N, 128) and not normalised.

    The order is cell row, cell column, then direction from x towards y.
    `root` counts each gradient by the square root of its magnitude.
    """
    histograms = np.empty((len(frames), DIMENSIONS), np.float32)
    for arguments in _by_octave(space, frames):
        _write_histograms(*arguments, root, histograms)
    return histograms


@kernel
def normalise(histograms: Floats, root: bool) -> None:
    """In place: unit length, clip, unit length. `root` ends with √(h / Σh), as RootSIFT does."""
    tiny = np.float32(1e-4)  # rounding in a flat band must not become a full-strength descriptor
    for row in histograms:
        squares = total = np.float32(0)
        for i in range(len(row)):
            squares += row[i] * row[i]
        limit = _CLIP * np.sqrt(squares)
        for i in range(len(row)):
            clipped = min(row[i], limit)
            row[i] = np.sqrt(clipped) if root else clipped
            total += row[i] * row[i]
        scale = np.float32(squares > tiny * tiny) / max(np.sqrt(total), tiny * tiny)
        for i in range(len(row)):
            row[i] *= scale


def _by_octave(
    space: ScaleSpace, frames: Floats
) -> Iterator[tuple[Floats, np.float32, Floats, Indices, Indices]]:
    """For each octave: its planes, its scale, every frame's level, and which frames lie in it."""
    sigmas = frames[:, WIDTH] / (WIDTH_SIGMAS * BASE_SIGMA_PX)
    steps = np.rint(STEPS * np.log2(sigmas)).astype(np.int64)
    octaves, levels = np.divmod(steps.clip(1, STEPS * len(space)) - 1, STEPS)
    for number, octave in enumerate(space):
        yield octave, np.float32(0.5**number), frames, levels + 1, np.flatnonzero(octaves == number)


@kernel
def _scratch() -> tuple[Floats, Floats, Floats, Indices]:
    """What `_gradients` writes: magnitudes and directions, then two arrays for its own use."""
    floats = np.empty((3, _SAMPLES), np.float32)
    return floats[0], floats[1], floats[2], np.empty(_SAMPLES, np.uint32)


@kernel
def _gradients(
    plane: Floats, x: float, y: float, ux: float, uy: np.float32,
    scratch: tuple[Floats, Floats, Floats, Indices],
) -> None:  # fmt: skip
    """The gradients on a grid around (x, y) with step (ux, uy). Directions are in turns, 0..1."""
    height, width = plane.shape
    pixels, one = plane.ravel(), np.float32(1)
    right, down = np.uint32(width > 1), np.uint32(width * (height > 1))
    last_x, last_y = np.float32(width - 1.01), np.float32(height - 1.01)
    magnitudes, turns, samples, starts = scratch
    # Until the last loop, `magnitudes` and `turns` hold each sample's fractions of a pixel.
    for i in range(_SAMPLES):
        u = max(np.float32(0), min(last_x, x + ux * _ACROSS[i] - uy * _DOWN[i]))
        v = max(np.float32(0), min(last_y, y + uy * _ACROSS[i] + ux * _DOWN[i]))
        left, top = np.int32(u), np.int32(v)
        starts[i] = top * np.int32(width) + left
        magnitudes[i], turns[i] = u - np.float32(left), v - np.float32(top)
    for i in range(_SAMPLES):
        start, across = starts[i], magnitudes[i]
        upper = pixels[start] + across * (pixels[start + right] - pixels[start])
        lower = pixels[start + down] + across * (
            pixels[start + down + right] - pixels[start + down]
        )
        samples[i] = upper + turns[i] * (lower - upper)
    for i in range(_GRADIENTS):
        falling, rising = samples[i + _SIDE + 1] - samples[i], samples[i + 1] - samples[i + _SIDE]
        gx, gy = falling + rising, falling - rising
        magnitudes[i] = np.sqrt(gx * gx + gy * gy)
        # arctan to a quarter of a degree, in turns.
        ratio = min(abs(gx), abs(gy)) / (max(abs(gx), abs(gy)) + np.float32(1e-20))
        turn = ratio * (np.float32(0.125) + np.float32(0.0434) * (one - ratio))
        turn = np.float32(0.25) - turn if abs(gy) > abs(gx) else turn
        turn = np.float32(0.5) - turn if gx < 0 else turn
        turn = one - turn if gy < 0 else turn
        turns[i] = turn if 0 <= turn < 1 else np.float32(0)  # it becomes an index, even if NaN


@kernel
def _write_angles(
    octave: Floats, scale: np.float32, frames: Floats, levels: Indices, rows: Indices,
    angles: Floats,
) -> None:  # fmt: skip
    """For the frames at `rows`, write the highest one or two peaks of gradient direction."""
    scratch = _scratch()
    magnitudes, turns = scratch[:2]
    # `raw` has two more bins at each end, so that smoothing can wrap round the circle.
    raw, smooth = np.empty(_ANGLE_BINS + 4, np.float32), np.empty(_ANGLE_BINS, np.float32)
    for row in rows:
        x, y, width, _ = frames[row]
        step = width * scale * np.float32(_ANGLE_SPACING / WIDTH_SIGMAS)
        _gradients(octave[levels[row]], x * scale, y * scale, step, np.float32(0), scratch)
        raw[:] = 0
        for i in range(_GRADIENTS):
            place, weight = turns[i] * np.float32(_ANGLE_BINS), magnitudes[i] * _ANGLE_WEIGHTS[i]
            low = np.uint32(place)
            share = weight * (place - np.float32(low))
            raw[low + np.uint32(2)] += weight - share
            raw[low + np.uint32(3)] += share
        raw[2] += raw[-2]
        raw[0], raw[1], raw[-2], raw[-1] = raw[-4], raw[-3], raw[2], raw[3]
        for k in range(_ANGLE_BINS):
            smooth[k] = raw[k] + raw[k + 4] + 4 * (raw[k + 1] + raw[k + 3]) + 6 * raw[k + 2]
        best = second = _SECOND_PEAK * smooth.max()
        for k in range(_ANGLE_BINS):
            before, peak, after = smooth[k - 1], smooth[k], smooth[k + 1 - _ANGLE_BINS]
            if peak > second and peak > before and peak >= after:
                place = k + (before - after) / (2 * (before - 2 * peak + after))
                angle = place * 2 * np.pi / _ANGLE_BINS
                if peak > best:
                    best, second, angles[row, 0], angles[row, 1] = peak, best, angle, angles[row, 0]
                else:
                    second, angles[row, 1] = peak, angle


@kernel
def _write_histograms(
    octave: Floats, scale: np.float32, frames: Floats, levels: Indices, rows: Indices,
    root: bool, histograms: Floats,
) -> None:  # fmt: skip
    """For the frames at `rows`, share each gradient among its nearest bins and cells.

    The sharing is separable: first along each line of samples, then from the lines to the cells.
    """
    scratch = _scratch()
    magnitudes, turns = scratch[:2]
    lines = np.empty((_SIDE - 1, _PADDED_CELLS * _PADDED_BINS), np.float32)
    cells = np.empty((_PADDED_CELLS, _PADDED_CELLS * _PADDED_BINS), np.float32)
    next_bin, next_cell = np.uint32(1), np.uint32(_PADDED_BINS)
    for row in rows:
        x, y, width, angle = frames[row]
        x, y, step = x * scale, y * scale, width * scale / np.float32(WIDTH_SIGMAS)
        _gradients(octave[levels[row]], x, y, step * np.cos(angle), step * np.sin(angle), scratch)
        if root:
            for i in range(_GRADIENTS):
                magnitudes[i] /= np.sqrt(magnitudes[i] + _ROOT_FLOOR)
        lines[:] = 0
        cells[:] = 0
        for across in range(_SIDE - 1):
            for down in range(_SIDE - 1):
                magnitude, place = magnitudes[_SIDE * down + across], turns[_SIDE * down + across]
                place *= np.float32(_DIRECTIONS)
                low = np.uint32(place)
                share = magnitude * (place - np.float32(low))  # what the next bin gets
                first = np.uint32(across // 3 * _PADDED_BINS) + low
                lines[down, first] += _TO_PREVIOUS[across] * (magnitude - share)
                lines[down, first + next_bin] += _TO_PREVIOUS[across] * share
                lines[down, first + next_cell] += _TO_NEXT[across] * (magnitude - share)
                lines[down, first + next_cell + next_bin] += _TO_NEXT[across] * share
        for down in range(_SIDE - 1):
            for cell, weight in ((down // 3, _TO_PREVIOUS[down]), (down // 3 + 1, _TO_NEXT[down])):
                for k in range(lines.shape[1]):
                    cells[cell, k] += weight * lines[down, k]
        for cell in range(_CELLS * _CELLS):
            top, left = cell // _CELLS + 1, _PADDED_BINS * (cell % _CELLS + 1)
            for k in range(_DIRECTIONS):
                histograms[row, _DIRECTIONS * cell + k] = cells[top, left + k]
            histograms[row, _DIRECTIONS * cell] += cells[top, left + _DIRECTIONS]
