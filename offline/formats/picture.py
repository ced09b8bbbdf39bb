"""What every decoder returns, and the steps that they share."""

import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[Any]  # (H, W) or (H, W, 3) R G B, in the file's own number type
ORIENTATION_TAG = 0x0112  # the same in EXIF and TIFF
# Measured on WebP, the worst case, where Pillow holds up to six RGBA copies at once.
PILLOW_BYTES_PER_PIXEL = 24
_PILLOW_FORMATS = ("JPEG", "PNG", "BMP", "DIB", "TIFF", "WEBP", "GIF", "PPM")

# We apply our own size limit, and give our own messages, for what Pillow finds in a header.
warnings.filterwarnings("ignore", module=r"PIL\.(Image|TiffImagePlugin|JpegImagePlugin)$")


@dataclass(frozen=True)
class DecodedImage:
    """A decoded file, before it is turned upright."""

    pixels: Pixels
    fourth_band: Pixels | None = None  # (H, W): the NIR of a four-band TIFF


@dataclass(frozen=True)
class Header:
    """What is known of a file before its pixels are decoded."""

    format: str
    width: int
    height: int
    decoding_bytes: int  # the most memory that `decode` needs, besides the file's content
    decode: Callable[[], DecodedImage]
    orientation: int = 1  # the EXIF code for how the decoded pixels must be turned
    reduction: int = 1  # `decode` gives a picture this many times smaller


def open_with_pillow(content: bytes) -> Image.Image:
    """Open the file in Pillow, which reads only its header until pixels are asked for."""
    return Image.open(io.BytesIO(content), formats=_PILLOW_FORMATS)


def upright(pixels: Pixels, orientation: int) -> Pixels:
    """Undo an EXIF orientation: 2 to 4 are mirrorings, and 5 to 8 also swap rows and columns."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)
