"""TIFF through tifffile, which knows the layouts that GIS and microscopy programs write."""

import io
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from nirscene.offline.formats.picture import (
    ORIENTATION_TAG,
    PILLOW_BYTES_PER_PIXEL,
    DecodedImage,
    Header,
    Pixels,
    open_with_pillow,
)
from nirscene.pipeline.errors import InputError

_PLAIN_COLOURS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)
# These unpack to the size that the header states. A JPEG inside a TIFF states a size of its own.
_PLAIN_COMPRESSIONS = (
    *(COMPRESSION.NONE, COMPRESSION.LZW, COMPRESSION.PACKBITS, COMPRESSION.ADOBE_DEFLATE),
    *(COMPRESSION.DEFLATE, COMPRESSION.ZSTD, COMPRESSION.LZMA),
)
_PAGES_AS_BANDS = ("CYX", "QYX", "IYX")  # tifffile's axes for channels and for unnamed pages
_MOST_PAGES = 64  # four bands and their reduced copies are fewer
_READ_BYTES = 1 << 20  # by default tifffile copies up to 256 MB of the file at a time
_JUDGED_PX = 256  # a band is judged on a sample of about this many pixels a side
_MIN_MIDTONE_SHARE = 0.25  # a mask has mid-tones only along its outline
_MIN_DETAIL_SHARE = 0.02  # a fade has mid-tones everywhere, but no detail

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # we name a damaged file ourselves


def read_header(content: bytes) -> Header:
    with _opened(content) as file:
        page, stack = file.pages.first, _pages_as_bands(file)
        orientation = page.tags.valueof(ORIENTATION_TAG, 1)
    width, height = page.imagewidth, page.imagelength
    sample_bytes = math.ceil(np.max(page.bitspersample) / 8)
    chunk_bytes = math.prod(page.chunks) * sample_bytes  # a strip or tile
    if not _is_plain(page):
        needed = width * height * PILLOW_BYTES_PER_PIXEL + chunk_bytes
        return Header("TIFF", width, height, needed, lambda: _by_pillow(content, page))
    bands = stack.shape[0] if stack else page.samplesperpixel
    if bands > 5:
        raise InputError(_too_many(bands))
    whole_bytes = width * height * page.imagedepth * bands * sample_bytes
    needed = whole_bytes + max(whole_bytes, 2 * chunk_bytes)
    return Header("TIFF", width, height, needed, lambda: _by_tifffile(content), orientation)


@contextmanager
def _opened(content: bytes) -> Iterator[tifffile.TiffFile]:
    # tifffile's objects refer to each other, so an unclosed stream would keep `content` in memory.
    with io.BytesIO(content) as stream, tifffile.TiffFile(stream) as file:
        yield file


def _pages_as_bands(file: tifffile.TiffFile) -> tifffile.TiffPageSeries | None:
    """Three or four grey pages of one size, if that is what the file holds."""
    # A damaged file's pages can run in a circle, which `series` would follow for ever.
    offsets = [page.offset for page in islice(file.pages, _MOST_PAGES)]
    if len(set(offsets)) < len(offsets):
        raise ValueError("its pages run in a circle")
    if len(offsets) == _MOST_PAGES:
        return None
    stack = file.series[0]
    return stack if stack.axes in _PAGES_AS_BANDS and stack.shape[0] in (3, 4) else None


def _by_tifffile(content: bytes) -> DecodedImage:
    with _opened(content) as file:
        page = file.pages.first
        if stack := _pages_as_bands(file):
            samples = np.moveaxis(stack.asarray(maxworkers=1, buffersize=_READ_BYTES), 0, -1)
        else:  # tifffile's five axes: bands stored apart, depth, rows, columns, interleaved bands
            stored = page.asarray(squeeze=False, maxworkers=1, buffersize=_READ_BYTES)[:, 0]
            samples = np.moveaxis(stored, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
    if page.photometric == PHOTOMETRIC.MINISWHITE and samples.dtype.kind == "u":
        samples = (2**page.bitspersample - 1) - samples
    return _split(samples, page)


def _is_plain(page: tifffile.TiffPage) -> bool:
    """Whether the stored samples are the picture, unlike a palette's indices or CMYK inks."""
    return (
        page.photometric in _PLAIN_COLOURS
        and page.compression in _PLAIN_COMPRESSIONS
        and np.min(page.bitspersample) >= 8
    )


def _by_pillow(content: bytes, page: tifffile.TiffPage) -> DecodedImage:
    opened = open_with_pillow(content)  # it turns a TIFF upright as it loads
    return _split(np.asarray(opened if opened.mode == "RGBA" else opened.convert("RGB")), page)


def _split(samples: Pixels, page: tifffile.TiffPage) -> DecodedImage:
    """(H, W, bands) as grey or colour, and NIR if a fourth band holds a picture."""
    bands = samples.shape[2]
    if bands < 3:
        return DecodedImage(samples[..., 0])
    if bands == 5 and _is_picture(samples, 4):
        raise InputError(_too_many(bands))
    is_alpha = page.extrasamples[:1] == (EXTRASAMPLE.ASSOCALPHA,)
    # Many programs label any fourth band as unassociated alpha, so its content must decide.
    has_nir = bands > 3 and not is_alpha and _is_picture(samples, 3)
    return DecodedImage(samples[..., :3], samples[..., 3] if has_nir else None)


def _is_picture(samples: Pixels, band: int) -> bool:
    """False for a mask: a band that is mostly fully on or off, or a smooth fade."""
    step = max(1, min(samples.shape[:2]) // _JUDGED_PX)
    sample = samples[::step, ::step]
    values = sample[..., band].astype(np.float32)
    low, high = values.min(), values.max()
    shown = sample.any(axis=2)  # a map's empty margin is zero in every band
    midtones = (values > low) & (values < high)
    # Rounding alone bends a smooth ramp by up to two levels of 255.
    detail = np.abs(np.diff(values, 2, axis=1)) > 2 * (high - low) / 255
    return bool(
        midtones.sum() > _MIN_MIDTONE_SHARE * shown.sum()
        and detail.sum() > _MIN_DETAIL_SHARE * shown.sum()
    )


def _too_many(bands: int) -> str:
    return f"cannot tell which of its {bands} bands to use; export R, G, B and NIR in that order"
