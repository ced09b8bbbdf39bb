"""The journal's tables, and the few statements that everything which writes them shares."""

import sqlite3
from dataclasses import astuple

from nirscene.store.journal_clock import SavedRun

VERSION = 2
STILL_HOLDS = "9e999"  # infinity, as the `until_s` of a state that has not ended
# `at_s` and `last_s` are on the journal's own clock, which `journal_clock` explains.
TABLES = """
CREATE TABLE last_run (id INTEGER NOT NULL, last_s REAL NOT NULL, unix_s REAL NOT NULL);
INSERT INTO last_run VALUES (0, 0, 0);
CREATE TABLE tracks (  -- whatever has a state of its own: a recogniser, or one of its regions
    id INTEGER PRIMARY KEY,
    owner TEXT NOT NULL,  -- the recogniser's lasting id
    region TEXT NOT NULL,  -- empty for the recogniser itself
    name TEXT NOT NULL,  -- the recogniser's first name, shown only if nothing has that id now
    UNIQUE (owner, region)
);
CREATE TABLE IF NOT EXISTS pictures (
    name TEXT PRIMARY KEY,
    at_s REAL NOT NULL,
    bytes INTEGER NOT NULL,
    has_nir INTEGER NOT NULL,
    notes TEXT NOT NULL  -- JSON: what the camera said of the pair
) WITHOUT ROWID;
CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    track INTEGER NOT NULL,
    run INTEGER,  -- null in recordings; below zero if it came from a backup
    at_s REAL NOT NULL,  -- when the row was written
    time_s REAL NOT NULL,  -- Unix time, like `until_s`
    until_s REAL NOT NULL,
    clock_behind INTEGER NOT NULL,
    previous TEXT NOT NULL,
    state TEXT NOT NULL,
    confidence REAL,
    reason TEXT,
    picture TEXT,
    corrected TEXT,  -- the class that holds that example now
    example TEXT  -- the fingerprint of the example that a correction made of its pair
);
CREATE INDEX by_age ON changes (at_s);
CREATE INDEX by_time ON changes (track, until_s, time_s);
CREATE INDEX with_picture ON changes (track, state, at_s) WHERE picture IS NOT NULL;
CREATE INDEX with_example ON changes (track) WHERE example IS NOT NULL;
"""
OF_OWNER = "track IN (SELECT id FROM tracks WHERE owner = ?)"


def track_of(database: sqlite3.Connection, owner: str, region: str, name: str) -> int:
    """The id of that track, which is added if it is new."""
    database.execute("INSERT OR IGNORE INTO tracks VALUES (NULL, ?, ?, ?)", (owner, region, name))
    query = "SELECT id FROM tracks WHERE owner = ? AND region = ?"
    return int(database.execute(query, (owner, region)).fetchone()[0])


def read_last_run(database: sqlite3.Connection) -> SavedRun:
    return SavedRun(*database.execute("SELECT * FROM last_run").fetchone())


def write_last_run(database: sqlite3.Connection, run: SavedRun) -> None:
    database.execute("UPDATE last_run SET id = ?, last_s = ?, unix_s = ?", astuple(run))


def end_states(database: sqlite3.Connection, unix_s: float) -> None:
    """End every state that still holds."""
    database.execute(
        "UPDATE changes SET until_s = max(time_s, ?)"
        f" WHERE track IN (SELECT id FROM tracks) AND until_s = {STILL_HOLDS}",
        (unix_s,),
    )
