"""The sRGB curve between linear light and 8-bit pictures, as look-up tables."""

from typing import cast

import cv2
import numpy as np

from nirscene.pipeline.arrays import Bytes, Floats

_codes = np.arange(256) / 255
_TO_LINEAR = np.where(_codes <= 0.04045, _codes / 12.92, ((_codes + 0.055) / 1.055) ** 2.4)
# Indexed by the square root of the level, which 8 bits resolve about as finely as sRGB does.
_FROM_ROOT = np.interp(_codes**2, _TO_LINEAR, np.arange(256)).round().astype(np.uint8)


def decode(picture: Bytes) -> Floats:
    """Gamma-encoded bytes to linear 0..1."""
    return cast(Floats, cv2.LUT(picture, _TO_LINEAR.astype(np.float32)))


def encode(linear: Floats) -> Bytes:
    """Linear levels to gamma-encoded bytes; what lies outside 0..1 is clipped."""
    level = np.maximum(linear, 0)
    roots = cv2.convertScaleAbs(np.sqrt(level, out=level), alpha=255)
    return cast(Bytes, cv2.LUT(roots, _FROM_ROOT))


def tone_curve() -> list[int]:
    """The same curve as libcamera's tuning files hold one: in, out, in, out... on 16 bits."""
    codes = np.r_[0:255:5, 255]
    points = np.column_stack([_TO_LINEAR[codes], codes / 255]) * 65535
    return [round(value) for value in points.ravel()]


def brighten(picture: Bytes, gain: float) -> Bytes:
    """`picture` as if it had been exposed `gain` times as long."""
    table = np.interp(_TO_LINEAR * gain, _TO_LINEAR, np.arange(256)).round().astype(np.uint8)
    return cast(Bytes, cv2.LUT(picture, table))
