"""PNG, WebP, BMP and PPM through OpenCV, which keeps 16-bit colour; the rest through Pillow."""

import cv2
import numpy as np
from PIL import Image, ImageOps

from nirscene.offline.formats.picture import (
    ORIENTATION_TAG,
    PILLOW_BYTES_PER_PIXEL,
    DecodedImage,
    Header,
    Pixels,
)

_PNG_DEPTH_OFFSET = 24  # of the bits per sample, in the IHDR chunk that starts every PNG
_ANIMATION_COPIES = 8  # OpenCV composes an animated PNG from several whole RGBA frames
_WEBP_BYTES_PER_PIXEL = 12  # RGBA in libwebp and in OpenCV, and the array returned


def is_16_bit_png(start: bytes) -> bool:
    return start.startswith(b"\x89PNG") and start[_PNG_DEPTH_OFFSET:][:1] == b"\x10"


def read_header(content: bytes, opened: Image.Image) -> Header:
    kind, (width, height) = str(opened.format), opened.size
    is_animated = getattr(opened, "is_animated", False)
    if kind in ("GIF", "DIB") or (kind == "WEBP" and is_animated):
        needed = width * height * PILLOW_BYTES_PER_PIXEL
        return Header(kind, width, height, needed, lambda: DecodedImage(_by_pillow(opened)))
    if kind == "WEBP":  # OpenCV 4 would not turn it upright, so we do that on every version
        return Header(
            kind,
            width,
            height,
            width * height * _WEBP_BYTES_PER_PIXEL,
            lambda: DecodedImage(decode_by_opencv(content, cv2.IMREAD_IGNORE_ORIENTATION)),
            opened.getexif().get(ORIENTATION_TAG, 1),
        )
    channels = 1 if opened.mode in ("1", "L", "I", "I;16") else 3
    sample_bytes = 2 if kind == "PPM" or is_16_bit_png(content[:32]) else 1
    copies = _ANIMATION_COPIES if is_animated else 2  # OpenCV's own, and the array it returns
    needed = width * height * channels * sample_bytes * copies
    return Header(kind, width, height, needed, lambda: DecodedImage(decode_by_opencv(content)))


def decode_by_opencv(content: bytes, flags: int = 0) -> Pixels:
    """Unlike `imread`, which pads a truncated JPEG with grey, this fails on one."""
    flags |= cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if pixels is None:
        raise ValueError("OpenCV could not decode it")
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)


def _by_pillow(opened: Image.Image) -> Pixels:
    return np.asarray(ImageOps.exif_transpose(opened).convert("RGB"))
