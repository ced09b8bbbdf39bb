"""Bring the changes in `history.json`, which release 0.1.0 kept, into a new journal."""

import sqlite3
from dataclasses import astuple
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, TypeAdapter

from nirscene.store.journal_clock import Run

HISTORY = "history.json"


class _OldChange(BaseModel):
    time: AwareDatetime
    model: str
    previous: str
    state: str


def import_history(path: Path, database: sqlite3.Connection) -> None:
    """Add the file's changes to `database`. The file stays, and an unreadable one adds nothing."""
    try:
        changes = TypeAdapter(list[_OldChange]).validate_json(path.read_bytes())
    except (OSError, ValueError):
        return
    run: Run | None = None
    states: dict[str, str] = {}
    for change in changes:
        unix_s = change.time.timestamp()
        # The file does not say when the service was off, but a restart shows: a state is left
        # that was never entered.
        restarted = states.get(change.model, change.previous) != change.previous
        if run is None or restarted or unix_s < run.last_s + run.offset_s:
            run, states = Run.after(run, unix_s), {}
        run.last_s, states[change.model] = unix_s - run.offset_s, change.state
        database.execute("REPLACE INTO runs VALUES (?, ?, ?, ?, ?)", astuple(run))
        database.execute(
            "UPDATE changes SET until_s = ? WHERE run = ? AND model = ? AND until_s IS NULL",
            (run.last_s, run.id, change.model),
        )
        database.execute(
            "INSERT INTO changes (run, at_s, model, previous, state) VALUES (?, ?, ?, ?, ?)",
            (run.id, run.last_s, change.model, change.previous, change.state),
        )
