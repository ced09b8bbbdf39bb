"""Find a rig's polarity, kind of filter, settle time and focus from a still, daylit view."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from nirscene.device.doctor import NEEDS_DAYLIGHT, filter_verdict
from nirscene.device.errors import RigError
from nirscene.device.frames import Band, Controls, Frame
from nirscene.device.rig import Rig
from nirscene.device.settings import RigSettings
from nirscene.device.verdict import Verdict

SURE_SETTLE_S = 1.0  # unless the settings already ask for longer
SETTLE_MARGIN = 1.15  # a filter is slower in the cold
_HALVINGS = 6  # of the range in which the settle time lies: to 16 ms, half a frame


def calibrate(rig: Rig) -> RigSettings:
    """Leaves `rig` running with the settings found, or with its old ones after a failure."""
    found = rig.settings
    try:
        if found.has_filter:
            _calibrate_filter(rig)
        bands = list(Band) if found.has_filter else [Band.VISIBLE]
        focus = {
            f"{band}_focus_dioptres": _focus(rig, band) for band in bands if _can_focus(rig, band)
        }
        found = rig.settings.changed(camera=focus) if focus else rig.settings
    finally:
        rig.configure(found)
    return found


def _calibrate_filter(rig: Rig) -> None:
    switcher = rig.settings.switcher
    sure_s = max(SURE_SETTLE_S, switcher.settle_s)
    rig.configure(rig.settings.changed(switcher={"settle_s": sure_s}))
    _find_polarity_and_kind(rig)
    settle_s = switcher.settle_s if switcher.kind == "manual" else _settle_s(rig)
    rig.configure(rig.settings.changed(switcher={"settle_s": settle_s}))


def _find_polarity_and_kind(rig: Rig) -> None:
    for _ in range(3):  # enough to mend both the polarity and the kind
        verdict, settings = filter_verdict(rig), rig.settings
        if verdict is Verdict.WORKS:
            return
        if verdict is Verdict.REVERSED and settings.switcher.kind != "manual":
            rig.configure(settings.changed(switcher={"reversed": not settings.switcher.reversed}))
        elif verdict is Verdict.WRONG_KIND:
            other_kind = "nir-pass" if settings.filter == "ir-cut" else "ir-cut"
            rig.configure(settings.changed(filter=other_kind))
        else:
            break
    problem = "Nothing was calibrated: this view and light do not show what the filter does"
    raise verdict.fault(settings) or RigError("filter", problem, NEEDS_DAYLIGHT)


def _settle_s(rig: Rig) -> float:
    # The same controls for both bands, so that the camera's delay hides nothing.
    controls = min(map(rig.controls, Band), key=lambda c: c.exposure_us * c.gain)
    slowest_s = max(_travel_s(rig, band, controls) for band in Band)
    return round(min(slowest_s * SETTLE_MARGIN, rig.settings.switcher.settle_s), 3)


def _travel_s(rig: Rig, band: Band, controls: Controls) -> float:
    """The shortest wait after which a frame looks as it does once the filter is surely there."""
    shoot = partial(rig.shoot, controls=controls, retake=False)
    away = shoot(band.other)
    there = shoot(band)
    noise, contrast = _distance(there, shoot(band)), _distance(there, away)
    if contrast < 10 * noise:
        fix = "Point the camera at a still view in steady daylight"
        raise RigError("filter", "The view changes too much to time the filter", fix)
    too_soon_s, enough_s = 0.0, rig.settings.switcher.settle_s
    for _ in range(_HALVINGS):
        shoot(band.other)
        trial_s, left_s = (too_soon_s + enough_s) / 2, rig.clock.now()
        rig.select(band, controls, trial_s)
        frame = shoot(band)
        if _distance(frame, there) < 2 * noise + 0.02 * contrast:
            enough_s = min(enough_s, frame.began_s - left_s)
        else:
            too_soon_s = trial_s
    return enough_s


def _distance(frame: Frame, other: Frame) -> float:
    return float(np.abs(frame.thumbnail - other.thumbnail).mean())


def _can_focus(rig: Rig, band: Band) -> bool:
    return not rig.shoot(band).dark and rig.camera.has_lens


def _focus(rig: Rig, band: Band) -> float:
    """The sharpest lens position, to a quarter of a dioptre."""

    def sharpness(dioptres: float) -> float:
        controls = replace(rig.controls(band), focus_dioptres=dioptres)
        grey = rig.shoot(band, controls, retake=False).grey()
        edges = cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), 1), cv2.CV_32F)  # blurred for noise
        return float(edges.std() / grey.mean())

    coarse = max(range(11), key=sharpness)  # from infinity to 10 cm
    return max((max(coarse + step / 4, 0) for step in range(-3, 4)), key=sharpness)
