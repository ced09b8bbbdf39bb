"""How FFmpeg is set up, and how its frames become pictures. Cameras and recordings share it.

Import it only where video is read: PyAV takes memory that a Pi camera has no use for.
"""

from typing import Any, cast

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.pair import check_size
from nirscene.pipeline.view import Size, fit_within

MAX_FRAME_PIXELS = 8192 * 4320  # 8K. FFmpeg refuses a larger frame before allocating it.
_DECODER_OPTIONS = {"max_pixels": str(MAX_FRAME_PIXELS)}
_MOST_STRETCH = 3  # of a pixel, either way; a file that claims more is mistaken
_OLD_PYAV = int(av.__version__.partition(".")[0]) < 19


def open_video(
    source: Any,
    options: dict[str, str],
    container_format: str | None = None,
    timeout_s: float | None = None,
) -> InputContainer:
    """Open a path, an address or an object with `read`. `options` are those of its container."""
    # Old releases raise on a tag that is not UTF-8. Given options for their first look at the
    # frames, they also crash on a format whose streams appear only then, such as FLV.
    tags: dict[str, Any] = {"metadata_errors": "replace"} if _OLD_PYAV else {}
    first_look = {} if _OLD_PYAV and container_format is None else _DECODER_OPTIONS
    container: InputContainer = av.open(
        source,
        "r",
        format=container_format,
        container_options=options,
        options=dict(first_look),
        timeout=timeout_s,
        **tags,
    )
    return container


def prepared(decoder: av.VideoCodecContext) -> av.VideoCodecContext:
    """The decoder, set to one thread and to refuse what is too large or cut off."""
    # FFmpeg otherwise leaves the missing part of a JPEG green, and does not mark the frame.
    strict = {"err_detect": "explode"} if decoder.name == "mjpeg" else {}
    decoder.options, decoder.thread_count = {**_DECODER_OPTIONS, **strict}, 1
    return decoder


def shown_size(frame: av.VideoFrame, pixel_aspect: float) -> Size:
    """The frame's size with square pixels. `pixel_aspect` is width over height, or 0."""
    stretch = pixel_aspect if 1 / _MOST_STRETCH <= pixel_aspect <= _MOST_STRETCH else 1
    return round(frame.width * stretch), frame.height


def picture_of(
    frame: av.VideoFrame, pixel_aspect: float, long_side_px: int, scaler: VideoReformatter
) -> Bytes:
    """(H, W, 3) upright R G B with square pixels, whose long side is at most `long_side_px`."""
    size = shown_size(frame, pixel_aspect)
    width, height = fit_within(*size, min(long_side_px, max(size)))
    check_size(width, height, "The picture")
    small = scaler.reformat(frame, width, height, "rgb24", interpolation="AREA").to_ndarray()
    # Phones record on their side, and note how far anticlockwise to turn the frames.
    return cast(Bytes, np.rot90(small, round(frame.rotation / 90)).copy())
