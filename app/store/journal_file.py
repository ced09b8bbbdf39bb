"""The journal's SQLite file: its tables, opening it, and copying it for a backup.

Every time in it (`*_s`) is on the journal's own clock, which `journal_clock` explains.
"""

import secrets
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

FOLDER, DATABASE, PICTURES = "journal", "journal.sqlite3", "pictures"
_VERSION = 1
_TABLES = """
PRAGMA page_size = 1024;  -- a save rewrites whole pages, and ours change a few bytes of each
BEGIN;
CREATE TABLE runs (  -- each stretch of time for which the service was on
    id INTEGER PRIMARY KEY,
    first_s REAL NOT NULL,
    last_s REAL NOT NULL,
    offset_s REAL NOT NULL,  -- add it to get Unix time
    clock_behind INTEGER NOT NULL
);
CREATE TABLE pictures (
    name TEXT PRIMARY KEY,
    at_s REAL NOT NULL,
    bytes INTEGER NOT NULL,
    has_nir INTEGER NOT NULL,
    notes TEXT NOT NULL  -- JSON: what the camera said of the pair
) WITHOUT ROWID;
CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL,
    at_s REAL NOT NULL,
    until_s REAL,  -- null: the state lasted to the end of its run
    model TEXT NOT NULL,
    previous TEXT NOT NULL,
    state TEXT NOT NULL,
    confidence REAL,
    reason TEXT,
    picture TEXT,
    corrected TEXT,  -- the class that holds that example now
    example TEXT  -- the fingerprint of the example that a correction made of its pair
);
CREATE INDEX pictured ON changes (model, state, at_s) WHERE picture IS NOT NULL;
CREATE INDEX corrections ON changes (model) WHERE example IS NOT NULL;
"""

Filler = Callable[[sqlite3.Connection], None]


def open_database(folder: Path, fill: Filler) -> tuple[sqlite3.Connection, str]:
    """The journal in `folder`, and a sentence if it had to start afresh.

    `fill` adds the first rows of a new journal. Raises `OSError` or `sqlite3.Error` if the
    folder cannot be used.
    """
    try:
        return _open(folder, fill), ""
    except sqlite3.OperationalError:  # a full or read-only disk: the file itself is sound
        raise
    except sqlite3.DatabaseError:
        aside = folder.rename(folder.with_name(f"{folder.name}-damaged-{secrets.token_hex(3)}"))
        return _open(folder, fill), f"The journal was damaged and starts afresh; it is in {aside}"


def open_in_memory(fill: Filler) -> sqlite3.Connection:
    return _create(sqlite3.connect(":memory:", check_same_thread=False), fill)


def snapshot(path: Path) -> bytes:
    """A consistent copy of the database at `path`, even while the service writes to it."""
    with (
        closing(sqlite3.connect(path)) as source,
        closing(sqlite3.connect(":memory:")) as copy,
    ):
        source.backup(copy)
        return copy.serialize()


def _open(folder: Path, fill: Filler) -> sqlite3.Connection:
    folder.mkdir(exist_ok=True)
    database = sqlite3.connect(folder / DATABASE, check_same_thread=False)
    try:
        [version] = database.execute("PRAGMA user_version").fetchone()
        if version > _VERSION:
            raise sqlite3.OperationalError("a later release of nirscene wrote it")
        if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("damaged")
        if not version and any((folder / PICTURES).glob("*.jpg")):
            raise sqlite3.DatabaseError("missing or empty, though there are pictures")
        return database if version else _create(database, fill)
    except BaseException:
        database.close()
        raise


def _create(database: sqlite3.Connection, fill: Filler) -> sqlite3.Connection:
    """All in one transaction, so that a power cut cannot leave half a migration."""
    database.executescript(_TABLES)
    fill(database)
    database.execute(f"PRAGMA user_version = {_VERSION}")
    database.commit()
    return database
