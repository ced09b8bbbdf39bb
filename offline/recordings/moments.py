"""The pairs that recordings hold, and a way back to each."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from nirscene.offline.images import naming, read_for
from nirscene.offline.pairing import Problem
from nirscene.offline.recordings.catalogue import Recording
from nirscene.pipeline.describer import enough_px
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.settings import Settings


@dataclass(frozen=True, slots=True)
class Moment:
    """Where one pair is: a picture, or a frame of a video. It holds no pixels."""

    recording: Recording
    position_s: float | None = None  # in a video, from its first frame

    @property
    def path(self) -> Path:
        return Path(self.recording.path)

    @property
    def time(self) -> datetime | None:
        start = self.recording.start
        return start and start + timedelta(seconds=(self.position_s or 0) * self.recording.speed)

    def read(self, settings: Settings) -> Pair:
        """The pair, no larger than these settings call for; or an `InputError` that names it."""
        if self.position_s is None:
            return read_for(self.recording.files, settings)
        return self.read_frame(enough_px(settings))

    def read_frame(self, short_side_px: int) -> Pair:
        """Of a video, shrunk to about that short side if it is larger."""
        from nirscene.offline.recordings.video import Video  # pictures need no PyAV

        with naming(self.path), Video(self.path) as video:
            frame = video.frame_at(self.position_s or 0).frame
            return Pair(video.picture(frame, short_side_px), None)


def video_moments(
    recording: Recording, short_side_px: int
) -> Iterator[tuple[Moment, Pair] | Problem]:
    """A frame wherever the view changes, and then what could not be read."""
    from nirscene.offline.recordings.sampling import Sampler, is_time_lapse
    from nirscene.offline.recordings.video import Video

    try:
        with Video(path := Path(recording.path)) as video:
            sampler = Sampler(
                video,
                lambda frame: Pair(video.picture(frame, short_side_px), None),
                every_frame=is_time_lapse(path),
            )
            for position_s, pair in sampler.samples():
                yield Moment(recording, position_s), pair
            if video.loss:
                yield Problem(path, video.loss)
    except InputError as error:
        yield problem_with(recording, error)


def problem_with(recording: Recording, error: InputError) -> Problem:
    return Problem(Path(recording.path), str(error).removeprefix(f"{recording.path}: "))
