"""The pyramid of cells, and the choice of one patch in each 2×2 block."""

import math
from dataclasses import dataclass

import numpy as np

from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.dense import cells, layout, patches
from nirscene.pipeline.jit import kernel
from nirscene.pipeline.settings import DenseSettings
from nirscene.pipeline.stages import Features
from nirscene.pipeline.view import Size, View

_MAX_ELONGATION = 3.0  # a longer strip is squeezed, so that the upper levels keep some patches


def view_size(width: int, height: int, settings: DenseSettings) -> Size:
    """About `side_px`² pixels in the frame's own shape, in whole cells on three levels."""
    stretch = math.sqrt(min(max(width / height, 1 / _MAX_ELONGATION), _MAX_ELONGATION))
    return 16 * round(settings.side_px * stretch / 16), 16 * round(settings.side_px / stretch / 16)


@dataclass(frozen=True)
class _Level:
    grey: Floats  # (8, rows, columns) orientation cells of the first band
    chroma: Floats  # (B − 1, 8, rows/2, columns/2) of the others
    means: Floats  # (B, 2, rows/2, columns/2)
    first: int  # index of its first candidate
    stop: int


class DenseSampler:
    """Sums the cells of every level of the pyramid. Patches are assembled from them later."""

    def __init__(self, settings: DenseSettings) -> None:
        self._settings = settings

    def sample(self, view: View, bands: Floats) -> "DensePatches":
        levels, first = [], 0
        for _ in range(self._settings.levels):
            grey, chroma, means, bands = cells.measure_level(bands)
            stop = first + 4 * math.prod(patches.block_grid(grey))
            levels.append(_Level(grey, chroma, means, first, stop))
            first = stop
        return DensePatches(view, levels, self._settings)


class DensePatches:
    """The candidates of one view, numbered level by level as `patches` describes."""

    def __init__(self, view: View, levels: list[_Level], settings: DenseSettings) -> None:
        self._view, self._levels, self._settings = view, levels, settings

    def __len__(self) -> int:
        return self._levels[-1].stop

    @property
    def frames(self) -> Floats:
        return self.describe(np.arange(len(self))).frames

    @property
    def cues(self) -> Floats:
        cues = np.empty((len(self), patches.CUES), np.float32)
        for level in self._levels:
            patches.write_cues(level.grey, cues[level.first : level.stop])
        return cues

    def attend(self, entropy_bits: Floats) -> Indices:
        """The patch of lowest entropy in each block of four neighbours.

        The other modes exist to measure the tree against.
        """
        count = len(entropy_bits)
        match self._settings.attention:
            case "tree":
                return _lowest_of_each_four(entropy_bits)
            case "grid":
                return np.arange(0, count, 4)
            case "random":
                return np.sort(np.random.default_rng(0).choice(count, count // 4, replace=False))
            case "all":
                return np.arange(count)

    def describe(self, chosen: Indices) -> Features:
        """`chosen` must be sorted."""
        bands = len(self._levels[0].means)
        width = patches.GREY_DIMENSIONS + (bands - 1) * patches.CHROMA_DIMENSIONS
        frames = np.empty((len(chosen), 4), np.float32)
        descriptors = np.empty((len(chosen), width), np.float32)
        levels = np.empty((len(chosen), bands * patches.LEVELS_PER_BAND), np.float32)
        start = 0
        for octave, level in enumerate(self._levels):
            rows = slice(start, start := int(chosen.searchsorted(level.stop)))
            patches.write_descriptors(
                level.grey, level.chroma, level.means, chosen[rows] - level.first,
                cells.CELL_PX << octave, frames[rows], descriptors[rows], levels[rows],
            )  # fmt: skip
        return Features(self._view, frames, descriptors, levels, self._format1_layouts)

    def _format1_layouts(self) -> dict[str, Floats]:
        gist = np.concatenate([layout.coarse_layout(level.grey) for level in self._levels])
        fine = layout.fine_layout(self._levels[1].grey, self._levels[0].means)
        return {"gist": gist, "layout": fine}


@kernel
def _lowest_of_each_four(entropy_bits: Floats) -> Indices:
    chosen = np.empty(len(entropy_bits) // 4, np.int64)
    for block in range(len(chosen)):
        best = 4 * block
        for candidate in range(4 * block + 1, 4 * block + 4):
            best = candidate if entropy_bits[candidate] < entropy_bits[best] else best
        chosen[block] = best
    return chosen
