"""From one frame at each filter position to a colour picture and a NIR picture."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import cv2
import numpy as np

from nirscene.device import gamma
from nirscene.device.errors import RigError
from nirscene.device.exposure import MAX_DIGITAL_GAIN, wanted_gain
from nirscene.device.frames import CLIPPED_LEVEL, DARK_LEVEL, Band, Frame
from nirscene.device.settings import RigSettings
from nirscene.pipeline.arrays import Bytes, Floats
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.registration import Alignment, align

SAME_LOG_RATIO = 0.1  # two filters' glass differs by several percent even in light with no NIR
SAVED_METADATA = ("ExposureTime", "AnalogueGain", "ColourGains", "LensPosition", "Lux")

Exposures = dict[Band, Frame]


class Verdict(StrEnum):
    """What two frames say about the filter."""

    WORKS = "works"
    STUCK = "stuck"
    REVERSED = "reversed"
    WRONG_KIND = "wrong kind"
    CANNOT_TELL = "cannot tell"

    @property
    def fault(self) -> RigError | None:
        return RigError("filter", *_FAULTS[self]) if self in _FAULTS else None


_FAULTS = {
    Verdict.STUCK: (
        "The filter is stuck: both positions give the same picture",
        "Check its plug, its power and switcher.pins, or lengthen switcher.pulse_s",
    ),
    Verdict.REVERSED: (
        "The filter is reversed: its two positions are swapped",
        "Run `nirscene calibrate`, or change switcher.reversed",
    ),
    Verdict.WRONG_KIND: (
        "The filter's second position blocks visible light, which an IR-cut module does not",
        "Set `filter: nir-pass`",
    ),
}


@dataclass(frozen=True, eq=False)
class Developed:
    """A band with no signal is all zeros, never amplified noise."""

    rgb: Bytes  # (H, W, 3), R G B, gamma-encoded
    nir: Bytes  # (H, W), gamma-encoded, not yet registered to `rgb`
    verdict: Verdict
    dark_bands: tuple[Band, ...]
    metadata: dict[str, Any]  # ready for JSON
    alignment: Alignment | None = None  # of `nir` to `rgb`; None if a band is dark

    @property
    def too_dark(self) -> bool:
        return len(self.dark_bands) == len(Band)


CapturedPair = Developed


def judge_filter(exposures: Exposures, settings: RigSettings) -> Verdict:
    visible, second = exposures[Band.VISIBLE], exposures[Band.NIR]
    if visible.dark and second.dark:
        return Verdict.CANNOT_TELL
    ratios = _log_ratios(visible, second)
    if not ratios.size:
        return Verdict.CANNOT_TELL
    if np.percentile(np.abs(ratios), 75) < SAME_LOG_RATIO:
        # Under LEDs a working IR-cut module changes nothing either. Daylight always holds NIR.
        daylight = visible.metadata.get("Lux", 0) >= settings.daylight_lux
        return Verdict.STUCK if daylight or settings.filter == "nir-pass" else Verdict.CANNOT_TELL
    if _looks_visible(second) and not _looks_visible(visible):
        return Verdict.REVERSED
    # Taking a filter away cannot darken the view.
    if settings.filter == "ir-cut" and (ratios < -SAME_LOG_RATIO).mean() > 0.3:
        blocked = _looks_visible(visible) and _greenness(second) < _greenness(visible)
        return Verdict.WRONG_KIND if blocked else Verdict.REVERSED
    return Verdict.WORKS


def develop(
    exposures: Exposures, settings: RigSettings, register: Callable[[Pair], Alignment] = align
) -> Developed:
    """Finish both pictures. `register` is called once, or not at all if a band is dark."""
    visible, second = exposures[Band.VISIBLE], exposures[Band.NIR]
    verdict = judge_filter(exposures, settings)
    nir_dark = second.dark or (settings.filter == "ir-cut" and verdict is Verdict.CANNOT_TELL)
    rgb, alignment = develop_visible(visible), None
    if nir_dark:
        nir = np.zeros(rgb.shape[:2], np.uint8)
    elif visible.dark:
        nir = _finish_nir(second.grey())
    elif settings.filter == "nir-pass":
        nir = _finish_nir(second.grey())
        alignment = register(Pair(rgb, nir))
    else:
        # The filter's glass shifts the picture; subtracting unaligned would emboss every edge.
        alignment = register(Pair(visible.rgb, np.ascontiguousarray(second.rgb[..., 1])))
        nir = _finish_nir(_without_visible(visible, second, alignment.matrix))
    dark = {Band.VISIBLE: visible.dark, Band.NIR: nir_dark}
    metadata: dict[str, Any] = {"filter": settings.filter}
    for band, frame in exposures.items():
        metadata[band.value] = {k: v for k, v in frame.metadata.items() if k in SAVED_METADATA}
    dark_bands = tuple(band for band in Band if dark[band])
    return Developed(rgb, nir, verdict, dark_bands, metadata, alignment)


def develop_visible(frame: Frame) -> Bytes:
    """The finished colour picture: (H, W, 3) gamma-encoded R G B, all zeros if `frame` is dark."""
    if frame.dark:
        return np.zeros_like(frame.rgb)
    balanced = frame.samples[::2, ::2] * np.insert(frame.metadata["ColourGains"], 1, 1)
    return gamma.brighten(frame.rgb, _digital_gain(balanced) / frame.metadata.get("DigitalGain", 1))


def _finish_nir(levels: Floats) -> Bytes:
    levels *= _digital_gain(levels[::8, ::8])
    return gamma.encode(levels)


def _without_visible(visible: Frame, unfiltered: Frame, matrix: Floats | None) -> Floats:
    """`unfiltered`'s grey levels, less what visible light contributed to them."""
    part = visible.grey()
    if matrix is not None:
        part = cv2.warpAffine(part, matrix, part.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return cv2.scaleAdd(part, -unfiltered.exposure_s / visible.exposure_s, unfiltered.grey())


def _digital_gain(levels: Floats) -> float:
    return min(max(wanted_gain(levels), 1), MAX_DIGITAL_GAIN)


def _log_ratios(first: Frame, second: Frame) -> Floats:
    """log(second's light / first's) in each colour of each block that either measured well.

    The blocks are large, so that a shifted picture or waving leaves are not taken for a filter.
    """
    unclipped = np.maximum(first.samples, second.samples) < CLIPPED_LEVEL
    one, two = (
        np.maximum(cv2.resize(frame.samples * unclipped, (8, 6), interpolation=cv2.INTER_AREA), 0)
        for frame in (first, second)
    )
    noise = DARK_LEVEL / 2 / max(first.exposure_s, second.exposure_s)
    ratios = np.log((two / second.exposure_s + noise) / (one / first.exposure_s + noise))
    return np.asarray(ratios[np.maximum(one, two) > DARK_LEVEL])


def _greenness(frame: Frame) -> float:
    """A raw sensor is most sensitive to green in visible light, but not in NIR."""
    red, green, blue = frame.thumbnail.mean(axis=(0, 1))
    return float(2 * green / max(red + blue, DARK_LEVEL))


def _looks_visible(frame: Frame) -> bool:
    return not frame.dark and _greenness(frame) > 1.2
