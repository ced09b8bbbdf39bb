"""Make a journal's tables, with what release 0.1.0 or 0.2.0 had kept under recognisers' names."""

import sqlite3
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, TypeAdapter

from nirscene.store.identity import id_from_name
from nirscene.store.journal_clock import SavedRun
from nirscene.store.journal_tables import TABLES, VERSION, track_of, write_last_run

HISTORY = "history.json"  # of release 0.1.0

# In version 1, a row's times were on the journal's clock, and its run had the offset to the
# calendar. The runs of recordings had ids below zero.
_FROM_VERSION_1 = """
INSERT INTO changes
SELECT
    old.id, :track, iif(run > 0, run, NULL), iif(run > 0, at_s, first_s), at_s + offset_s,
    max(at_s, coalesce(until_s, last_s)) + offset_s, clock_behind,
    previous, state, confidence, reason, picture, corrected, example
FROM old JOIN runs ON runs.id = run WHERE model = :model
"""


class _OldChange(BaseModel):
    time: AwareDatetime
    model: str
    previous: str
    state: str


def bring_up_to_date(database: sqlite3.Connection, version: int, history: Path) -> None:
    """From that `version`, where 0 is an empty file. The caller commits it as one transaction."""
    if version == 0:
        database.executescript(f"PRAGMA page_size = 1024; BEGIN; {TABLES}")  # saves are small
        _import_history(database, history)
    elif version == 1:
        database.executescript(f"BEGIN; ALTER TABLE changes RENAME TO old; {TABLES}")
        _import_version_1(database)
    database.execute(f"PRAGMA user_version = {VERSION}")


def _import_version_1(database: sqlite3.Connection) -> None:
    database.execute("CREATE INDEX by_model ON old (model)")
    for (model,) in database.execute("SELECT DISTINCT model FROM old").fetchall():
        database.execute(_FROM_VERSION_1, {"track": _track_named(database, model), "model": model})
    query = "SELECT id, last_s, last_s + offset_s FROM runs WHERE id > 0 ORDER BY id DESC"
    write_last_run(database, SavedRun(*next(database.execute(query), ())))
    database.execute("DROP TABLE old")
    database.execute("DROP TABLE runs")


def _import_history(database: sqlite3.Connection, path: Path) -> None:
    """The file stays, and an unreadable one adds nothing."""
    try:
        changes = TypeAdapter(list[_OldChange]).validate_json(path.read_bytes())
    except (OSError, ValueError):
        return
    run = SavedRun(id=1)
    states: dict[str, str] = {}
    for change in changes:
        unix_s, track = change.time.timestamp(), _track_named(database, change.model)
        # The file does not say when the service was off, but a restart shows: a state is left
        # that was never entered.
        if states.get(change.model, change.previous) != change.previous or unix_s < run.unix_s:
            run, states = SavedRun(run.id + 1), {}
        run, states[change.model] = SavedRun(run.id, 0, unix_s), change.state
        database.execute(
            "UPDATE changes SET until_s = ?"
            " WHERE id IN (SELECT max(id) FROM changes WHERE run = ? GROUP BY track)",
            (unix_s, run.id),
        )
        database.execute(
            "INSERT INTO changes (track, run, at_s, time_s, until_s, clock_behind, previous, state)"
            " VALUES (?, ?, 0, ?, ?, false, ?, ?)",
            (track, run.id, unix_s, unix_s, change.previous, change.state),
        )
    write_last_run(database, run)


def _track_named(database: sqlite3.Connection, model: str) -> int:
    """A recogniser in the trash was named by a dot and its id."""
    name, _, region = model.partition("/")
    if name.startswith("."):
        return track_of(database, name[1:], region, "")
    return track_of(database, id_from_name(name), region, name)
