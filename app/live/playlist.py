"""Recordings as one series of frames, each with its turn in the playback and its true time."""

import os
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path

from nirscene.device.settings import RigSettings
from nirscene.offline.images import read_pair
from nirscene.offline.pairing import PairFiles, Problem, is_picture
from nirscene.offline.recordings.catalogue import Recording, find_recordings, recording_of
from nirscene.offline.recordings.episodes import follows_on, longest_pause_s
from nirscene.offline.recordings.moments import Moment, problem_with
from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.view import fit_within, shrink

_HOLD_STEP_S = 0.5


@dataclass(frozen=True, eq=False)
class Frame:
    """What is on show from `turn_s` on."""

    turn_s: float  # from the start of the playback, which leaves out the gaps between recordings
    moment: Moment
    stretch_start: datetime | None  # the true time since which there has been no gap
    pair: Callable[[], Pair]  # most frames of a video are never looked at


class Playlist:
    """The file or folder that the settings name. `problems` grows as its frames are read."""

    def __init__(self, settings: RigSettings) -> None:
        self._settings, self._path = settings, Path(settings.camera.source)
        self.problems: dict[Problem, None] = {}

    @cached_property
    def recordings(self) -> list[Recording]:
        # The methods of `Path` would raise on a name that is too long, and repeat it.
        if os.path.isfile(self._path) and not is_picture(self._path):  # noqa: PTH113
            return [recording_of(PairFiles(self._path), is_video=True)]
        if not os.path.exists(self._path):  # noqa: PTH110
            return []
        catalogue = find_recordings([self._path])
        self.problems |= dict.fromkeys(catalogue.problems)
        return catalogue.recordings

    def frames(self) -> Generator[Frame, None, None]:
        """At least one, or an `InputError`. A file that cannot be read is passed over."""
        pause_s, last = longest_pause_s(self.recordings), None
        for recording in self.recordings:
            turn_s, stretch_start = last.turn_s + _HOLD_STEP_S if last else 0, recording.start
            if last and follows_on(last.moment, Moment(recording), pause_s):
                stretch_start = last.stretch_start
            try:
                for own_s, moment, pair in self._frames_of(recording):
                    yield (last := Frame(turn_s + own_s, moment, stretch_start, pair))
            except InputError as error:
                self.problems[problem_with(recording, error)] = None
                continue
            assert last is not None
            yield from (held := list(self._held(last, last.turn_s - turn_s)))
            last = held[-1] if held else last
        if last is None:
            self.__dict__.pop("recordings")  # it may be there at the next try
            absent = (
                f"{self._settings.camera.shown_source}: no such video file or folder. A camera is "
                "pi, /dev/videoN, or an address that begins with rtsp:// or http://"
            )
            raise InputError(str(next(iter(self.problems), absent)))

    def _frames_of(
        self, recording: Recording
    ) -> Iterator[tuple[float, Moment, Callable[[], Pair]]]:
        width_px = self._settings.camera.width_px
        if not recording.is_video:
            read = read_pair(recording.files, short_side_px=width_px)
            pair = Pair(_fitted(read.rgb, width_px), None)
            pair = pair if read.nir is None else replace(pair, nir=_fitted(read.nir, width_px))
            yield 0, Moment(recording), lambda: pair
            return
        from nirscene.offline.recordings.video import TimedFrame, Video  # pictures need no PyAV

        def pair_of(timed: TimedFrame) -> Pair:
            return Pair(video.picture_within(timed.frame, width_px), None)

        with Video(Path(recording.path)) as video:
            timed = None
            for timed in video.frames():
                moment = Moment(recording, timed.position_s)
                yield timed.position_s, moment, partial(pair_of, timed)
            if timed is None:
                raise InputError("holds no picture that can be decoded")
            if video.loss:
                self.problems[Problem(Path(recording.path), video.loss)] = None

    def _held(self, last: Frame, shown_s: float) -> Iterator[Frame]:
        """A picture, or a clip too short to settle any state, stays on show until it can."""
        confirm = self._settings.steady
        settling_s = (confirm.pairs - 1) * confirm.apart_s
        if self._settings.pace.mode != "continuous" and shown_s < settling_s:
            for step in range(1, int((settling_s + confirm.apart_s) / _HOLD_STEP_S) + 1):
                yield replace(last, turn_s=last.turn_s + step * _HOLD_STEP_S)


def _fitted(image: Bytes, long_side_px: int) -> Bytes:
    height, width = image.shape[:2]
    return shrink(image, fit_within(width, height, min(long_side_px, max(width, height))))
