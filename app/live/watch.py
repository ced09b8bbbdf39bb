"""Notice, from one band alone, that the view has changed and come to rest."""

import cv2
import numpy as np

from nirscene.device.frames import CLIPPED_LEVEL, DARK_LEVEL, THUMBNAIL_SIZE, Frame
from nirscene.pipeline.arrays import Floats

# All in natural logarithms of light, so 0.2 is a change of about a fifth.
CELL_CHANGE = 0.2
LIGHT_CHANGE = 0.7  # of the whole view: a lamp was switched
RESTLESS_FACTOR = 4  # a cell that keeps moving must change by this many of its usual steps
DRIFT_RATE = 0.02  # at each glance
RESTLESS_RATE = 0.05


class Watcher:
    """Compares each glance with the last pair. It follows drifting light and learns foliage."""

    def __init__(self, frame: Frame) -> None:
        self._restless = np.zeros(THUMBNAIL_SIZE[::-1], np.float32)
        self.reset(frame)

    def reset(self, frame: Frame) -> None:
        """Take `frame` as the view that has been recognised."""
        self._reference = _log_light(frame)
        self._previous = self._reference.copy()
        self._previous_clipped = _clipped(frame)
        self._previous_exposure_s = frame.exposure_s
        self._changed = np.zeros(self._restless.shape, bool)

    def wants_pair(self, frame: Frame, changed_share: float) -> bool:
        view, clipped = _log_light(frame), _clipped(frame)
        step, _ = _difference(view, self._previous)
        if frame.exposure_s != self._previous_exposure_s:
            # A clipped cell seems to change along with the exposure.
            blind = (clipped | self._previous_clipped) & ~self._changed
            self._reference[blind] = view[blind]
        change, light_change = _difference(view, self._reference)
        threshold = CELL_CHANGE + RESTLESS_FACTOR * self._restless
        self._changed = change > threshold
        self._restless += RESTLESS_RATE * (step - self._restless)
        self._previous, self._previous_clipped = view, clipped
        self._previous_exposure_s = frame.exposure_s
        if light_change < LIGHT_CHANGE:
            self._reference += DRIFT_RATE * (view - self._reference) * ~self._changed[..., None]
        changed = light_change >= LIGHT_CHANGE or self._changed.mean() >= changed_share
        return bool(changed and (step > threshold).mean() < changed_share)


def _log_light(frame: Frame) -> Floats:
    levels = np.maximum(frame.thumbnail, 0)
    floor = max(0.1 * float(levels.mean()), DARK_LEVEL / 2)  # shadows are mostly noise
    return np.asarray(np.log((levels + floor) / frame.exposure_s))


def _clipped(frame: Frame) -> Floats:
    green = (frame.samples[..., 1] > CLIPPED_LEVEL).astype(np.float32)
    return cv2.resize(green, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA) > 0


def _difference(view: Floats, other: Floats) -> tuple[Floats, float]:
    """Each cell's largest change in any colour, apart from the whole view's; and the latter."""
    difference = view - other
    common = np.median(difference.reshape(-1, 3), axis=0)
    return np.abs(difference - common).max(axis=2), float(np.abs(common).max())
