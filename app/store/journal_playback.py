"""Changes of state in recordings, which are journalled at the times when they really happened.

Each stretch of recordings without a gap is a run of its own, whose offset leads to the past. Such
runs have ids below zero, so that the next start of the service never takes one for its last run.
"""

import sqlite3
from dataclasses import astuple, dataclass, field, replace
from datetime import datetime
from typing import Self

from nirscene.store.journal_clock import Run
from nirscene.store.journal_rows import Change, close_row, insert_row


@dataclass
class Playback:
    """One camera's present stretch. Its rows are saved with the journal's next commit."""

    database: sqlite3.Connection
    start: datetime
    run: Run
    rows: dict[str, tuple[int, Change]] = field(default_factory=dict)  # each recogniser's last

    @classmethod
    def begin(
        cls, database: sqlite3.Connection, start: datetime, now_s: float, before: Self | None
    ) -> Self:
        """`now_s` is on the journal's clock, by which rows age. States carry over from `before`."""
        lowest = database.execute("SELECT min(min(id), 0) FROM runs").fetchone()[0] or 0
        playback = cls(database, start, Run(lowest - 1, now_s, now_s, start.timestamp() - now_s))
        playback.reach(start)
        for _, change in before.rows.values() if before else ():
            playback.insert(replace(change, time=start, previous=change.state), None)
        return playback

    def reach(self, time: datetime) -> None:
        """Note that the stretch lasts at least until then."""
        self.run.last_s = max(self.run.last_s, time.timestamp() - self.run.offset_s)
        self.database.execute("REPLACE INTO runs VALUES (?, ?, ?, ?, ?)", astuple(self.run))

    def insert(self, change: Change, picture: str | None) -> None:
        self.reach(change.time)
        at_s = self.run.last_s
        if last := self.rows.get(change.model):
            close_row(self.database, last[0], at_s)
        self.rows[change.model] = insert_row(self.database, self.run, at_s, change, picture), change
