"""Recordings as a camera. On a virtual clock they play as fast as they can be read."""

from collections.abc import Collection, Generator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from nirscene.device.captured import CapturedPair, Glance
from nirscene.device.clock import VirtualClock
from nirscene.device.errors import VideoEndedError
from nirscene.device.frames import Band
from nirscene.device.rig import Hardware
from nirscene.device.settings import RigSettings
from nirscene.device.source import Notice, PlainSource, Stretch, Watch
from nirscene.device.sources.pictures import colour_pair, colour_watch, turned
from nirscene.live.playlist import Frame, Playlist
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.registration import align

_MOST_NOTICES = 10  # about the latest files that could not be read


class RecordedSource(PlainSource):
    """On a virtual clock, pairs have their true times, and it ends with `VideoEndedError`.

    On the real one it stands in for a camera: pairs are dated now, and it starts again.
    """

    def __init__(self, settings: RigSettings, hardware: Hardware) -> None:
        super().__init__(settings, hardware)
        self._clock = hardware.clock
        self._is_hurried = isinstance(self._clock, VirtualClock)
        self._playlist = Playlist(settings)
        self._frames: Generator[Frame, None, None] | None = None
        self._shown: Frame | None = None
        self._coming: Frame | None = None
        self._taken: Frame | None = None
        self._reference: Glance | None = None
        self._began_s, self._began = 0.0, datetime.now(UTC)

    @property
    def has_nir(self) -> bool:
        return any(recording.nir_path for recording in self._playlist.recordings[:1])

    @property
    def notices(self) -> tuple[Notice, ...]:
        latest = list(self._playlist.problems)[-_MOST_NOTICES:] if self._shown else []
        return tuple(Notice("damaged", f"{problem}.") for problem in latest)

    @property
    def stretch(self) -> Stretch | None:
        if not (self._is_hurried and self._shown):
            return None
        return Stretch(self._shown.stretch_start or self._began, self._time_of(self._shown))

    def take(self, *, asked: bool = False, back_to_back: bool = False) -> CapturedPair:
        """Waits for the next frame rather than give one twice."""
        while (shown := self._play()) is self._taken and self._coming:
            self._clock.sleep(self._began_s + self._coming.turn_s - self._clock.now() + 1e-6)
        self._taken, pair, position_s = shown, self._upright(shown), shown.moment.position_s
        self._reference = Glance(pair.rgb)
        details: dict[str, Any] = {"time": self._time_of(shown)}
        if position_s is not None:
            details["metadata"] = {"position_s": round(position_s, 3)}
        if pair.nir is None:
            return colour_pair(pair.rgb, **details)
        return CapturedPair(pair.rgb, pair.nir, alignment=align(pair), **details)

    def watch(self, bands: Collection[Band], *, stay: bool = False) -> Watch:
        watch = colour_watch(self._reference, self.settings)
        if self._taken and not self._taken.moment.recording.is_video:  # no picture goes unseen
            return replace(watch, longest_s=self.settings.steady.apart_s)
        return watch

    def glance(self) -> Glance:
        return Glance(self._upright(self._play()).rgb)

    def close(self) -> None:
        if self._frames:
            self._frames.close()
        self._frames = self._shown = self._coming = self._taken = None

    def _play(self) -> Frame:
        """The frame that is on show at the clock's time."""
        if self._shown and self._coming is None:  # the last frame has had its turn
            if self._is_hurried:
                ended = f"{self.settings.camera.shown_source} has ended"
                raise VideoEndedError(". ".join([ended, *(n.message for n in self.notices[-1:])]))
            self.close()
        if self._frames is None:
            self._frames = self._playlist.frames()
            self._shown = self._coming = next(self._frames)
            self._began_s, self._began = self._clock.now(), datetime.now(UTC)
        while self._coming and self._coming.turn_s <= self._clock.now() - self._began_s:
            self._shown, self._coming = self._coming, next(self._frames, None)
        assert self._shown is not None
        return self._shown

    def _time_of(self, frame: Frame) -> datetime:
        true_time = frame.moment.time if self._is_hurried else None
        return (true_time or self._began + timedelta(seconds=frame.turn_s)).astimezone(UTC)

    def _upright(self, frame: Frame) -> Pair:
        pair, degrees = frame.pair(), self.settings.camera.rotation
        return Pair(
            turned(pair.rgb, degrees), None if pair.nir is None else turned(pair.nir, degrees)
        )
