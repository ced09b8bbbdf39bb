"""Every change of state with its pair, on a disk that may fill up or fail."""

import json
import math
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from nirscene.offline.pairing import PairFiles
from nirscene.store import journal_file
from nirscene.store.errors import MissingError
from nirscene.store.journal_clock import DAY_S, Run, SavedRun
from nirscene.store.journal_file import FAILURES, FOLDER, PICTURES
from nirscene.store.journal_pictures import JpegPair, Pictures
from nirscene.store.journal_rows import Names, Reader
from nirscene.store.journal_tables import (
    OF_OWNER,
    end_states,
    read_last_run,
    track_of,
    write_last_run,
)

KEPT_DAYS = 400  # a year, and a month to compare with the year before
KEPT_CHANGES = 500_000  # about 60 MB
SAVE_EVERY_S = 300  # the most that a power cut can add to its gap
_P = ParamSpec("_P")
_T = TypeVar("_T")


@dataclass(frozen=True)
class Change:
    """The state that a recogniser, or one of its regions, has come to."""

    owner: str  # the recogniser's id
    model: str  # its name; for a region, "RECOGNISER/REGION"
    previous: str
    state: str
    confidence: float | None = None
    reason: str | None = None
    picture: Callable[[], JpegPair] | None = None  # called only if the budget allows one


@dataclass(frozen=True)
class KeptPair:
    """The pair that the journal kept of a change, with the camera's notes on it."""

    files: PairFiles
    notes: dict[str, Any]
    example: str | None  # the fingerprint of the example that a correction made of it


class _OpenRow(NamedTuple):
    id: int
    is_live: bool
    carried_on: Change  # for the row that follows it if the run ends and the state does not


def _surviving(
    method: "Callable[Concatenate[Journal, _P], _T]",
) -> "Callable[Concatenate[Journal, _P], _T]":
    """Read the clock first. If the file fails, open it afresh; if that fails too, use memory.

    What had not been saved by then becomes a gap.
    """

    @wraps(method)
    def call(journal: "Journal", /, *values: _P.args, **named: _P.kwargs) -> _T:
        for try_file in True, False:
            try:
                journal._read_clock()
                return method(journal, *values, **named)
            except FAILURES as error:
                journal._recover(error, try_file=try_file)
        return method(journal, *values, **named)

    return call


class Journal:
    """Writes and reads the journal, one call at a time. A disk that fails only sets `problem`.

    Call `tick` every minute or so, and `close` at the end.
    """

    def __init__(self, data: Path, names: Callable[[], Names] = dict) -> None:
        self._data, self._names = data, names
        self._disk_problem = self._damage = ""
        self._open_rows: dict[object, dict[int, _OpenRow]] = {}  # by loop, then by track
        self._saved_s = self._saved_change_s = self._pruned_s = -math.inf
        try:
            self._use(self._open_file())
        except FAILURES as error:
            self._use_memory(error)
        self.tick()

    @property
    def problem(self) -> str:
        return self._disk_problem or self._damage

    def close(self) -> None:
        self.save()
        self._database.close()

    @_surviving
    def save(self) -> None:
        self._save()

    @_surviving
    def tick(self) -> None:
        """Note now and then that the states still hold, and drop what is too old."""
        is_due = self._run.last_s - self._saved_s >= SAVE_EVERY_S
        if is_due and self._disk_problem:
            with suppress(*FAILURES):
                database = self._open_file()
                self._database.close()
                self._use(database)
        if self._run.last_s - self._pruned_s >= DAY_S:
            self._prune()
        elif is_due:
            self._save()

    @_surviving
    def record(self, loop: object, since: float | datetime, changes: Iterable[Change]) -> None:
        """From `since` on, the states of that camera's loop are these and no others.

        `since` is a reading of `uptime_s`, or the true time in a recording. A change with a
        picture is saved at once. The others, which may be a state that flaps, are saved together,
        so that they cannot wear the card.
        """
        ended, rows = dict(self._open_rows.get(loop, {})), {}
        for change in changes:
            track = self._track_of(change)
            if track in ended and ended[track].carried_on.state == change.state:
                rows[track] = ended.pop(track)
            else:
                rows[track] = self._insert(track, since, change)
        self._database.executemany(
            "UPDATE changes SET until_s = max(time_s, ?) WHERE id = ?",
            [(self._unix_s(since), row.id) for row in ended.values()],
        )
        if self._pictures.unsaved:
            (self._prune if self._pictures.over_size else self._save)()
        elif self._run.last_s - self._saved_change_s >= SAVE_EVERY_S:
            self._saved_change_s = self._run.last_s
            self._save()
        self._open_rows[loop] = rows

    @_surviving
    def correct(self, number: int, label: str, example: str) -> None:
        """Note that a change's pair is now an example of `label`, with that fingerprint."""
        self._database.execute(
            "UPDATE changes SET corrected = ?, example = ? WHERE id = ?", (label, example, number)
        )
        self._save()

    @_surviving
    def follow_examples(self, owner: str, labels: Mapping[str, str]) -> None:
        """Keep `corrected` true after examples were relabelled or deleted, or a class renamed.

        `labels` has the class of each of the recogniser's examples, by fingerprint.
        """
        rows = self._database.execute(
            f"SELECT id, example, corrected FROM changes WHERE example IS NOT NULL AND {OF_OWNER}",
            (owner,),
        )
        if stale := [(labels.get(key), n) for n, key, label in rows if labels.get(key) != label]:
            self._database.executemany("UPDATE changes SET corrected = ? WHERE id = ?", stale)
            self._save()

    @_surviving
    def rename_region(self, owner: str, name: str, old: str, new: str) -> None:
        """Of the recogniser with that id and name."""
        tracks = [track_of(self._database, owner, region, name) for region in (new, old)]
        self._database.execute("UPDATE changes SET track = ? WHERE track = ?", tracks)
        self._prune()

    @_surviving
    def forget(self, owner: str) -> None:
        """Erase a recogniser's changes and pictures."""
        self._database.execute(f"DELETE FROM changes WHERE {OF_OWNER}", (owner,))
        self._prune()

    @_surviving
    def read(self, use: Callable[[Reader], _T]) -> _T:
        """Call `use`, which must have finished with the reader when it returns."""
        return use(Reader(self._database, self._run, self._names()))

    @_surviving
    def pair(self, number: int) -> KeptPair:
        row = self._database.execute(
            "SELECT name, has_nir, notes, example FROM changes"
            " JOIN pictures ON name = picture WHERE id = ?",
            (number,),
        ).fetchone()
        if row and (files := self._pictures.files(*row[:2])).visible.exists():
            return KeptPair(files, json.loads(row[2]), row[3])
        raise MissingError("The journal has no picture of that change")

    def _open_file(self, *, is_damaged: bool = False) -> sqlite3.Connection:
        if is_damaged:
            aside = journal_file.set_aside(self._data)
            self._damage = f"The journal was damaged and starts afresh; it is in {aside}"
        try:
            return journal_file.open_database(self._data)
        except sqlite3.Error as error:
            if is_damaged or not journal_file.is_damage(error):
                raise
        return self._open_file(is_damaged=True)

    def _recover(self, error: Exception, *, try_file: bool) -> None:
        self._database.close()
        self._pictures.take_back_unsaved()
        if try_file:
            with suppress(*FAILURES):
                return self._use(self._open_file(is_damaged=journal_file.is_damage(error)))
        return self._use_memory(error)

    def _use_memory(self, error: Exception) -> None:
        self._use(journal_file.copy_in_memory(self._data), f"The journal cannot be saved: {error}")

    def _use(self, database: sqlite3.Connection, disk_problem: str = "") -> None:
        self._database, self._disk_problem = database, disk_problem
        self._pictures = Pictures(database, self._data / FOLDER / PICTURES)
        self._start_run_after(read_last_run(database))

    def _start_run_after(self, previous: SavedRun) -> None:
        """States end with their run. Each that still holds gets a row in the new one."""
        end_states(self._database, previous.unix_s)
        self._run = Run(previous)
        for loop, rows in self._open_rows.items():
            live = (row.carried_on for row in rows.values() if row.is_live)
            changes = {self._track_of(change): change for change in live}
            self._open_rows[loop] = {t: self._insert(t, 0, each) for t, each in changes.items()}

    def _read_clock(self) -> None:
        jump_s = self._run.advance()
        if jump_s is None:
            self._start_run_after(self._run.saved)
        elif jump_s:
            self._database.execute(
                "UPDATE changes SET time_s = time_s + ?1, until_s = until_s + ?1, clock_behind = ?2"
                " WHERE run = ?3",
                (jump_s, self._run.clock_behind, self._run.id),
            )

    def _unix_s(self, since: float | datetime) -> float:
        return since.timestamp() if isinstance(since, datetime) else self._run.unix_at(since)

    def _track_of(self, change: Change) -> int:
        name, _, region = change.model.partition("/")
        return track_of(self._database, change.owner, region, name)

    def _insert(self, track: int, since: float | datetime, change: Change) -> _OpenRow:
        run, time_s, picture = self._run, self._unix_s(since), None
        if change.picture and not self._disk_problem:
            picture = self._pictures.keep(change.picture, track, change.state, run.last_s)
        is_live = not isinstance(since, datetime)
        times = (
            (run.id, run.last_s, time_s, math.inf, run.clock_behind)
            if is_live
            else (None, run.last_s, time_s, time_s, False)  # the present means nothing to it
        )
        said = change.previous, change.state, change.confidence, change.reason
        number = self._database.execute(
            "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)",
            (track, *times, *said, picture),
        ).lastrowid
        assert number is not None
        carried_on = replace(change, previous=change.state, picture=None)
        return _OpenRow(number, is_live, carried_on)

    def _save(self) -> None:
        self._saved_s = self._run.last_s
        write_last_run(self._database, self._run.saved)
        self._database.commit()
        self._pictures.unsaved.clear()

    def _prune(self) -> None:
        self._pruned_s = self._run.last_s
        self._database.execute(
            "DELETE FROM changes WHERE at_s < ?1 AND at_s + until_s - time_s < ?1",
            (self._run.last_s - KEPT_DAYS * DAY_S,),
        )
        self._database.execute(
            "DELETE FROM changes WHERE until_s < ? AND id IN"
            " (SELECT id FROM changes ORDER BY at_s DESC, id DESC LIMIT -1 OFFSET ?)",
            (math.inf, KEPT_CHANGES),
        )
        self._database.execute(
            "DELETE FROM tracks WHERE NOT EXISTS (SELECT 1 FROM changes WHERE track = tracks.id)"
        )
        self._pictures.trim()
        self._save()
