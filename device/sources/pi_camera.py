"""A Pi camera with no filter switcher, and what it shares with the filter rig."""

from collections.abc import Collection

from nirscene.device.bands import SAVED_METADATA, develop_visible
from nirscene.device.captured import CapturedPair, Glance
from nirscene.device.errors import RigError
from nirscene.device.frames import Band, Frame
from nirscene.device.rig import Hardware, Rig
from nirscene.device.settings import RigSettings
from nirscene.device.source import Source, Watch
from nirscene.device.sources.pictures import colour_pair, colour_watch, turned
from nirscene.pipeline.arrays import Floats


class PiSource(Source):
    """A source whose pictures come from a `Rig`."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig

    @property
    def settings(self) -> RigSettings:
        return self.rig.settings

    @property
    def hardware(self) -> Hardware:
        return self.rig.hardware

    def recover(self, error: RigError) -> None:
        if error.layer not in ("filter", "pins"):
            self.rig.close_camera()

    def close(self) -> None:
        self.rig.close()

    def _glance_of(self, frame: Frame, band: Band, matrix: Floats | None = None) -> Glance:
        exposure = frame.exposure_s * frame.metadata.get("DigitalGain", 1)
        return Glance(turned(frame.rgb, self.settings.camera.rotation), band, exposure, matrix)


class PiCamera(PiSource):
    """Gives colour alone."""

    _reference: Glance | None = None

    def take(self, *, asked: bool = False, back_to_back: bool = False) -> CapturedPair:
        frame = self.rig.shoot(Band.VISIBLE)
        self._reference = self._glance_of(frame, Band.VISIBLE)
        exposure = {key: value for key, value in frame.metadata.items() if key in SAVED_METADATA}
        rgb = turned(develop_visible(frame), self.settings.camera.rotation)
        return colour_pair(rgb, metadata={Band.VISIBLE.value: exposure})

    def watch(self, bands: Collection[Band], *, stay: bool = False) -> Watch:
        return colour_watch(self._reference, self.settings)

    def glance(self) -> Glance:
        return self._glance_of(self.rig.shoot(Band.VISIBLE), Band.VISIBLE)
