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
# What a subtraction leaves of a well exposed frame is about a third by day, and less in shade.
MAX_SUBTRACTED_GAIN = 4 * MAX_DIGITAL_GAIN
COLOUR_SMOOTHING_PX = 5
COLOUR_NOISE_LEVELS = 5  # of 255: a larger difference from the surroundings is an edge


@dataclass(frozen=True, eq=False)
class Developed:
    """The two finished pictures. A band with no light is all zeros, never amplified noise."""

    rgb: Bytes  # (H, W, 3), R G B, gamma-encoded
    nir: Bytes  # (H, W), gamma-encoded, not yet registered to `rgb`
    verdict: Verdict
    dark_bands: tuple[Band, ...]
    metadata: dict[str, Any]  # ready for JSON
    alignment: Alignment | None = None  # of `nir` to `rgb`; None if a band is dark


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
        nir = _finish_nir(_without_visible(visible, second, alignment.matrix), MAX_SUBTRACTED_GAIN)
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
    gain = _digital_gain(balanced) / frame.metadata.get("DigitalGain", 1)
    return _without_colour_noise(gamma.brighten(frame.rgb, gain))


def _without_colour_noise(rgb: Bytes) -> Bytes:
    """Smooth the colours, but not the brightness or edges, as a camera's own noise filter does.

    That filter is off, and MSIFT would take the speckle in a plain wall or sky for texture.
    """
    planes = cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb)
    smooth = cv2.blur(planes, (COLOUR_SMOOTHING_PX, COLOUR_SMOOTHING_PX))
    most: Any = (0, COLOUR_NOISE_LEVELS, COLOUR_NOISE_LEVELS, 0)  # that Y, Cr and Cb may change
    smooth = cv2.min(cv2.max(smooth, cv2.subtract(planes, most)), cv2.add(planes, most))
    return cast(Bytes, cv2.cvtColor(smooth, cv2.COLOR_YCrCb2RGB))


def _finish_nir(levels: Floats, max_gain: float = MAX_DIGITAL_GAIN) -> Bytes:
    levels *= _digital_gain(levels[::8, ::8], max_gain)
    return gamma.encode(levels)


def _without_visible(visible: Frame, unfiltered: Frame, matrix: Floats | None) -> Floats:
    """`unfiltered`'s levels, less what visible light contributed to them.

    The red sites are left out. They get most of the deep red that the IR-cut glass also stops,
    which would make red things look bright in NIR.
    """
    part: MatLike = visible.grey(with_red=False)
    if matrix is not None:
        part = cv2.warpAffine(part, matrix, part.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    exposure_ratio = unfiltered.exposure_s / visible.exposure_s
    return cast(Floats, cv2.scaleAdd(part, -exposure_ratio, unfiltered.grey(with_red=False)))


def _digital_gain(levels: Floats, max_gain: float = MAX_DIGITAL_GAIN) -> float:
    """How much to brighten a frame, which was exposed low to spare its highlights."""
    return min(max(wanted_gain(levels), 1), max_gain)
