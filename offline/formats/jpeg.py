"""JPEG, decoded strictly: libjpeg would otherwise paper over damage with a warning."""

import math
import re

import cv2
import simplejpeg
from PIL.JpegImagePlugin import JpegImageFile, get_sampling

from nirscene.offline.formats.common import decode_by_opencv
from nirscene.offline.formats.picture import ORIENTATION_TAG, DecodedImage, Header, Pixels

# The factors by which libjpeg can shrink while decoding. With ANYCOLOR these flags keep colour.
_OPENCV_FLAGS = {
    1: 0,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}
_END_MARKER = b"\xff\xd9"
_SCAN_OF_SOME_CHANNELS = re.compile(rb"\xff\xda\x00(?:\x08\x01|\x0a\x02)")
_SAMPLES_PER_PIXEL = {1: 2, 2: 1.5}  # by Pillow's code for 4:2:2 and 4:2:0 subsampling
_SLACK_BYTES = 8  # cameras leave a few bytes unused when they align a marker to a machine word
# libjpeg's wording, from its jerror.h.
_EXTRA_BYTES = re.compile(r"(\d+) extraneous bytes before marker 0x(\w\w)")
_NO_END = "Premature end of JPEG file"
_CORRUPT = "Corrupt JPEG data"


def read_header(
    content: bytes, opened: JpegImageFile, short_side_px: int | None, max_pixels: float
) -> Header:
    """Plan to shrink as far as `short_side_px` allows, and further to keep within `max_pixels`."""
    width, height = opened.size
    reduction = 1
    while reduction < max(_OPENCV_FLAGS) and (
        min(width, height) >= 2 * reduction * (short_side_px or math.inf)
        or width * height > max_pixels * reduction**2
    ):
        reduction *= 2
    channels = len(opened.getbands())
    decoded_bytes, scans_bytes = channels * width * height // reduction**2, 0
    if opened.info.get("progressive") or (channels > 1 and _SCAN_OF_SOME_CHANNELS.search(content)):
        # With several scans, libjpeg keeps two bytes for every sample, however far it shrinks.
        scans_bytes = int(
            2 * width * height * _SAMPLES_PER_PIXEL.get(get_sampling(opened), channels)
        )
    return Header(
        "JPEG",
        width,
        height,
        decoded_bytes + max(decoded_bytes, scans_bytes),  # turning it upright takes a copy
        lambda: DecodedImage(_decode(content, opened, reduction)),
        opened.getexif().get(ORIENTATION_TAG, 1),
        reduction,
    )


def _decode(content: bytes, opened: JpegImageFile, reduction: int) -> Pixels:
    def by_libjpeg(data: bytes, strict: bool = True) -> Pixels:
        width, height = (math.ceil(side / reduction) for side in opened.size)
        space = "GRAY" if opened.mode == "L" else "RGB"
        pixels: Pixels = simplejpeg.decode_jpeg(
            data, space, min_width=width, min_height=height, strict=strict
        )
        return pixels[..., 0] if space == "GRAY" else pixels

    def by_opencv() -> Pixels:
        return decode_by_opencv(content, _OPENCV_FLAGS[reduction] | cv2.IMREAD_IGNORE_ORIENTATION)

    try:
        pixels = by_libjpeg(content)
    except ValueError as error:
        complaint = str(error)
    else:  # only OpenCV allows for the inverted inks of a CMYK file
        return by_opencv() if opened.mode == "CMYK" else pixels

    # IP cameras leave the end marker out. If picture data is missing too, this still fails. A
    # progressive file gets no such chance, since one cut between two scans would pass.
    if _NO_END in complaint and not opened.info.get("progressive"):
        content += _END_MARKER
        try:
            return by_libjpeg(content)
        except ValueError as error:
            extra = _EXTRA_BYTES.search(complaint := str(error))
            if not (extra and extra[2] == "d9" and int(extra[1]) <= _SLACK_BYTES):
                raise
    if extra := _EXTRA_BYTES.search(complaint):
        count, marker = int(extra[1]), bytes.fromhex(f"ff{extra[2]}")
        if marker == _END_MARKER and _is_padding(content, count, marker):
            return by_libjpeg(content, strict=False)
        ends_picture_data = b"\xff\xd0" <= marker <= _END_MARKER  # a restart marker, or the end
        if ends_picture_data and not _is_padding(content, count, marker):
            raise ValueError(complaint)
    elif _CORRUPT in complaint or _NO_END in complaint:
        raise ValueError(complaint)
    return by_opencv()  # an oddity of the header, which leaves the picture whole


def _is_padding(content: bytes, count: int, marker: bytes) -> bool:
    """Whether the `count` bytes that libjpeg did not need before `marker` are harmless.

    Damage in mid-scan usually draws the same warning as padding: the decoder loses its place,
    finishes early and leaves the end of the real data unread. That data looks random, whereas
    padding is short, or one repeated value, or text.
    """
    if count <= _SLACK_BYTES:
        return True
    ends = (found.start() for found in re.finditer(re.escape(marker), content))
    candidates = (content[end - count : end] for end in ends if end > count)
    return any(extra.isascii() or len(set(extra)) <= 2 for extra in candidates)
