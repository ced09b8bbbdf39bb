"""Notice, from glances at one band, that something a model looks at has changed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self, cast

import cv2
import numpy as np

from nirscene.device import gamma
from nirscene.device.captured import Glance
from nirscene.pipeline.arrays import Bytes, Floats, Mask
from nirscene.pipeline.settings import Region
from nirscene.pipeline.view import transform_points

# Changes are natural logarithms of light, so 0.2 is about a fifth more or less.
CELL_CHANGE = 0.2
LIGHT_CHANGE = 0.7  # of most of a region: a lamp was switched
RESTLESS_FACTOR = 4  # a cell that keeps moving must change by this many of its usual steps
DRIFT_RATE = 0.02  # at each glance
RESTLESS_RATE = 0.05
CALMING_RATE = 0.01  # slower, so that leaves are remembered from one gust to the next
RECENT_FADE = 0.6  # a cell that has stopped loses its excuse within about four glances
MAX_CELLS = (40, 30)  # across and down a region
MIN_CELL_PX = 4  # a smaller cell would not average the noise away
_NOISE_LEVEL = 0.012  # linear, of full scale: about what a Pi camera shows in the dark
_CLIPPED_CODE = 250


class Watcher:
    """Compares each glance with the last pair, inside each region and nowhere else."""

    def __init__(self) -> None:
        self._areas: dict[str, _Area] = {}
        self._shape: tuple[int, ...] = ()

    def reset(self, reference: Glance, regions: Mapping[str, Region]) -> None:
        """Take `reference` as the view that has been recognised. What moves there stays learnt."""
        whole = _Cells.of(reference, Region())
        self._areas = {
            name: _Area(region, _Cells.of(reference, region), whole, self._areas.get(name))
            for name, region in regions.items()
        }
        self._shape = reference.picture.shape

    def wants_pair(self, glance: Glance, changed_share: float, *, once_still: bool) -> bool:
        """Whether that share of some region has changed; with `once_still`, and come to rest."""
        if glance.picture.shape != self._shape:
            return True
        whole, wanted = _Cells.of(glance, Region()), False
        for area in self._areas.values():
            cells = whole if area.region == Region() else _Cells.of(glance, area.region)
            changed, moving = area.compare(cells, whole)
            wanted |= changed >= changed_share and not (once_still and moving >= changed_share)
        return wanted


@dataclass(frozen=True)
class _Cells:
    """A region of a glance, averaged over a grid."""

    light: Floats  # (rows, columns, 3) logarithms, with the exposure divided out
    clipped: Mask  # (rows, columns)
    exposure: float

    @classmethod
    def of(cls, glance: Glance, region: Region) -> Self:
        pixels = _crop(glance, region)
        grid = np.clip(np.array(pixels.shape[1::-1]) // MIN_CELL_PX, 1, MAX_CELLS).tolist()
        levels = gamma.decode(cast(Bytes, cv2.resize(pixels, grid, interpolation=cv2.INTER_AREA)))
        floor = max(0.1 * float(levels.mean()), _NOISE_LEVEL)  # shadows are mostly noise
        unclipped = cv2.inRange(pixels, np.zeros(3), np.full(3, float(_CLIPPED_CODE)))
        clipped = cv2.resize(unclipped, grid, interpolation=cv2.INTER_AREA) < 255
        return cls(np.log((levels + floor) / glance.exposure), clipped, glance.exposure)


class _Area:
    """One region. It follows drifting light, and learns which cells never keep still."""

    def __init__(self, region: Region, cells: _Cells, whole: _Cells, old: "_Area | None") -> None:
        self.region = region
        self._reference, self._whole_reference = cells.light.copy(), whole.light.copy()
        self._previous, self._whole_previous = cells, whole
        self._changed = np.zeros(cells.clipped.shape, bool)
        self._restless: Floats = np.zeros(cells.clipped.shape, np.float32)
        self._recent: Floats = self._restless.copy()  # each cell's largest step, fading
        if old:  # a steadied region's grid can gain or lose a cell from pair to pair
            self._restless = cast(Floats, cv2.resize(old._restless, cells.clipped.shape[::-1]))
            self._recent = cast(Floats, cv2.resize(old._recent, cells.clipped.shape[::-1]))

    def compare(self, cells: _Cells, whole: _Cells) -> tuple[float, float]:
        """The shares of the cells that differ from the last pair, and from the last glance."""
        step = _change(cells.light - self._previous.light, whole.light - self._whole_previous.light)
        if cells.exposure != self._previous.exposure:
            # A clipped cell seems to change along with the exposure.
            blind = (cells.clipped | self._previous.clipped) & ~self._changed
            self._reference[blind] = cells.light[blind]
        difference = cells.light - self._reference
        whole_difference = whole.light - self._whole_reference
        change = _change(difference, whole_difference)
        self._recent = np.maximum(step, RECENT_FADE * self._recent)
        threshold = CELL_CHANGE + RESTLESS_FACTOR * np.minimum(self._restless, 2 * self._recent)
        self._changed = change > threshold
        rate = np.where(step > self._restless, RESTLESS_RATE, CALMING_RATE)
        self._restless += rate * (step - self._restless)
        self._previous, self._whole_previous = cells, whole
        if np.abs(_typical(difference)).max() >= LIGHT_CHANGE:
            return 1.0, float(np.median(step) > CELL_CHANGE)
        # A cell that differs follows only the light, or a change that was excused would fade away.
        same = change[..., None] < CELL_CHANGE
        self._reference += DRIFT_RATE * np.where(same, difference, _typical(whole_difference))
        self._whole_reference += DRIFT_RATE * whole_difference
        # A changed cell is at rest once its step is small beside its change.
        at_rest = np.where(self._changed, np.clip(change / 2, CELL_CHANGE, threshold), threshold)
        return float(self._changed.mean()), float((step > at_rest).mean())


def _change(difference: Floats, whole_difference: Floats) -> Floats:
    """Each cell's largest change in any colour, unless the whole view has changed alike.

    A cell must also have changed itself, or a lorry filling the rest of the view would count.
    """
    against_the_rest = np.abs(difference - _typical(whole_difference))
    return np.asarray(np.minimum(np.abs(difference), against_the_rest).max(axis=2))


def _typical(difference: Floats) -> Floats:
    return np.asarray(np.median(difference.reshape(-1, 3), axis=0))


def _crop(glance: Glance, region: Region) -> Bytes:
    size = np.array(glance.picture.shape[1::-1])
    box = np.array([[region.left, region.top], [region.right, region.bottom]]) * size
    if glance.matrix is not None and region != Region():
        box = transform_points(glance.matrix, box)
    low = np.clip(box[0].round(), 0, size - 1).astype(int)
    high = np.clip(box[1].round(), low + 1, size).astype(int)
    return glance.picture[low[1] : high[1], low[0] : high[0]]
