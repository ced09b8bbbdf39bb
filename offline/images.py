"""Image files to arrays and back."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps

from nirscene.offline.pairing import PairFiles
from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.describer import enough_px
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.pair import MAX_PIXELS, Pair, as_pair, check_size
from nirscene.pipeline.settings import Settings

MAX_FILE_BYTES = 1 << 30
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
_REDUCED = {
    1: 0,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,  # with ANYCOLOR these keep colour too
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}

# Our own limit and our own messages apply to what Pillow finds in a header.
warnings.filterwarnings("ignore", module=r"PIL\.(Image|TiffImagePlugin)$")


def read_pair(
    files: PairFiles, *, bit_depth: int | None = None, short_side_px: int | None = None
) -> Pair:
    """Decode both halves. A JPEG may be shrunk while its short side keeps that size."""
    rgb, reduction = _decode(_read(files.visible), str(files.visible), short_side_px)
    nir = _decode(_read(files.nir), str(files.nir), short_side_px)[0] if files.nir else None
    with naming(files.visible):
        return replace(as_pair(rgb, nir, bit_depth), reduction=reduction)


def read_for(files: PairFiles, settings: Settings) -> Pair:
    """Read a pair no larger than a model with these settings needs it."""
    return read_pair(files, bit_depth=settings.bit_depth, short_side_px=enough_px(settings))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name on errors about its pixels."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def decode_image(content: bytes, name: str) -> Any:
    """(H, W) or (H, W, 3) R G B at the file's own depth, turned upright; ready for `as_pair`."""
    return _decode(content, name, None)[0]


def encode_image(image: Bytes, suffix: str = ".png") -> bytes:
    """(H, W) or (H, W, 3) R G B uint8 as the content of a file ending in `suffix`."""
    stored = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(suffix, stored)[1].tobytes()


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: an image file holds at most {MAX_FILE_BYTES >> 20} MB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _decode(content: bytes, name: str, short_side_px: int | None) -> tuple[Any, int]:
    try:
        header = Image.open(io.BytesIO(content), formats=_FORMATS)
    except Image.DecompressionBombError:
        raise InputError(f"{name}: the limit is {MAX_PIXELS // 10**6} megapixels") from None
    except (OSError, ValueError):
        cause = "is damaged, or not an 8- or 16-bit JPEG, PNG, TIFF, WebP or BMP"
        raise InputError(f"{name}: the file {cause if content else 'is empty'}") from None
    check_size(*header.size, name)
    damaged = InputError(f"{name}: the {header.format} data is truncated or damaged")
    if header.format == "WEBP":  # OpenCV 4 would ignore its EXIF rotation
        try:
            return np.asarray(ImageOps.exif_transpose(header).convert("RGB")), 1
        except (OSError, EOFError, SyntaxError):
            raise damaged from None
    reduction = 1
    if short_side_px and header.format in ("JPEG", "MPO"):
        reduction = max(r for r in _REDUCED if r == 1 or min(header.size) >= r * short_side_px)
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR | _REDUCED[reduction]
    # Unlike imread, which pads a truncated JPEG with grey, imdecode fails.
    image = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if image is None:
        raise damaged
    return (image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)), reduction
