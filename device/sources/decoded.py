"""What the sources that decode video share."""

from collections.abc import Collection
from typing import Any, cast

import av
from av.container import InputContainer

from nirscene.device.captured import CapturedPair, Glance
from nirscene.device.errors import RigError
from nirscene.device.frames import Band
from nirscene.device.rig import Hardware
from nirscene.device.settings import RigSettings
from nirscene.device.source import Source, Watch
from nirscene.device.sources.pictures import colour_pair, colour_watch, turned
from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.pair import check_size
from nirscene.pipeline.view import fit_within

MAX_FRAME_PIXELS = 8192 * 4320  # 8K. FFmpeg refuses a larger frame before allocating it.
_DECODER_OPTIONS = {"max_pixels": str(MAX_FRAME_PIXELS)}
_MOST_STRETCH = 3  # of a pixel, either way; a file that claims more is mistaken
_OLD_PYAV = int(av.__version__.partition(".")[0]) < 19


class DecodedSource(Source):
    """A source of colour video frames, each of which may have any size."""

    def __init__(self, settings: RigSettings, hardware: Hardware) -> None:
        self._settings, self._hardware = settings, hardware
        self._reference: Glance | None = None
        self._scaler = av.video.reformatter.VideoReformatter()

    @property
    def settings(self) -> RigSettings:
        return self._settings

    @property
    def hardware(self) -> Hardware:
        return self._hardware

    def watch(self, bands: Collection[Band], *, stay: bool = False) -> Watch:
        return colour_watch(self._reference, self.settings)

    def _pair_of(self, frame: av.VideoFrame, pixel_aspect: float, **details: Any) -> CapturedPair:
        self._reference = Glance(self._picture_of(frame, pixel_aspect))
        return colour_pair(self._reference.picture, **details)

    def _picture_of(self, frame: av.VideoFrame, pixel_aspect: float) -> Bytes:
        """Upright R G B with square pixels, whose long side is at most `camera.width_px`."""
        stretch = pixel_aspect if 1 / _MOST_STRETCH <= pixel_aspect <= _MOST_STRETCH else 1
        camera, size = self.settings.camera, (round(frame.width * stretch), frame.height)
        width, height = fit_within(*size, min(camera.width_px, max(size)))
        try:
            check_size(width, height, "The camera's picture")
        except InputError as error:
            raise RigError("camera", str(error), "Choose another stream") from None
        small = self._scaler.reformat(frame, width, height, "rgb24", interpolation="AREA")
        # Phones record on their side, and note how far anticlockwise to turn the frames.
        degrees = (camera.rotation - 90 * round(frame.rotation / 90)) % 360
        return turned(cast(Bytes, small.to_ndarray().copy()), degrees)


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


def decode(decoder: av.VideoCodecContext, packet: "av.Packet[Any]") -> list[av.VideoFrame]:
    """A damaged packet gives no frames; the next keyframe mends the picture."""
    try:
        return decoder.decode(packet)
    except av.FFmpegError:
        return []
