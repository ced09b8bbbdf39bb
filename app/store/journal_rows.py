"""Read the journal. For each recogniser and region, every moment is a state or a gap, once.

Only states are stored. The gaps are whatever time they leave over, so none can be missing.
"""

import heapq
import math
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, pairwise
from operator import itemgetter
from typing import Literal, NamedTuple

from nirscene.store.journal_clock import Run
from nirscene.store.journal_tables import STILL_HOLDS

MOST_ROWS = 50_000  # in one `Period`: more than a year of 100 changes a day
Names = Mapping[str, str | None]  # of the recognisers, by id; None for one in the trash


@dataclass(frozen=True, slots=True)
class Entry:
    """One change of state."""

    id: int
    time: datetime
    until: datetime  # the next change or gap, or now
    model: str  # for a region, "RECOGNISER/REGION"
    previous: str
    state: str
    confidence: float | None
    reason: str | None
    has_picture: bool
    has_nir: bool
    corrected: str | None  # the class of the example that a person made of it
    clock_behind: bool  # the clock had gone back, so the times are too early


@dataclass(frozen=True, slots=True)
class Gap:
    """A time for which a recogniser or region has no state."""

    start: datetime  # like `end`, cut to the period that was asked for
    end: datetime
    model: str
    reason: Literal["service off", "not watched"]
    time: datetime | None  # with `until`, the whole gap; None if no state came before it
    until: datetime


@dataclass(frozen=True)
class Period:
    """What happened between two times."""

    now: datetime
    changes: list[Entry]  # oldest first, with those whose state still held at the start
    gaps: list[Gap]
    truncated: bool  # only the newest `MOST_ROWS` changes and gaps are given


class _Row(NamedTuple):
    id: int
    track: int
    run: int | None
    time_s: float
    until_s: float
    previous: str
    state: str
    confidence: float | None
    reason: str | None
    has_nir: int | None  # None without a picture
    corrected: str | None
    clock_behind: int


_ROWS = f"""
SELECT
    id, track, run, time_s, iif(until_s = {STILL_HOLDS}, max(time_s, ?), until_s) AS ended_s,
    previous, state, confidence, reason, has_nir, corrected, clock_behind
FROM changes LEFT JOIN pictures ON name = picture
"""


class Reader:
    """The journal as it is at one moment of `run`, under the recognisers' present `names`."""

    def __init__(self, database: sqlite3.Connection, run: Run, names: Names) -> None:
        self._database, self._run_id, self._now_s = database, run.id, run.unix_s
        self._models = _shown_names(database, names)  # by track

    def latest(self, most: int) -> list[Entry]:
        """The `most` changes that were written last, oldest first."""
        shown = _listed(self._models)
        rows = self._rows(f"+track IN ({shown}) ORDER BY changes.at_s DESC, id DESC LIMIT ?", most)
        return [self._entry(row, row.time_s, row.until_s) for row in rows][::-1]

    def entry(self, number: int) -> Entry | None:
        rows = (row for row in self._rows("id = ?", number) if row.track in self._models)
        return next((self._entry(row, row.time_s, row.until_s) for row in rows), None)

    def timeline(
        self, model: str | None, start: datetime | None, end: datetime | None
    ) -> Iterator[Entry | Gap]:
        """The states and gaps of that period by time, of one recogniser or region or of all."""
        return self._timeline(self._tracks_of(model), *unix_span(start, end))

    def period(
        self, model: str | None = None, start: datetime | None = None, end: datetime | None = None
    ) -> Period:
        tracks, (start_s, end_s) = self._tracks_of(model), unix_span(start, end)
        too_old = self._database.execute(  # spares reading what would only be dropped
            f"SELECT until_s FROM changes WHERE track IN ({_listed(tracks)})"
            " AND until_s > ? AND time_s < ? ORDER BY until_s DESC LIMIT 1 OFFSET ?",
            (start_s, end_s, MOST_ROWS),
        ).fetchone()
        rows = list(self._timeline(tracks, too_old[0] if too_old else start_s, end_s))
        newest, truncated = rows[-MOST_ROWS:], bool(too_old) or len(rows) > MOST_ROWS
        changes = [each for each in newest if isinstance(each, Entry)]
        gaps = [each for each in newest if isinstance(each, Gap)]
        return Period(_calendar(self._now_s), changes, gaps, truncated)

    def _tracks_of(self, model: str | None) -> list[int]:
        names = self._models.items()
        return [track for track, name in names if model in (None, name, name.partition("/")[0])]

    def _timeline(self, tracks: list[int], start_s: float, end_s: float) -> Iterator[Entry | Gap]:
        timelines = (self._timeline_of(track, start_s, end_s) for track in tracks)
        return map(itemgetter(1), heapq.merge(*timelines, key=itemgetter(0)))

    def _timeline_of(
        self, track: int, start_s: float, end_s: float
    ) -> Iterator[tuple[float, Entry | Gap]]:
        """Each with the time at which it begins."""
        before = self._rows("track = ? AND until_s <= ? ORDER BY until_s DESC", track, start_s)
        within = self._rows(
            "track = ? AND until_s >= ? AND time_s < ? AND (ended_s > ?3 OR time_s >= ?3)"
            " ORDER BY time_s, id",
            *(track, start_s, end_s),
        )
        after = self._rows(
            "track = ? AND until_s >= ? AND time_s >= ?3 ORDER BY until_s", track, end_s
        )
        last = next(before, None)
        covered_s = last.until_s if last else -math.inf
        for row, from_s, to_s in chain(_without_overlap(within), [(None, math.inf, math.inf)]):
            off_s, on_s = max(covered_s, start_s), min(from_s, end_s, self._now_s)
            if on_s - off_s > 1e-6 and off_s > -math.inf:
                yield off_s, self._gap(track, off_s, on_s, last, row or next(after, None))
            if row and from_s < end_s and (to_s > start_s or from_s >= start_s):
                yield from_s, self._entry(row, from_s, to_s)
            last, covered_s = row, to_s

    def _rows(self, condition: str, *values: float) -> Iterator[_Row]:
        query = f"{_ROWS} WHERE {condition}"
        return map(_Row._make, self._database.execute(query, (self._now_s, *values)))

    def _gap(
        self, track: int, start_s: float, end_s: float, before: _Row | None, after: _Row | None
    ) -> Gap:
        restarted = before and before.run != (after.run if after else self._run_id)
        return Gap(
            start=_calendar(start_s),
            end=_calendar(end_s),
            model=self._models[track],
            reason="service off" if restarted else "not watched",
            time=_calendar(before.until_s) if before else None,
            until=_calendar(min(after.time_s, self._now_s) if after else self._now_s),
        )

    def _entry(self, row: _Row, from_s: float, to_s: float) -> Entry:
        return Entry(
            id=row.id,
            time=_calendar(from_s),
            until=_calendar(to_s),
            model=self._models[row.track],
            previous=row.previous if from_s == row.time_s else row.state,
            state=row.state,
            confidence=row.confidence,
            reason=row.reason,
            has_picture=row.has_nir is not None,
            has_nir=bool(row.has_nir),
            corrected=row.corrected,
            clock_behind=bool(row.clock_behind),
        )


def _without_overlap(rows: Iterable[_Row]) -> Iterator[tuple[_Row, float, float]]:
    """Each of these rows, which are in order of time, with the times between which it counts.

    Rows overlap after a wrong clock, or a recording that was played twice. The one that began
    last counts, and an earlier one goes on afterwards if it lasts longer.
    """
    unfinished: list[_Row] = []
    for row, following in pairwise(chain(rows, [None])):
        assert row is not None
        next_s = following.time_s if following else math.inf
        reached_s = min(row.until_s, next_s)
        if not (row.run is None and row.time_s == next_s):  # unless the same recording follows
            yield row, row.time_s, reached_s
        for earlier in reversed(unfinished):
            if (to_s := min(earlier.until_s, next_s)) > reached_s:
                yield earlier, reached_s, to_s
                reached_s = to_s
        unfinished = [each for each in (*unfinished, row) if each.until_s > next_s]


def _shown_names(database: sqlite3.Connection, names: Names) -> dict[int, str]:
    """The present name of each track that is shown.

    A model that is not here now, as one given with `--model` may be, keeps its name until a
    recogniser takes it.
    """
    tracks = database.execute("SELECT * FROM tracks ORDER BY id").fetchall()
    absent = {name: owner for _, owner, _, name in tracks if owner not in names}
    shown = {owner: name for name, owner in absent.items() if name not in names.values()}
    shown |= {owner: name for owner, name in names.items() if name}
    return {
        track: f"{shown[owner]}/{region}" if region else shown[owner]
        for track, owner, region, _ in tracks
        if shown.get(owner)
    }


def unix_span(start: datetime | None, end: datetime | None) -> tuple[float, float]:
    return start.timestamp() if start else -math.inf, end.timestamp() if end else math.inf


def _listed(tracks: Iterable[int]) -> str:
    return ", ".join(map(str, tracks))


def _calendar(unix_s: float) -> datetime:
    return datetime.fromtimestamp(unix_s, UTC)
