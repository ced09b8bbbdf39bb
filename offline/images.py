"""Image files to arrays and back."""

import math
import struct
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from threading import Lock

import cv2
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from nirscene.offline.formats import common, jpeg
from nirscene.offline.formats.picture import DecodedImage, Header, Pixels, open_with_pillow, upright
from nirscene.offline.pairing import PairFiles
from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.describer import enough_px
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.model import Model
from nirscene.pipeline.pair import MAX_PIXELS, Pair, as_pair, check_size
from nirscene.pipeline.settings import Settings

MAX_FILE_BYTES = 1 << 30
WRITABLE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp")
# Under `memory_limit`: what decoding one file may take, and the size at which it is then kept.
# With the service's own memory and the pair's other half, that stays under 600 MB.
_LIMITED_DECODING_BYTES = 220_000_000
_LIMITED_PIXELS = 13_000_000  # a 12-megapixel photo stays whole, and a 50-megapixel one is halved
_is_limited = ContextVar("is_limited", default=False)
_one_at_a_time = Lock()

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")  # both byte orders, and BigTIFF
# What Pillow, tifffile and their codecs raise on damaged bytes.
_DAMAGE = (
    *(OSError, ValueError, EOFError, SyntaxError, RuntimeError, LookupError, TypeError),
    *(ArithmeticError, struct.error, cv2.error),
)


def read_pair(
    files: PairFiles,
    *,
    bit_depth: int | None = None,
    nir_bit_depth: int | None = None,
    short_side_px: int | None = None,
) -> Pair:
    """Decode both halves, upright. A four-band TIFF with no NIR file supplies its own NIR.

    The depths are those of `as_pair`. With `short_side_px`, a large JPEG is shrunk while it is
    decoded, though not below that size.
    """
    visible, reduction = _read(files.visible, short_side_px)
    nir = visible.fourth_band
    if files.nir and files.nir != files.visible:
        nir = _read(files.nir, short_side_px)[0].pixels
    with naming(files.visible):
        return replace(as_pair(visible.pixels, nir, bit_depth, nir_bit_depth), reduction=reduction)


def read_for(files: PairFiles, settings: Settings) -> Pair:
    """Read a pair at the depths, and no larger than the size, that these settings call for."""
    pair = read_pair(
        files,
        bit_depth=settings.bit_depth,
        nir_bit_depth=settings.nir_bit_depth,
        short_side_px=enough_px(settings),
    )
    return replace(pair, nir=None) if settings.bands == "rgb" else pair


def read_for_model(files: PairFiles, model: Model, settings: Settings | None = None) -> Pair:
    """Read the halves that `model` uses, and refuse a pair that lacks one of them."""
    used = files if model.needs_nir else PairFiles(files.visible)
    return model.require_halves(read_for(used, settings or model.settings))


def with_fourth_band(files: PairFiles) -> PairFiles:
    """A lone four-band TIFF as both halves of its pair; any other files as they are."""
    with suppress(InputError):  # whoever reads the pair reports a damaged file
        is_lone_tiff = files.nir is None and _start_of(files.visible).startswith(_TIFF_STARTS)
        if is_lone_tiff and _read(files.visible)[0].fourth_band is not None:
            return PairFiles(files.visible, files.visible)
    return files


def read_if_deep(path: Path) -> DecodedImage | None:
    """The file's own pixels if they are 16-bit. Most other files are not even decoded."""
    start = _start_of(path)
    if not (start.startswith((*_TIFF_STARTS, b"P")) or common.is_16_bit_png(start)):  # P: PPM
        return None
    picture = _read(path)[0]
    return picture if picture.pixels.dtype == "uint16" else None


@contextmanager
def memory_limit() -> Iterator[None]:
    """In this block and thread, shrink or refuse any picture that a Pi has no room for.

    There is room to decode only one such picture at a time, so other threads wait their turn.
    """
    token = _is_limited.set(True)
    try:
        yield
    finally:
        _is_limited.reset(token)


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Start the message of any `InputError` in this block with the file's name."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def decode_image(content: bytes, name: str) -> Pixels:
    """(H, W) or (H, W, 3) R G B at the file's own depth, turned upright; ready for `as_pair`."""
    with naming(name), _in_turn():
        return _decode(content, None)[0].pixels


def encode_image(image: Bytes, suffix: str = ".png") -> bytes:
    """(H, W) or (H, W, 3) R G B uint8 as the content of a file ending in `suffix`."""
    stored = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(suffix, stored)[1].tobytes()


def _in_turn() -> AbstractContextManager[object]:
    return _one_at_a_time if _is_limited.get() else nullcontext()


def _start_of(path: Path) -> bytes:
    """Enough bytes to tell the format; none if the file cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(32)
    return b""


def _read(path: Path, short_side_px: int | None = None) -> tuple[DecodedImage, int]:
    with naming(path), _in_turn():
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"an image file holds at most {MAX_FILE_BYTES >> 20} MB")
            content = path.read_bytes()
        except OSError as error:
            raise InputError(str(error.strerror)) from None
        return _decode(content, short_side_px)


def _decode(content: bytes, short_side_px: int | None) -> tuple[DecodedImage, int]:
    """The upright picture, and how many times smaller it is than the file's."""
    max_pixels = _LIMITED_PIXELS if _is_limited.get() else math.inf
    header = _read_header(content, short_side_px, max_pixels)
    check_size(header.width, header.height, "the picture")
    if _is_limited.get() and header.decoding_bytes + 2 * len(content) > _LIMITED_DECODING_BYTES:
        raise InputError(
            f"this {header.width}×{header.height} {header.format} needs too much memory to be "
            "uploaded; make it smaller, or save it as an ordinary (baseline) JPEG"
        )
    try:
        picture = header.decode()
    except InputError:
        raise
    except _DAMAGE:
        raise InputError(f"the {header.format} data is truncated or damaged") from None
    step = 1
    while math.prod(picture.pixels.shape[:2]) * picture.pixels.itemsize > max_pixels * step**2:
        step *= 2

    def finished(band: Pixels) -> Pixels:
        return upright(_shrunk(band, step), header.orientation)

    nir = None if picture.fourth_band is None else finished(picture.fourth_band)
    return DecodedImage(finished(picture.pixels), nir), header.reduction * step


def _read_header(content: bytes, short_side_px: int | None, max_pixels: float) -> Header:
    try:
        if content.startswith(_TIFF_STARTS):
            from nirscene.offline.formats import tiff  # slow to import, and seldom needed

            return tiff.read_header(content)
        opened = open_with_pillow(content)
        if isinstance(opened, JpegImageFile):
            return jpeg.read_header(content, opened, short_side_px, max_pixels)
        return common.read_header(content, opened)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"the limit is {MAX_PIXELS // 10**6} megapixels") from None
    except _DAMAGE:
        cause = "is damaged, or not a JPEG, PNG, TIFF, WebP, BMP, GIF or PPM"
        raise InputError(f"the file {cause if content else 'is empty'}") from None


def _shrunk(band: Pixels, step: int) -> Pixels:
    """Means of `step`×`step` pixels."""
    if step == 1 or band.dtype not in ("uint8", "uint16", "float32", "float64"):
        return band  # `as_pair` refuses or converts the other types
    width, height = band.shape[1] // step, band.shape[0] // step
    whole_blocks = band[: height * step, : width * step]
    return cv2.resize(whole_blocks, (width, height), interpolation=cv2.INTER_AREA)
