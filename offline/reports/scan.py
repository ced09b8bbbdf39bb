"""The page of a scan: for each region a timeline, a calendar, totals by day, and the episodes."""

import calendar
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple

from nirscene.offline.pairing import Problem
from nirscene.offline.recordings.episodes import Episode
from nirscene.offline.recordings.wording import length_in_words, place_in_words, span_in_words
from nirscene.offline.reports.pages import data_url, write_page
from nirscene.pipeline.states import UNKNOWN

MOST_PICTURES = 5000  # of about 12 KB each; beyond this the shortest episodes go without
_GOLDEN_ANGLE = 137.5  # degrees of hue; these are the colours of the service's page
_TICKS = 4  # intervals along a timeline's axis
_DAY_S = 86_400


class Piece(NamedTuple):
    """The part of an episode that lies in one row of the timeline."""

    number: int  # of the episode, in its section
    state: str
    from_s: float  # along the row: by the clock for a day, or else from the start of the file
    length_s: float


@dataclass
class Row:
    """One day, or the recordings without a time, in a section's timeline and totals."""

    title: str
    pieces: list[Piece] = field(default_factory=list)

    def seconds(self, state: str) -> float:
        return sum(piece.length_s for piece in self.pieces if piece.state == state)

    def shares(self) -> dict[str, float]:
        """Of the time that was seen; of the episodes, if none of them has a length."""
        weights: dict[str, float] = defaultdict(float)
        is_timed = any(piece.length_s for piece in self.pieces)
        for piece in self.pieces:
            weights[piece.state] += piece.length_s if is_timed else 1
        return {state: weight / sum(weights.values()) for state, weight in sorted(weights.items())}


class Axis(NamedTuple):
    """Rows that share a scale."""

    rows: list[Row]
    from_s: float
    length_s: float
    labels: list[str]


class Section:
    """The episodes of one region, or of the whole view."""

    def __init__(self, region: str | None, episodes: list[Episode]) -> None:
        self.region, self.episodes = region, episodes
        self.days: dict[date, Row] = {}
        self._files: dict[str, Row] = {}
        for number, episode in enumerate(episodes):
            if episode.start and episode.end:
                for day, from_s, length_s in _by_day(episode.start, episode.end):
                    row = self.days.setdefault(day, Row(f"{day:%a %Y-%m-%d}"))
                    row.pieces.append(Piece(number, episode.state, from_s, length_s))
            elif episode.first.position_s is not None:
                path, speed = episode.first.recording.path, episode.first.recording.speed
                from_s, length_s = episode.first.position_s * speed, episode.duration_s or 0
                row = self._files.setdefault(path, Row(Path(path).name))
                row.pieces.append(Piece(number, episode.state, from_s, length_s))
        self.days = dict(sorted(self.days.items()))
        self.rows = [*self.days.values(), *self._files.values()]
        self.total = Row("In all", [piece for row in self.rows for piece in row.pieces])

    @property
    def axes(self) -> list[Axis]:
        groups = list(self.days.values()), list(self._files.values())
        return [_axis(rows) for rows in groups if rows]

    def months(self) -> Iterator[tuple[str, list[tuple[int, Row | None]]]]:
        """Each month's name, and its days from a Monday on; day 0 pads the first week."""
        for year, month in dict.fromkeys((day.year, day.month) for day in self.days):
            numbers = calendar.Calendar().itermonthdays(year, month)
            days = [(n, self.days.get(date(year, month, n)) if n else None) for n in numbers]
            yield f"{calendar.month_name[month]} {year}", days


def write_scan_report(
    path: Path,
    model_name: str,
    classes: Sequence[str],
    episodes: Sequence[Episode],
    notes: Iterable[str] = (),
    problems: Iterable[Problem] = (),
) -> None:
    """One file, which needs no network and no script."""
    by_region = defaultdict(list)
    for episode in episodes:
        by_region[episode.region].append(episode)
    seen = {episode.state for episode in episodes}
    states = list(dict.fromkeys([*classes, *sorted(seen - {UNKNOWN})]))
    colours = {
        state: f"hsl({(168 + index * _GOLDEN_ANGLE) % 360} 58% 48%)"
        for index, state in enumerate(states)
    } | {UNKNOWN: "#9aa3af"}
    longest = sorted(episodes, key=lambda episode: -(episode.duration_s or 0))[:MOST_PICTURES]
    if len(longest) < len(episodes):
        notes = [*notes, f"Only the {MOST_PICTURES:,} longest episodes have a picture."]
    shown = set(map(id, longest))
    write_page(
        path,
        "scan.html",
        title=f"What {model_name} saw",
        sections=[Section(region, theirs) for region, theirs in by_region.items()],
        colours={state: colour for state, colour in colours.items() if state in seen},
        notes=notes,
        problems=list(problems),
        picture_of=lambda e: e.picture and id(e) in shown and data_url(e.picture, "image/jpeg"),
        length=length_in_words,
        span=span_in_words,
        place=place_in_words,
    )


def _by_day(start: datetime, end: datetime) -> Iterator[tuple[date, float, float]]:
    """Each local day that the span touches, its seconds past midnight, and its length there."""
    start = start.astimezone()
    while True:
        midnight = datetime.combine(start.date() + timedelta(days=1), time()).astimezone()
        from_s = 3600 * start.hour + 60 * start.minute + start.second + start.microsecond / 1e6
        yield start.date(), from_s, max(0.0, (min(end, midnight) - start).total_seconds())
        if end <= midnight:
            return
        start = midnight


def _axis(rows: list[Row]) -> Axis:
    """The shortest round span that holds every piece."""
    pieces = [piece for row in rows for piece in row.pieces]
    first_s = min(piece.from_s for piece in pieces)
    last_s = max(piece.from_s + piece.length_s for piece in pieces)
    steps_s = [(n * unit_s, unit_s) for unit_s in (1, 60) for n in (1, 2, 5, 10, 15, 20, 30)]
    steps_s += [(hours * 3600, 3600) for hours in (1, 2, 3, 4, 5)]
    from_s, step_s = (
        0.0,
        max(_DAY_S, last_s) / _TICKS if last_s > _DAY_S + 3600 else _DAY_S / _TICKS,
    )
    for candidate_s, unit_s in steps_s:
        if (round_s := first_s // unit_s * unit_s) + _TICKS * candidate_s >= last_s:
            from_s, step_s = round_s, candidate_s
            break
    ticks_s = [round(from_s + tick * step_s) for tick in range(_TICKS + 1)]
    labels = [
        f"{s // 3600:02}:{s // 60 % 60:02}" + (f":{s % 60:02}" * (step_s < 60)) for s in ticks_s
    ]
    return Axis(rows, from_s, _TICKS * step_s, labels)
