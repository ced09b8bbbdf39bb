"""JPEG, shrunk while it is decoded, and refused if its picture data is damaged."""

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
_SAMPLES_PER_PIXEL = {1: 2, 2: 1.5}  # by Pillow's code for 4:2:2 and 4:2:0 subsampling
_SLACK_BYTES = 8  # cameras leave a few bytes unused when they align a marker to a machine word
_UNREAD = re.compile(r"(\d+) extraneous bytes before marker 0x(d\d)")  # at a restart, or the end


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
    if opened.info.get("progressive"):
        # libjpeg then keeps two bytes for every sample, however far it shrinks.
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
    width, height = (math.ceil(side / reduction) for side in opened.size)
    space = "GRAY" if opened.mode == "L" else "RGB"
    # IP cameras leave the end marker out. A progressive file that lacks it may lack whole scans.
    is_ended = content.endswith(_END_MARKER) or opened.info.get("progressive")
    ended = content if is_ended else content + _END_MARKER
    try:
        pixels: Pixels = simplejpeg.decode_jpeg(ended, space, min_width=width, min_height=height)
    except ValueError as complaint:
        if _is_damage(str(complaint), ended):
            raise
    else:
        if opened.mode != "CMYK":  # only OpenCV allows for its inverted inks
            return pixels[..., 0] if space == "GRAY" else pixels
    return decode_by_opencv(content, _OPENCV_FLAGS[reduction] | cv2.IMREAD_IGNORE_ORIENTATION)


def _is_damage(complaint: str, content: bytes) -> bool:
    """Only libjpeg's words tell a garbled picture from a camera's whole but padded one.

    Both leave bytes unread. Lost picture data looks random; padding is short, plain or text.
    """
    if not (unread := _UNREAD.search(complaint)):
        return "Corrupt" in complaint and "extraneous" not in complaint
    count, marker = int(unread[1]), re.compile(bytes.fromhex(f"ff{unread[2]}"))
    tails = (content[at.start() - count : at.start()] for at in marker.finditer(content, count))
    return count > _SLACK_BYTES and not any(t.isascii() or len(set(t)) <= 2 for t in tails)
