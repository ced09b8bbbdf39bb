"""Find the videos and pictures among paths, and put them in the order in which they were taken."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from nirscene.offline.pairing import NOT_A_PICTURE, Listing, PairFiles, Problem, scan
from nirscene.offline.times import TimeTaken, time_begun, time_taken
from nirscene.offline.work import Progress, no_progress
from nirscene.pipeline.errors import InputError

VIDEO_SUFFIXES = frozenset({
    ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg",
    ".flv", ".wmv", ".asf", ".3gp", ".ogv", ".dav", ".h264", ".264", ".h265", ".265", ".hevc",
    ".mjpeg", ".mjpg",
})  # fmt: skip


@dataclass(frozen=True, slots=True)
class Recording:
    """A video, a picture, or the two halves of a pair. Paths are text, which takes less memory."""

    path: str
    nir_path: str | None
    start: datetime | None  # with an offset; None if nothing says when it was taken
    is_video: bool
    speed: float = 1.0  # true seconds in each second of a video

    @property
    def files(self) -> PairFiles:
        return PairFiles(Path(self.path), Path(self.nir_path) if self.nir_path else None)


@dataclass(frozen=True)
class Catalogue:
    """What a search met."""

    recordings: list[Recording]  # oldest first; then those without a time, in order of name
    problems: list[Problem]  # paths that were meant to be read, and cannot be
    passed_over: list[Problem]  # every other file in the folders


def is_video(path: Path) -> bool:
    """By its suffix."""
    return path.suffix.lower() in VIDEO_SUFFIXES


def find_recordings(paths: Iterable[Path], progress: Progress = no_progress) -> Catalogue:
    """Folders are searched, and either half of a pair finds the other."""
    listing, videos = list_with_videos(paths)
    pictures = [entry for entry in listing.found if isinstance(entry, PairFiles)]
    recordings = []
    for done, files in enumerate([*pictures, *map(PairFiles, videos)]):
        progress("Reading times", done, len(pictures) + len(videos))
        recordings.append(recording_of(files, is_video=done >= len(pictures)))
    recordings.sort(key=_order)
    problems = [entry for entry in listing.found if isinstance(entry, Problem)]
    passed_over = [entry for entry in listing.passed_over if entry.path.suffix != ".json"]
    return Catalogue(recordings, problems, passed_over)


def list_with_videos(paths: Iterable[Path]) -> tuple[Listing, list[Path]]:
    """What `pairing.scan` finds, less the videos; and those."""
    listing = scan(paths)
    named = [e.visible for e in listing.found if isinstance(e, PairFiles) and is_video(e.visible)]
    met = [e.path for e in listing.passed_over if e.cause == NOT_A_PICTURE and is_video(e.path)]
    videos = dict.fromkeys([*named, *met])
    # A folder of videos is not at fault for holding no pictures.
    dealt_with = {place for video in videos for place in (video, *video.parents)}
    found = [
        entry
        for entry in listing.found
        if (entry.path if isinstance(entry, Problem) else entry.visible) not in dealt_with
    ]
    passed_over = [entry for entry in listing.passed_over if entry.path not in videos]
    return Listing(found, passed_over), list(videos)


def recording_of(files: PairFiles, *, is_video: bool) -> Recording:
    taken = _time_of_video(files.visible) if is_video else time_taken(files.visible)
    start = None
    with suppress(OverflowError, ValueError):  # such as the year 1 in a sidecar
        start = taken.moment if taken else None
    return Recording(str(files.visible), str(files.nir) if files.nir else None, start, is_video)


def _time_of_video(path: Path) -> TimeTaken | None:
    def read() -> tuple[Mapping[str, str], float]:
        from nirscene.offline.recordings.video import Video  # pictures need no PyAV

        with suppress(InputError), Video(path) as video:  # whoever reads it reports the damage
            return video.tags, video.stated_length_s
        return {}, 0

    return time_begun(path, read)


def _order(recording: Recording) -> tuple[float, str]:
    """By time, and then by name with 9 before 10."""
    time_s = recording.start.timestamp() if recording.start else math.inf
    return time_s, re.sub(r"\d+", lambda number: number[0].zfill(12), recording.path)
