"""What the frames from the filter's two positions reveal about the filter and the light.

Brightness alone is weak evidence: clouds pass, and a flickering lamp lays bands across a frame.
Colour is not affected by either. All colours here are raw, before white balance, where NIR is
never green or blue: the red sites see the most of it, and all three about the same beyond 850 nm.

The limits were chosen on the simulated rig, which `benchmarks/sensors.py` shows in many lights.
"""

from functools import cached_property

import cv2
import numpy as np

from nirscene.device.frames import CLIPPED_LEVEL, DARK_LEVEL, Frame
from nirscene.device.settings import FilterKind
from nirscene.pipeline.arrays import Floats

BLOCKS = (12, 9)  # across, down: large, so that a shift or waving leaves change them little
MIN_BLOCKS = 12  # that both frames measured well; fewer show nothing
OUTSHINES = 8  # one position gets this many times the other's light: the other has none of its own
# Changes are natural logarithms of a ratio, so 0.1 is about a tenth.
SAME_COLOUR = 0.07  # the two positions' glass may differ by a few percent
SAME_PATTERN = 0.1
MIN_NIR = 0.08  # what NIR must add to the blue sites of an IR-cut module
# Blue for each unit of red in NIR is about 0.45 or more, and in an LED's deep red 0.2 or less.
MIN_NIR_BLUE = 0.3
DEEP_RED_BLUE = 0.24  # the most blue for each unit of red that is put down to deep red
# The limits of NIR's colour, as the most that (R, G, B) weighted by each row may come to.
NIR_LIMITS = np.array([(-1.1, 1, 0), (0, -1.15, 1), (-0.54, 1, -0.54)])
CLEARLY = 0.04  # of a block's brightness, beyond those limits
PLAINLY_VISIBLE = 0.15  # the same for a whole frame: more than a porch light adds to an IR lamp
MIN_SHARE = 0.2  # of the blocks, for a finding about the kind of filter
DIRECTION_SHARE = 0.4  # of the blocks, for its direction: more than a passer-by changes


class FrameComparison:
    """Two frames of one view: `first` should hold visible light alone, and `second` NIR."""

    def __init__(self, first: Frame, second: Frame) -> None:
        self._frames = first, second
        brighter = np.maximum(first.samples, second.samples)
        unclipped = cv2.inRange(brighter, (-1,) * 3, (CLIPPED_LEVEL,) * 3) > 0
        one, two = (
            cv2.resize(frame.samples * unclipped[..., None], BLOCKS, interpolation=cv2.INTER_AREA)
            for frame in self._frames
        )
        self._lit = (one.mean(axis=2) > DARK_LEVEL) & (two.mean(axis=2) > DARK_LEVEL)
        self._rows = np.nonzero(self._lit)[0]
        # (blocks, 3): light a second, in the blocks that both frames measured well.
        self._first = np.maximum(one[self._lit], DARK_LEVEL / 8) / first.exposure_s
        self._second = np.maximum(two[self._lit], DARK_LEVEL / 8) / second.exposure_s
        self._change = np.log(self._second / self._first)

    @cached_property
    def moved(self) -> bool | None:
        """Whether the two frames were taken through different glass. None if it is too dark."""
        if self._only_lit is not None:
            return True
        if not self._comparable:
            return None
        colour = np.median(np.ptp(self._change, axis=1))
        brightness = self._change.mean(axis=1)
        # Flicker changes whole rows, so a changed pattern is looked for within each row.
        pattern = [np.abs(row - np.median(row)) for row in self._by_row(brightness)]
        return bool(colour > SAME_COLOUR or np.median(np.concatenate(pattern)) > SAME_PATTERN)

    @cached_property
    def swapped(self) -> bool | None:
        """Whether it is `second` that holds visible light alone. None if the view does not show."""
        if self._only_lit is not None:
            lit, is_first = self._only_lit, self._only_lit is self._frames[0]
            if _beyond_nir(lit.thumbnail.mean(axis=(0, 1))[None])[0] > PLAINLY_VISIBLE:
                return not is_first
            if _is_lit_by_ir_lamp(lit):
                return is_first
        if not (self.moved and self._comparable):
            return None
        # Adding NIR, or passing nothing else, takes every colour towards NIR's.
        towards_nir = _beyond_nir(self._first) - _beyond_nir(self._second)
        forwards, backwards = (towards_nir > CLEARLY).mean(), (towards_nir < -CLEARLY).mean()
        if max(forwards, backwards) < max(DIRECTION_SHARE, 4 * min(forwards, backwards)):
            return None
        return bool(backwards > forwards)

    @cached_property
    def kind(self) -> FilterKind | None:
        """Whether visible light passes the second position too. None if the view does not show."""
        if self.swapped is not False:
            return None
        if self._only_lit is self._frames[0]:
            return "nir-pass"
        if not self._comparable:
            return None
        kept, error = self._visible_light_kept()
        if _is_not_nir(self._second):
            return "ir-cut" if abs(kept - 1) + error < 0.5 or not self.dimmer else None
        if abs(kept) + error < 0.4:
            return "nir-pass"
        return "ir-cut" if abs(kept - 1) + error < 0.4 else None

    @property
    def dimmer(self) -> bool:
        """Whether a good part of the view is darker in `second`, as no IR-cut module makes it."""
        if self._only_lit is not None:
            return self._only_lit is self._frames[0]
        return self._comparable and bool((self._change[:, 1] < -0.1).mean() > MIN_SHARE)

    def has_nir(self, kind: FilterKind) -> bool:
        """Whether `second` shows NIR, and not just the deep red that white LEDs also give."""
        first, second = self._frames
        if second.dark:
            return False
        if kind == "nir-pass" or first.dark or self._only_lit is second:
            red, _, blue = second.thumbnail.mean(axis=(0, 1))
            return bool(blue > MIN_NIR_BLUE * red)
        if not (self.moved and self._comparable):
            return False
        # NIR darkens no row. Flicker does, and could as well have brightened the mean that much.
        flicker = max(0, -min(row.mean() for row in self._by_row(self._change[:, 2])))
        red, _, blue = (self._second - self._first).T
        blue_with_nir = np.maximum(1 + (blue - DEEP_RED_BLUE * red) / self._first[:, 2], 0.1)
        return bool(np.log(blue_with_nir).mean() > MIN_NIR + flicker)

    @property
    def _comparable(self) -> bool:
        return len(self._rows) >= MIN_BLOCKS

    @cached_property
    def _only_lit(self) -> Frame | None:
        """The frame that has nearly all of the light, if one does."""
        dim, bright = sorted(self._frames, key=_light)
        return bright if not bright.dark and _light(bright) > OUTSHINES * _light(dim) else None

    def _by_row(self, values: Floats) -> list[Floats]:
        return [values[self._rows == row] for row in np.unique(self._rows)]

    def _visible_light_kept(self) -> tuple[float, float]:
        """The share of `first`'s light that is also in `second`, and how far off that may be.

        Each block of `second` is `kept` × `first` plus some amount of NIR, whose blue is always
        the same multiple k of its green. So B₂ = k G₂ + kept B₁ - k kept G₁, which is fitted by
        least squares. That needs a view with both bluer and yellower parts.
        """
        scale = self._first[:, 1:2] + self._second[:, 1:2]  # every block counts alike
        _, green, blue = (self._first / scale).T
        _, second_green, second_blue = (self._second / scale).T
        greens, blues = np.column_stack([green, second_green]), np.column_stack([blue, second_blue])
        own, second_own = (blues - greens @ np.linalg.lstsq(greens, blues, rcond=None)[0]).T
        variation = max(float(own @ own), 1e-12)
        kept = float(own @ second_own) / variation
        misfit = second_own - kept * own
        # Half the misfit's size, and no smaller for many blocks: neighbours share their errors.
        return kept, 0.5 * float(np.sqrt(misfit @ misfit / variation))


def _light(frame: Frame) -> float:
    return float(frame.thumbnail.mean()) / frame.exposure_s


def _beyond_nir(colours: Floats) -> Floats:
    """How far each of (N, 3) colours lies outside what NIR can look like; 0 for one inside."""
    return np.asarray(np.maximum((colours @ NIR_LIMITS.T).max(axis=1), 0) / colours.mean(axis=1))


def _is_not_nir(colours: Floats) -> bool:
    return bool((_beyond_nir(colours) > CLEARLY).mean() > MIN_SHARE)


def _is_lit_by_ir_lamp(frame: Frame) -> bool:
    """Under an 850 nm lamp the three colours are nearly equal wherever its light falls."""
    cells = frame.thumbnail.reshape(-1, 3)
    cells = cells[cells.mean(axis=1) >= cells.mean() / 2]
    return bool((np.ptp(cells, axis=1) < 0.2 * cells.mean(axis=1)).mean() > 0.9)
