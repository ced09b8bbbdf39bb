"""What the sources that decode video share."""

from collections.abc import Collection
from typing import Any

import av

from nirscene.device.captured import CapturedPair, Glance
from nirscene.device.errors import RigError
from nirscene.device.frames import Band
from nirscene.device.rig import Hardware
from nirscene.device.settings import RigSettings
from nirscene.device.source import PlainSource, Watch
from nirscene.device.sources.pictures import colour_pair, colour_watch, turned
from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.decoding import picture_of
from nirscene.pipeline.errors import InputError


class DecodedSource(PlainSource):
    """A source of colour video frames, each of which may have any size."""

    def __init__(self, settings: RigSettings, hardware: Hardware) -> None:
        super().__init__(settings, hardware)
        self._reference: Glance | None = None
        self._scaler = av.video.reformatter.VideoReformatter()

    def watch(self, bands: Collection[Band], *, stay: bool = False) -> Watch:
        return colour_watch(self._reference, self.settings)

    def _pair_of(self, frame: av.VideoFrame, pixel_aspect: float, **details: Any) -> CapturedPair:
        self._reference = Glance(self._picture_of(frame, pixel_aspect))
        return colour_pair(self._reference.picture, **details)

    def _picture_of(self, frame: av.VideoFrame, pixel_aspect: float) -> Bytes:
        """Upright R G B with square pixels, whose long side is at most `camera.width_px`."""
        camera = self.settings.camera
        try:
            picture = picture_of(frame, pixel_aspect, camera.width_px, self._scaler)
        except InputError as error:
            raise RigError("camera", str(error), "Choose another stream") from None
        return turned(picture, camera.rotation)
