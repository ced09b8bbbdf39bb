"""Every change of state, with its pair, and the times for which the service was on."""

import json
import math
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from threading import RLock
from typing import Any

from nirscene.offline.pairing import PairFiles
from nirscene.store.errors import MissingError
from nirscene.store.journal_clock import DAY_S, JournalClock, Run
from nirscene.store.journal_file import FOLDER, PICTURES, open_database, open_in_memory
from nirscene.store.journal_migration import HISTORY, import_history
from nirscene.store.journal_pictures import JpegPair, Pictures
from nirscene.store.journal_playback import Playback
from nirscene.store.journal_rows import (
    OF_MODEL,
    Change,
    Entry,
    Period,
    close_row,
    insert_row,
    read_entries,
    read_period,
)

KEPT_DAYS = 400  # a year, and a month to compare with the year before
KEPT_CHANGES = 500_000  # about 40 MB
SAVE_EVERY_S = 300  # the most that a power cut can add to its gap


@dataclass(frozen=True)
class KeptPair:
    """The pair that the journal kept of a change, with the camera's notes on it."""

    files: PairFiles
    notes: dict[str, Any]
    example: str | None  # the fingerprint of the example that a correction made of it


class Journal:
    """Writes and reads the journal, from any thread. A disk that fails only sets `problem`.

    Call `tick` every minute or so, and `close` at the end.
    """

    def __init__(self, data: Path) -> None:
        self._lock = RLock()
        self._write_problem = ""
        fill = partial(import_history, data / HISTORY)
        try:
            self._database, self._open_problem = open_database(data / FOLDER, fill)
            self._on_disk = True
        except (OSError, sqlite3.Error) as error:
            self._database, self._on_disk = open_in_memory(fill), False
            self._open_problem = f"The journal cannot be opened, so none is saved: {error}"
        self._pictures = Pictures(self._database, data / FOLDER / PICTURES)
        last = self._database.execute("SELECT * FROM runs ORDER BY id DESC LIMIT 1").fetchone()
        self._clock = JournalClock(Run(*last) if last else None)
        self._current: dict[str, tuple[int, Change]] = {}  # each recogniser's last row in this run
        self._playbacks: dict[str, Playback] = {}  # by camera, for those that play recordings
        self._last_picture: tuple[JpegPair, str] | None = None
        self._saved_s = self._saved_change_s = self._pruned_s = -math.inf
        self.tick()

    @property
    def problem(self) -> str:
        return self._write_problem or self._open_problem

    def close(self) -> None:
        with self._lock:
            with self._writing():
                self._save()
            self._database.close()

    def tick(self) -> None:
        """Note now and then that the service is still on, and drop what is too old."""
        with self._writing() as run:
            if run.last_s - self._pruned_s >= DAY_S:
                self._prune()
            elif run.last_s - self._saved_s >= SAVE_EVERY_S:
                self._save()

    def play(self, camera: str, start: datetime, end: datetime) -> None:
        """That camera shows recordings of these times, so its changes keep their own times."""
        with self._writing() as run:
            playback = self._playbacks.get(camera)
            if playback is None or playback.start != start:
                playback = Playback.begin(self._database, start, run.last_s, playback)
            playback.reach(end)
            self._playbacks[camera] = playback

    def record(
        self, change: Change, picture: Callable[[], JpegPair] | None = None, camera: str = ""
    ) -> None:
        """Add a change. `picture` makes its picture, and is called only if the budget allows one.

        A change with a picture is saved at once. The others, which may be a state that flaps, are
        saved together, so that they cannot wear the card.
        """
        with self._writing() as run:
            name = self._keep(picture, change) if picture else None
            playback = self._playbacks.get(camera)
            (playback.insert if playback else self._insert)(change, name)
            if name and self._pictures.over_size:
                self._prune()
            elif name:
                self._save()
            elif run.last_s - self._saved_change_s >= SAVE_EVERY_S:
                self._saved_change_s = run.last_s
                self._save()

    def correct(self, number: int, label: str, example: str) -> None:
        """Note that a change's pair is now an example of `label`, with that fingerprint."""
        with self._writing():
            self._database.execute(
                "UPDATE changes SET corrected = ?, example = ? WHERE id = ?",
                (label, example, number),
            )
            self._save()

    def follow_examples(self, model: str, labels: Mapping[str, str]) -> None:
        """Keep `corrected` true after examples were relabelled or deleted, or a class renamed.

        `labels` has the class of each of the recogniser's examples, by fingerprint.
        """
        with self._writing():
            rows = self._database.execute(
                "SELECT id, example, corrected FROM changes"
                f" WHERE example IS NOT NULL AND {OF_MODEL}",
                {"model": model},
            )
            stale = [(labels.get(key), n) for n, key, label in rows if labels.get(key) != label]
            if stale:
                self._database.executemany("UPDATE changes SET corrected = ? WHERE id = ?", stale)
                self._save()

    def rename(self, model: str, name: str) -> None:
        """Rename a recogniser's or a region's changes. A name that starts with a dot hides them."""
        with self._writing() as run:
            self._close_rows(model, run.last_s)
            self._database.execute(
                "UPDATE changes SET model = :name || substr(model, length(:model) + 1)"
                f" WHERE {OF_MODEL}",
                {"model": model, "name": name},
            )
            self._save()

    def end(self, model: str) -> None:
        """Note that a region is no longer watched, so that its last state does not last."""
        with self._writing() as run:
            self._close_rows(model, run.last_s)
            self._save()

    def forget(self, model: str) -> None:
        """Erase a recogniser's changes and pictures."""
        with self._writing() as run:
            self._close_rows(model, run.last_s)
            self._database.execute(f"DELETE FROM changes WHERE {OF_MODEL}", {"model": model})
            self._prune()

    def count(self) -> int:
        with self._lock:
            return int(self._database.execute("SELECT count(*) FROM changes").fetchone()[0])

    def latest(self, most: int) -> list[Entry]:
        """The newest `most` changes, oldest first."""
        with self._lock:
            return read_entries(self._database, self._now(), "true", most)

    def period(
        self, model: str | None = None, start: datetime | None = None, end: datetime | None = None
    ) -> Period:
        start_s = start.timestamp() if start else -math.inf
        end_s = end.timestamp() if end else math.inf
        with self._lock:
            return read_period(self._database, self._now(), model, start_s, end_s)

    def entry(self, number: int) -> Entry:
        with self._lock:
            found = read_entries(
                self._database, self._now(), "changes.id = :number", 1, number=number
            )
        if not found:
            raise MissingError("That change is not in the journal")
        return found[0]

    def pair(self, number: int) -> KeptPair:
        with self._lock:
            row = self._database.execute(
                "SELECT name, has_nir, notes, example FROM changes"
                " JOIN pictures ON name = picture WHERE id = ?",
                (number,),
            ).fetchone()
        if row and (files := self._pictures.files(*row[:2])).visible.exists():
            return KeptPair(files, json.loads(row[2]), row[3])
        raise MissingError("The journal has no picture of that change")

    def _now(self) -> Run:
        with self._writing() as run:
            return run
        return self._clock.run  # the disk has failed

    @contextmanager
    def _writing(self) -> Iterator[Run]:
        """Hold the lock, with the clock read. Rows that a failure loses become a gap."""
        with self._lock:
            if not self._clock.advance():
                with self._reporting_failure():
                    self._write_run()
                self._start_next_run()
            with self._reporting_failure():
                yield self._clock.run

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self._write_problem = f"The journal cannot be saved: {error}"
            self._database.rollback()
            with suppress(OSError):
                self._pictures.take_back_unsaved()
            self._last_picture = None
            self._start_next_run()

    def _start_next_run(self) -> None:
        """Each state that still holds gets a row in the new run."""
        self._clock.start_next_run()
        holding, self._current = self._current, {}
        with suppress(sqlite3.Error):  # the next save reports it
            for _, change in holding.values():
                self._insert(replace(change, previous=change.state), None)

    def _keep(self, make: Callable[[], JpegPair], change: Change) -> str | None:
        now_s = self._clock.run.last_s
        if not self._on_disk or not self._pictures.has_budget_for(
            change.model, change.state, now_s
        ):
            return None
        picture = make()
        if self._last_picture is None or self._last_picture[0] is not picture:
            try:
                self._last_picture = picture, self._pictures.add(picture, now_s)
            except OSError:  # the row is much smaller, and may still fit
                return None
        return self._last_picture[1]

    def _insert(self, change: Change, picture: str | None) -> None:
        run = self._clock.run
        # The change's own time is right unless the clock has jumped since.
        at_s = change.time.timestamp() - run.offset_s
        if not max(run.first_s, run.last_s - 1) <= at_s <= run.last_s:
            at_s = run.last_s
        self._close_row(change.model, at_s)
        number = insert_row(self._database, run, at_s, change, picture)
        self._current[change.model] = number, change

    def _close_rows(self, model: str, until_s: float) -> None:
        """Its own row, and those of any regions."""
        for name in [name for name in self._current if f"{name}/".startswith(f"{model}/")]:
            self._close_row(name, until_s)

    def _close_row(self, model: str, until_s: float) -> None:
        if current := self._current.pop(model, None):
            close_row(self._database, current[0], until_s)

    def _write_run(self) -> None:
        self._database.execute("REPLACE INTO runs VALUES (?, ?, ?, ?, ?)", astuple(self._clock.run))

    def _save(self) -> None:
        self._saved_s = self._clock.run.last_s
        self._write_run()
        self._database.commit()
        self._pictures.note_saved()
        self._write_problem = ""

    def _prune(self) -> None:
        self._pruned_s = now_s = self._clock.run.last_s
        oldest_s, database = now_s - KEPT_DAYS * DAY_S, self._database
        self._write_run()
        database.execute("DELETE FROM runs WHERE last_s < ?", (oldest_s,))
        database.execute(
            "DELETE FROM changes WHERE until_s < ? OR run NOT IN (SELECT id FROM runs)", (oldest_s,)
        )
        database.execute(
            "DELETE FROM changes WHERE id <="
            " (SELECT id FROM changes ORDER BY id DESC LIMIT 1 OFFSET ?)",
            (KEPT_CHANGES,),
        )
        self._pictures.trim()
        self._last_picture = None
        self._save()
