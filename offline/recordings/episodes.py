"""Join what was seen in each picture and video into episodes: stretches of one state."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby, pairwise
from statistics import median
from typing import Any

from nirscene.offline.recordings.catalogue import Recording
from nirscene.offline.recordings.moments import Moment
from nirscene.pipeline.states import UNKNOWN

_SEAM_S = 5.0  # two videos this close together are one recording, cut into files
_MISSED_PICTURES = 5  # a pause of more than this many usual intervals is a gap


@dataclass(frozen=True, slots=True)
class Episode:
    """A stretch of one state, in one region or in the whole view."""

    region: str | None
    state: str
    first: Moment
    until: Moment  # where the next state begins, or else the last that was seen of this one
    confidence: float  # the highest that the model had in it
    reason: str | None = None  # why the state is unknown
    picture: bytes | None = None  # a small JPEG of the surest moment, if one was asked for
    may_flicker: bool = False  # it is from ordinary video, where a passer-by can mislead a model

    @property
    def start(self) -> datetime | None:
        return self.first.time

    @property
    def end(self) -> datetime | None:
        return self.until.time

    @property
    def duration_s(self) -> float | None:
        """None for pictures that have no times."""
        if self.start and self.end:
            return max(0.0, (self.end - self.start).total_seconds())
        if self.first.position_s is None or self.until.position_s is None:
            return None
        return (self.until.position_s - self.first.position_s) * self.first.recording.speed

    def as_dict(self) -> dict[str, Any]:
        def rounded(seconds: float | None) -> float | None:
            return None if seconds is None else round(seconds, 2)

        return {
            "start": self.start and self.start.astimezone().isoformat(timespec="seconds"),
            "end": self.end and self.end.astimezone().isoformat(timespec="seconds"),
            "duration_s": rounded(self.duration_s),
            "region": self.region,
            "state": self.state,
            "confidence": round(self.confidence, 4),
            "reason": self.reason,
            "path": self.first.recording.path,
            "position_s": rounded(self.first.position_s),
            "end_path": self.until.recording.path,
            "end_position_s": rounded(self.until.position_s),
        }

    def followed_by(self, later: "Episode") -> "Episode":
        """Both as one episode, in this one's state."""
        is_surer = later.state == self.state and later.confidence > self.confidence
        return replace(later if is_surer else self, first=self.first, until=later.until)


class Timeline:
    """The episodes of one region. Give it each recording's own, in the catalogue's order."""

    def __init__(self, longest_pause_s: float) -> None:
        self._longest_pause_s = longest_pause_s
        self._stretches: list[list[Episode]] = []  # between which nothing was recorded

    def add(self, episodes: Sequence[Episode]) -> None:
        last = self._stretches[-1][-1].until if self._stretches else None
        if not (last and follows_on(last, episodes[0].first, self._longest_pause_s)):
            self._stretches.append([])
        for episode in episodes:
            extend(self._stretches[-1], episode)

    def episodes(self, shortest_s: float) -> Iterator[Episode]:
        """In ordinary video, a state that lasts under `shortest_s` is not an episode."""
        for stretch in self._stretches:
            yield from _without_flicker(stretch, shortest_s)


def follows_on(last: Moment, first: Moment, longest_pause_s: float) -> bool:
    """Whether there is no gap between the end of one recording and the start of the next."""
    if last.time is None or first.time is None:
        both_undated = last.time is first.time
        return both_undated and not (last.recording.is_video or first.recording.is_video)
    pause_s = (first.time - last.time).total_seconds()
    return abs(pause_s) <= (_SEAM_S if last.recording.is_video else longest_pause_s)


def extend(episodes: list[Episode], episode: Episode) -> None:
    """Add an episode that follows the last of `episodes` without a gap."""
    if episodes and episodes[-1].state == episode.state:
        episodes[-1] = episodes[-1].followed_by(episode)
    else:
        episodes[-1:] = [*(replace(last, until=episode.first) for last in episodes[-1:]), episode]


def longest_pause_s(recordings: Iterable[Recording]) -> float:
    """How long a picture stands for the view, at most, while waiting for the next."""
    times = [each.start for each in recordings if each.start and not each.is_video]
    pauses_s = [(later - time).total_seconds() for time, later in pairwise(times) if later > time]
    return _MISSED_PICTURES * median(pauses_s or [0])


def _without_flicker(stretch: list[Episode], shortest_s: float) -> list[Episode]:
    """A brief flicker goes to the episode beside it, and a long one is unknown."""

    def length_s(episode: Episode) -> float:
        return episode.duration_s or 0

    confirmed: list[Episode] = []
    for is_brief, group in groupby(stretch, lambda e: e.may_flicker and length_s(e) < shortest_s):
        episodes = list(group)
        if is_brief:
            whole = replace(episodes[0], until=episodes[-1].until)
            if length_s(whole) >= 2 * shortest_s:
                episodes = [replace(whole, state=UNKNOWN, reason="keeps changing")]
            else:
                is_first = not confirmed and len(episodes) < len(stretch)
                beside = stretch[len(episodes)] if is_first else max(episodes, key=length_s)
                like = confirmed[-1] if confirmed else beside
                episodes = [replace(like, first=whole.first, until=whole.until)]
        for episode in episodes:
            extend(confirmed, episode)
    return confirmed
