"""A video file, played against the clock. On a virtual clock it plays as fast as it decodes."""

from collections.abc import Generator
from datetime import UTC, datetime, timedelta

from nirscene.device.captured import CapturedPair, Glance
from nirscene.device.clock import VirtualClock
from nirscene.device.errors import VideoEndedError
from nirscene.device.rig import Hardware
from nirscene.device.settings import RigSettings
from nirscene.device.source import Notice
from nirscene.device.sources.decoded import DecodedSource
from nirscene.device.sources.recording import Recording, TimedFrame


class VideoFile(DecodedSource):
    """On a virtual clock it ends with `VideoEndedError`. On the real one it starts again."""

    def __init__(self, settings: RigSettings, hardware: Hardware) -> None:
        super().__init__(settings, hardware)
        self._clock = hardware.clock
        self._recording = Recording(settings.camera.source)
        self._frames: Generator[TimedFrame, None, None] | None = None
        self._shown: TimedFrame | None = None
        self._coming: TimedFrame | None = None
        self._taken: TimedFrame | None = None
        self._began_s, self._began = 0.0, datetime.now(UTC)

    @property
    def notices(self) -> tuple[Notice, ...]:
        loss = self._recording.loss
        return (Notice("damaged", loss),) if loss else ()

    def take(self, *, asked: bool = False, back_to_back: bool = False) -> CapturedPair:
        """Waits for the next frame rather than give one twice, unless the last is being held."""
        may_hold = not asked and self.settings.pace.mode != "continuous"
        while (shown := self._play(may_hold=may_hold)) is self._taken and self._coming:
            self._clock.sleep(self._began_s + self._coming.position_s - self._clock.now() + 1e-6)
        self._taken = shown
        time = self._began + timedelta(seconds=shown.position_s)
        metadata = {"position_s": round(shown.position_s, 3)}
        return self._pair_of(shown.frame, shown.pixel_aspect, time=time, metadata=metadata)

    def glance(self) -> Glance:
        shown = self._play(may_hold=True)
        return Glance(self._picture_of(shown.frame, shown.pixel_aspect))

    def close(self) -> None:
        if self._frames:
            self._frames.close()
        self._frames = self._shown = self._coming = self._taken = None

    def _play(self, *, may_hold: bool) -> TimedFrame:
        """The frame that is on show at the clock's time."""
        if self._shown and self._coming is None:  # the last frame has had its turn
            if not isinstance(self._clock, VirtualClock):
                self.close()
            elif not (may_hold and self._holds(self._shown)):
                ended = f"{self.settings.camera.shown_source} has ended"
                loss = self._recording.loss
                raise VideoEndedError(f"{ended}. {loss}" if loss else ended)
        if self._frames is None:
            self._frames = self._recording.frames()
            self._coming = next(self._frames)
            self._began_s, self._began = self._clock.now(), datetime.now(UTC)
        while self._coming and self._coming.position_s <= self._clock.now() - self._began_s:
            self._shown, self._coming = self._coming, next(self._frames, None)
        assert self._shown is not None
        return self._shown

    def _holds(self, last: TimedFrame) -> bool:
        """A clip too short to settle any state keeps its last frame on show until it can."""
        steady = self.settings.steady
        settling_s = (steady.pairs - 1) * steady.apart_s
        held_s = self._clock.now() - self._began_s - last.position_s
        return last.position_s < settling_s and held_s <= settling_s + steady.apart_s
