"""From one frame at each filter position to a colour picture and a NIR picture."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import cv2
import numpy as np
from cv2.typing import MatLike

from nirscene.device import gamma
from nirscene.device.exposure import MAX_DIGITAL_GAIN, wanted_gain
from nirscene.device.frames import Band, Exposures, Frame
from nirscene.device.settings import RigSettings
from nirscene.device.verdict import Verdict, compare, judge_filter
from nirscene.pipeline.arrays import Bytes, Floats
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.registration import Alignment, align

SAVED_METADATA = ("ExposureTime", "AnalogueGain", "ColourGains", "LensPosition", "Lux")


@dataclass(frozen=True, eq=False)
class Developed:
    """The two finished pictures. A band with no light is all zeros, never amplified noise."""

    rgb: Bytes  # (H, W, 3), R G B, gamma-encoded
    nir: Bytes  # (H, W), gamma-encoded, not yet registered to `rgb`
    verdict: Verdict
    dark_bands: tuple[Band, ...]
    metadata: dict[str, Any]  # ready for JSON
    alignment: Alignment | None = None  # of `nir` to `rgb`; None if a band is dark

    @property
    def too_dark(self) -> bool:
        return len(self.dark_bands) == len(Band)


def develop(
    exposures: Exposures, settings: RigSettings, register: Callable[[Pair], Alignment] = align
) -> Developed:
    """Finish both pictures. `register` is called once, or not at all if a band is dark."""
    visible, second = exposures[Band.VISIBLE], exposures[Band.NIR]
    verdict = judge_filter(exposures, settings)
    nir_dark = not compare(exposures).has_nir(settings.filter)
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
    """`unfiltered`'s levels, less what visible light contributed to them."""
    part: MatLike = visible.grey()
    if matrix is not None:
        part = cv2.warpAffine(part, matrix, part.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    exposure_ratio = unfiltered.exposure_s / visible.exposure_s
    return cast(Floats, cv2.scaleAdd(part, -exposure_ratio, unfiltered.grey()))


def _digital_gain(levels: Floats) -> float:
    """How much to brighten a frame, which was exposed low to spare its highlights."""
    return min(max(wanted_gain(levels), 1), MAX_DIGITAL_GAIN)
