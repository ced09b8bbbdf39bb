"""The journal's SQLite file: opening it, setting a damaged one aside, and copying it."""

import secrets
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from nirscene.store.journal_migration import HISTORY, bring_up_to_date
from nirscene.store.journal_tables import VERSION

FOLDER, DATABASE, PICTURES = "journal", "journal.sqlite3", "pictures"
FAILURES = OSError, sqlite3.Error


def is_damage(error: Exception) -> bool:
    """A full or read-only disk raises a subclass, and leaves the file itself sound."""
    return type(error) is sqlite3.DatabaseError


def open_database(data: Path) -> sqlite3.Connection:
    """The journal of that data folder, made if need be. Raises unless it can be written."""
    (data / FOLDER).mkdir(exist_ok=True)
    return _checked(sqlite3.connect(data / FOLDER / DATABASE, check_same_thread=False), data)


def copy_in_memory(data: Path) -> sqlite3.Connection:
    """The journal of a folder that cannot be written, or an empty one if it cannot be read."""
    with suppress(*FAILURES):
        return _checked(_copy_of(data / FOLDER / DATABASE), data)
    empty = sqlite3.connect(":memory:", check_same_thread=False)
    bring_up_to_date(empty, 0, data / HISTORY)
    return empty


def set_aside(data: Path) -> Path:
    """Move the journal away, with its pictures. Returns where to."""
    return (data / FOLDER).rename(data / f"{FOLDER}-damaged-{secrets.token_hex(3)}")


def snapshot(path: Path) -> bytes:
    """A consistent copy of the database at `path`, even while the service writes to it."""
    with closing(_copy_of(path)) as copy:
        return copy.serialize()


def _copy_of(path: Path) -> sqlite3.Connection:
    with closing(sqlite3.connect(path)) as source:
        source.backup(copy := sqlite3.connect(":memory:", check_same_thread=False))
    return copy


def _checked(database: sqlite3.Connection, data: Path) -> sqlite3.Connection:
    try:
        [version] = database.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise sqlite3.OperationalError("a later release of nirscene wrote it")
        if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("it is damaged")
        if not version and any((data / FOLDER / PICTURES).glob("*.jpg")):
            raise sqlite3.DatabaseError("it is missing or empty, though there are pictures")
        bring_up_to_date(database, version, data / HISTORY)
        database.commit()
        return database
    except BaseException:
        database.close()
        raise
