"""A fair sample of what recordings show, in time and memory that do not grow with their length."""

import random
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TypeVar

from nirscene.offline.pairing import Problem
from nirscene.offline.recordings.catalogue import Recording
from nirscene.offline.recordings.moments import Moment, problem_with, video_moments
from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.describer import enough_px
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.settings import Settings

_KEYFRAMES_APART_S = 2.0  # as most cameras write them

Kept = TypeVar("Kept")


class Share(NamedTuple):
    """A recording, and how many of its views a sample has room for."""

    recording: Recording
    views: int

    def read(self, settings: Settings) -> Iterator[tuple[Moment, Pair] | Problem]:
        """The picture, or views from all along the video; and what could not be read."""
        try:
            if self.recording.is_video:
                yield from self._along_video(enough_px(settings))
            else:
                yield (moment := Moment(self.recording)), moment.read(settings)
        except InputError as error:
            yield problem_with(self.recording, error)

    def _along_video(self, short_side_px: int) -> Iterator[tuple[Moment, Pair] | Problem]:
        """Keyframes if they are enough; otherwise the last change of view in each equal part."""
        from nirscene.offline.recordings.video import Video  # pictures need no PyAV

        with Video(Path(self.recording.path)) as video:
            part_s, frame = video.measure_length_s() / self.views, None
            if part_s >= _KEYFRAMES_APART_S:
                for position_s, frame in video.keyframes(part_s):
                    picture = video.picture(frame, short_side_px)
                    yield Moment(self.recording, position_s), Pair(picture, None)
        if frame:
            return

        def part_of(entry: tuple[Moment, Pair] | Problem) -> int | None:
            if isinstance(entry, Problem):
                return None
            return min(int((entry[0].position_s or 0) / (part_s or 1)), self.views - 1)

        for _, entries in groupby(video_moments(self.recording, short_side_px), part_of):
            yield deque(entries, maxlen=1)[0]


def shares_of(recordings: Sequence[Recording], most: int) -> list[Share]:
    """Divide `most` views among the recordings, or among a random choice if there are more."""
    count = min(len(recordings), most)
    places = random.Random(0).sample(range(len(recordings)), count)
    chosen = [recordings[place] for place in sorted(places)]
    videos = sum(recording.is_video for recording in chosen)
    return [Share(each, 1 + (most - count) // videos if each.is_video else 1) for each in chosen]


def sample_views(
    recordings: Sequence[Recording],
    settings: Settings,
    most: int,
    keep: Callable[[Pair], Kept],
    progress: Progress,
) -> tuple[list[tuple[Moment, Kept]], list[Problem]]:
    """What `keep` makes of at most `most` pairs, read on all cores; and the bad files."""

    def read(share: Share) -> list[tuple[Moment, Kept] | Problem]:
        try:
            return [
                e if isinstance(e, Problem) else (e[0], keep(e[1])) for e in share.read(settings)
            ]
        except InputError as error:
            return [problem_with(share.recording, error)]

    results = in_parallel(read, shares_of(recordings, most), "Reading the unlabelled", progress)
    entries = [entry for result in results for entry in result]
    problems = [entry for entry in entries if isinstance(entry, Problem)]
    return [entry for entry in entries if not isinstance(entry, Problem)], problems
