"""PNG, BMP and PPM through OpenCV, which keeps 16-bit colour; WebP and GIF through Pillow."""

import cv2
import numpy as np
from PIL import Image, ImageOps

from nirscene.offline.formats.picture import PILLOW_BYTES_PER_PIXEL, Header, Picture, Pixels

_PNG_DEPTH_OFFSET = 24  # of the bits per sample, in the IHDR chunk that starts every PNG
_ANIMATION_COPIES = 4  # OpenCV composes an animated PNG from several whole frames


def is_16_bit_png(start: bytes) -> bool:
    return start.startswith(b"\x89PNG") and start[_PNG_DEPTH_OFFSET:][:1] == b"\x10"


def read_header(content: bytes, opened: Image.Image) -> Header:
    kind, (width, height) = str(opened.format), opened.size
    if kind in ("WEBP", "GIF", "DIB"):  # OpenCV 4 cannot read these, or ignores their rotation
        needed = width * height * PILLOW_BYTES_PER_PIXEL
        return Header(kind, width, height, needed, lambda: Picture(_by_pillow(opened)))
    channels = 1 if opened.mode in ("1", "L", "I", "I;16") else 3
    sample_bytes = 2 if kind == "PPM" or is_16_bit_png(content[:32]) else 1
    copies = 2 * (_ANIMATION_COPIES if getattr(opened, "is_animated", False) else 1)
    needed = width * height * channels * sample_bytes * copies
    return Header(kind, width, height, needed, lambda: Picture(decode_by_opencv(content)))


def decode_by_opencv(content: bytes, flags: int = 0) -> Pixels:
    """Unlike `imread`, which pads a truncated JPEG with grey, this fails on one."""
    flags |= cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if pixels is None:
        raise ValueError("OpenCV could not decode it")
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)


def _by_pillow(opened: Image.Image) -> Pixels:
    return np.asarray(ImageOps.exif_transpose(opened).convert("RGB"))
