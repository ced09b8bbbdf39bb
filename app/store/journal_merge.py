"""Add a backup's journal to the present one. Nothing is replaced, and nothing is added twice."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from nirscene.store.journal_file import DATABASE, FAILURES, FOLDER, PICTURES, open_database
from nirscene.store.journal_tables import end_states, read_last_run, track_of

_ADD_CHANGES = """
INSERT INTO changes
SELECT
    id + :last_id, :track, -abs(run), at_s + :shift_s, time_s, until_s, clock_behind,
    previous, state, confidence, reason, picture, corrected, example
FROM backup.changes
WHERE track = :old_track
    AND (time_s, state) NOT IN (SELECT time_s, state FROM main.changes WHERE track = :track)
"""
# A name that is not hexadecimal could lead out of the folder.
_ADD_PICTURES = """
INSERT OR IGNORE INTO pictures
SELECT name, at_s + :shift_s, bytes, has_nir, notes FROM backup.pictures
WHERE name NOT GLOB '*[^0-9a-f]*' AND name IN (SELECT picture FROM main.changes WHERE id > :last_id)
RETURNING name
"""


def merge_journal(unpacked: Path, data: Path, ids: Mapping[str, str]) -> list[str]:
    """Take the rows and pictures out of an unpacked backup. Returns notes for the owner.

    `ids` has the id here of each recogniser that had another in the backup. A running journal
    must have been saved, and must not write meanwhile.
    """
    try:
        with closing(open_database(unpacked)) as backup, backup:
            backup_run = read_last_run(backup)
            end_states(backup, backup_run.unix_s)
        with closing(open_database(data)) as database, database:
            database.execute("ATTACH ? AS backup", (str(unpacked / FOLDER / DATABASE),))
            names = _add_rows(database, ids)
            (pictures := data / FOLDER / PICTURES).mkdir(exist_ok=True)
            for file in (unpacked / FOLDER / PICTURES).glob("*.jpg"):
                if file.name.partition("_")[0] in names:
                    file.replace(pictures / file.name)
    except FAILURES as error:
        return [f"The backup's journal could not be added: {error}."]
    return []


def _add_rows(database: sqlite3.Connection, ids: Mapping[str, str]) -> set[str]:
    """Returns the names of the pictures that are new here."""
    here = read_last_run(database)
    last_s, unix_s = database.execute("SELECT last_s, unix_s FROM backup.last_run").fetchone()
    last_id, span_s = database.execute(
        "SELECT coalesce(max(id), 0), coalesce(? - min(at_s), 0) FROM main.changes", (here.last_s,)
    ).fetchone()
    # The backup's rows take their place among those here, but do not age while it lay in a drawer.
    lain_s = min(max(here.unix_s - unix_s, 0), span_s)
    values = {"last_id": last_id, "shift_s": here.last_s - lain_s - last_s}
    for old_track, owner, region, name in database.execute("SELECT * FROM backup.tracks"):
        track = track_of(database, ids.get(owner, owner), region, name)
        database.execute(_ADD_CHANGES, values | {"track": track, "old_track": old_track})
    return {name for (name,) in database.execute(_ADD_PICTURES, values)}
