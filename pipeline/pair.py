"""Check the arrays that callers give us, and convert them to one 8-bit pair."""

from dataclasses import dataclass
from typing import Any, cast

import cv2
import numpy as np

from nirscene.pipeline.arrays import Bytes, Floats, Image
from nirscene.pipeline.errors import InputError

MAX_PIXELS = 120_000_000
MIN_SIDE_PX = 16
MAX_ELONGATION = 20
_MAX_ASPECT_MISMATCH = 1.2  # lets 4:3 pair with 3:2, but not with 16:9 or a turned picture


@dataclass(frozen=True)
class Pair:
    """Two gamma-encoded uint8 exposures of one scene, which may differ in size."""

    rgb: Bytes  # (H, W, 3), R G B
    nir: Bytes | None  # (h, w)
    reduction: int = 1  # the visible image arrived this many times larger

    def nominal_matrix(self) -> Floats:
        """(2, 3) visible pixel (x, y) -> NIR pixel, if both frames show the same field."""
        assert self.nir is not None
        visible, nir = np.array(self.rgb.shape[1::-1]), np.array(self.nir.shape[::-1])
        scale = float(np.sqrt(nir.prod() / visible.prod()))
        shift = (nir - 1 - scale * (visible - 1)) / 2
        return np.array([[scale, 0, shift[0]], [0, scale, shift[1]]])

    def reduced(self, short_side_px: int) -> "Pair":
        """Halve each image repeatedly, while its short side stays at least `short_side_px`."""
        rgb, nir, reduction = self.rgb, self.nir, self.reduction
        while min(rgb.shape[:2]) >= 2 * short_side_px:
            rgb, reduction = halved(rgb), 2 * reduction
        while nir is not None and min(nir.shape) >= 2 * short_side_px:
            nir = halved(nir)
        return Pair(rgb, nir, reduction)


def halved(image: Image) -> Image:
    """Means of 2×2 pixels, OpenCV's fastest resize. An odd last row or column is dropped."""
    width, height = image.shape[1] // 2, image.shape[0] // 2
    even = image[: 2 * height, : 2 * width]
    return cast(Image, cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA))


def as_grey(image: Bytes) -> Bytes:
    """(H, W): the luminance of an R G B picture, or a grey one as it is."""
    return image if image.ndim == 2 else cast(Bytes, cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))


def as_rgb(grey: Bytes) -> Bytes:
    """(H, W) -> (H, W, 3), with three equal channels."""
    return cast(Bytes, cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB))


def as_pair(
    rgb: Any, nir: Any = None, bit_depth: int | None = None, nir_bit_depth: int | None = None
) -> Pair:
    """Check uint8, uint16 or float (0..1) arrays and convert them to uint8. Alpha is dropped.

    `bit_depth` is how many bits of a uint16 array are used, and `nir_bit_depth` overrides it for
    the NIR half. Where neither is given, the depth is guessed from the array's largest value.
    NIR with three channels becomes their mean, as in the MSIFT paper.
    """
    visible = _as_bytes(rgb, "the visible image", bit_depth)
    if visible.ndim == 2:
        visible = as_rgb(visible)
    if nir is None:
        return Pair(visible, None)
    band = _as_bytes(nir, "the NIR image", nir_bit_depth or bit_depth)
    if band.ndim == 3:
        band = cast(Bytes, cv2.transform(band, np.full((1, 3), 1 / 3)))
    mismatch = (visible.shape[0] * band.shape[1]) / (visible.shape[1] * band.shape[0])
    if max(mismatch, 1 / mismatch) > _MAX_ASPECT_MISMATCH:
        raise InputError(
            f"the visible image is {visible.shape[1]}×{visible.shape[0]} and the NIR image "
            f"{band.shape[1]}×{band.shape[0]}: they cannot show the same field (is one turned?)"
        )
    return Pair(visible, band)


def depth_holding(peak: int) -> int:
    """The least of the usual sensor depths, in bits, that can hold this 16-bit value."""
    return next(bits for bits in (10, 12, 16) if peak < 1 << bits)


def check_size(width: int, height: int, name: str) -> None:
    """Refuse a picture outside the stated limits; cheap enough to call before decoding."""
    if width * height > MAX_PIXELS:
        limit = f"the limit is {MAX_PIXELS // 10**6} megapixels"
    elif min(width, height) < MIN_SIDE_PX:
        limit = f"each side needs at least {MIN_SIDE_PX}"
    elif max(width, height) > MAX_ELONGATION * min(width, height):
        limit = f"one side may be at most {MAX_ELONGATION} times the other"
    else:
        return
    raise InputError(f"{name} is {width}×{height} pixels; {limit}")


def _as_bytes(array: Any, name: str, bit_depth: int | None) -> Bytes:
    try:
        image = np.asarray(array)
    except ValueError as error:
        raise InputError(f"{name} is not an array: {error}") from None
    if image.ndim not in (2, 3) or (image.ndim == 3 and not 1 <= image.shape[2] <= 4):
        got = f"shape {image.shape}" if image.ndim else type(array).__name__
        raise InputError(f"{name} must be an array of shape (H, W) or (H, W, 3), not {got}")
    check_size(image.shape[1], image.shape[0], name)
    if image.ndim == 3:
        image = image[..., :3] if image.shape[2] >= 3 else image[..., 0]
    if image.dtype == np.uint8:
        return np.ascontiguousarray(image)
    if image.dtype.kind == "u" and image.dtype.itemsize == 2:
        return _from_uint16(np.ascontiguousarray(image, np.uint16), name, bit_depth)
    if image.dtype.kind == "f":
        return _from_floats(np.ascontiguousarray(image, np.float32), name)
    raise InputError(f"{name} has type {image.dtype}; use uint8, uint16, or floats from 0 to 1")


def _from_uint16(image: Any, name: str, bit_depth: int | None) -> Bytes:
    peak = int(image.max())
    bits = bit_depth or depth_holding(peak)
    if peak >= 1 << bits:
        raise InputError(
            f"{name} holds values up to {peak}, too large for bit_depth {bits}; "
            f"if all pictures have {depth_holding(peak)} bits, train with that bit_depth"
        )
    return cast(Bytes, cv2.convertScaleAbs(image, alpha=255 / ((1 << bits) - 1)))


def _from_floats(image: Floats, name: str) -> Bytes:
    low, high = float(image.min()), float(image.max())
    if not np.isfinite(low + high):
        raise InputError(f"{name} contains NaN or infinite values")
    if low < -0.5 or high > 1.5:  # filters and noise overshoot a little
        raise InputError(f"{name} runs from {low:.3g} to {high:.3g}; floats must be from 0 to 1")
    return cast(Bytes, cv2.convertScaleAbs(np.maximum(image, 0) if low < 0 else image, alpha=255))
