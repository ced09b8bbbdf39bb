"""The journal's rows, and the queries that write and read them."""

import sqlite3
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from nirscene.store.journal_clock import Run

MOST_ROWS = 50_000  # in one answer: more than a year of 100 changes a day
_SHORTEST_GAP_S = 0.1  # runs that were split while the service stayed on lie closer than this


@dataclass(frozen=True)
class Change:
    """A change of state to be recorded."""

    time: datetime
    model: str
    previous: str
    state: str
    confidence: float | None = None
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    """One change of state."""

    id: int
    time: datetime
    until: datetime  # the next change, the end of the run, or now
    model: str  # for a region, "RECOGNISER/REGION"
    previous: str
    state: str
    confidence: float | None
    reason: str | None
    has_picture: bool
    has_nir: bool
    corrected: str | None  # the class of the example that a person made of it
    clock_behind: bool  # the clock had gone back, so the times are too early


@dataclass(frozen=True)
class Gap:
    """A time for which the service was off."""

    start: datetime
    end: datetime


@dataclass(frozen=True)
class Period:
    """What happened between two times."""

    now: datetime
    changes: list[Entry]  # oldest first, with those whose state still held at the start
    gaps: list[Gap]
    truncated: bool  # only the newest `MOST_ROWS` changes and gaps are given


# The present run's row is saved seldom, so its values come from memory, as parameters.
_ENTRIES = """
SELECT
    changes.id,
    changes.at_s + iif(run = :id, :offset_s, offset_s) AS time_s,
    coalesce(until_s, iif(run = :id, :last_s, last_s)) + iif(run = :id, :offset_s, offset_s)
        AS ended_s,
    model, previous, state, confidence, reason, has_nir, corrected,
    iif(run = :id, :clock_behind, clock_behind)
FROM changes LEFT JOIN runs ON runs.id = run LEFT JOIN pictures ON name = picture
"""
# A region's changes are kept under "RECOGNISER/REGION", and belong to its recogniser too.
OF_MODEL = "(model = :model OR substr(model, 1, length(:model) + 1) = :model || '/')"
_NOT_HIDDEN = "model NOT LIKE '.%'"  # a deleted recogniser waits in the trash under such a name


def calendar(unix_s: float) -> datetime:
    return datetime.fromtimestamp(unix_s, UTC)


def insert_row(
    database: sqlite3.Connection, run: Run, at_s: float, change: Change, picture: str | None
) -> int:
    """Returns the new row's id."""
    number = database.execute(
        "INSERT INTO changes (run, at_s, picture, model, previous, state, confidence, reason)"
        " VALUES (:run, :at_s, :picture, :model, :previous, :state, :confidence, :reason)",
        vars(change) | {"run": run.id, "at_s": at_s, "picture": picture},
    ).lastrowid
    assert number is not None
    return number


def close_row(database: sqlite3.Connection, number: int, until_s: float) -> None:
    database.execute("UPDATE changes SET until_s = max(at_s, ?) WHERE id = ?", (until_s, number))


def read_entries(
    database: sqlite3.Connection, run: Run, condition: str, most: int, **values: Any
) -> list[Entry]:
    """The newest `most` that meet the SQL `condition`, oldest first. `run` is the present one."""
    query = f"{_ENTRIES} WHERE {_NOT_HIDDEN} AND {condition} ORDER BY changes.id DESC LIMIT {most}"
    return [_entry(*row) for row in database.execute(query, vars(run) | values)][::-1]


def read_period(
    database: sqlite3.Connection, run: Run, model: str | None, start_s: float, end_s: float
) -> Period:
    """The changes and gaps from `start_s` to `end_s` in Unix time, of one recogniser or all."""
    condition = f"(:model IS NULL OR {OF_MODEL}) AND time_s < :end_s AND ended_s >= :start_s"
    changes = read_entries(
        database, run, condition, MOST_ROWS + 1, model=model, start_s=start_s, end_s=end_s
    )
    gaps = _read_gaps(database, run, start_s, end_s)
    truncated = max(len(changes), len(gaps)) > MOST_ROWS
    now = calendar(run.last_s + run.offset_s)
    return Period(now, changes[-MOST_ROWS:], gaps[-MOST_ROWS:], truncated)


def _read_gaps(database: sqlite3.Connection, run: Run, start_s: float, end_s: float) -> list[Gap]:
    """The times that no run covers, from the first run with a believable clock until now.

    Runs can overlap, where a clock was wrong.
    """
    saved = database.execute(
        "SELECT first_s + offset_s, last_s + offset_s, clock_behind FROM runs WHERE id != ?",
        (run.id,),
    )
    now_s = run.last_s + run.offset_s
    gaps, covered_s = [], None
    for began_s, ended_s, clock_behind in sorted(
        [*saved, (run.first_s + run.offset_s, now_s, run.clock_behind)]
    ):
        if covered_s is not None:
            off_s, on_s = max(covered_s, start_s), min(began_s, end_s, now_s)
            if on_s - off_s > _SHORTEST_GAP_S:
                gaps.append(Gap(calendar(off_s), calendar(on_s)))
            covered_s = max(covered_s, ended_s)
        elif not clock_behind:
            covered_s = ended_s
    return gaps


def _entry(
    number: int,
    time_s: float,
    ended_s: float,
    model: str,
    previous: str,
    state: str,
    confidence: float | None,
    reason: str | None,
    has_nir: int | None,
    corrected: str | None,
    clock_behind: int,
) -> Entry:
    return Entry(
        id=number,
        time=calendar(time_s),
        until=calendar(ended_s),
        model=model,
        previous=previous,
        state=state,
        confidence=confidence,
        reason=reason,
        has_picture=has_nir is not None,
        has_nir=bool(has_nir),
        corrected=corrected,
        clock_behind=bool(clock_behind),
    )
