"""What the sources that decode video share."""

from collections.abc import Collection
from typing import Any, cast

import av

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
DECODER_OPTIONS = {"max_pixels": str(MAX_FRAME_PIXELS)}
# Before release 19, PyAV raises on a tag that is not UTF-8 unless it is told otherwise.
ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}
)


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

    def _pair_of(self, frame: av.VideoFrame, **details: Any) -> CapturedPair:
        self._reference = Glance(self._picture_of(frame))
        return colour_pair(self._reference.picture, **details)

    def _picture_of(self, frame: av.VideoFrame) -> Bytes:
        """Upright R G B, whose long side is at most `camera.width_px`."""
        camera, size = self.settings.camera, (frame.width, frame.height)
        width, height = fit_within(*size, min(camera.width_px, max(size)))
        try:
            check_size(width, height, "The camera's picture")
        except InputError as error:
            raise RigError("camera", str(error), "Choose another stream") from None
        small = self._scaler.reformat(frame, width, height, "rgb24", interpolation="AREA")
        # Phones record on their side, and note how far anticlockwise to turn the frames.
        degrees = (camera.rotation - 90 * round(frame.rotation / 90)) % 360
        return turned(cast(Bytes, small.to_ndarray().copy()), degrees)


def decode(decoder: av.VideoCodecContext, packet: "av.Packet[Any]") -> list[av.VideoFrame]:
    """A damaged packet gives no frames; the next keyframe mends the picture."""
    try:
        return decoder.decode(packet)
    except av.FFmpegError:
        return []
