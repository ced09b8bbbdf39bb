"""Where each thing in a trash came from, and when its time there is up.

Time is counted only while the service runs, not by the date. So a Pi whose date jumps from 1970
erases nothing early, and neither does one that spent a month in a drawer.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from pydantic import BaseModel, TypeAdapter

from nirscene.pipeline.atomic import write_atomically
from nirscene.store.journal_clock import DAY_S

DELETIONS = "trash.json"  # beside each trash folder
KEPT_S = 30 * DAY_S
TRASH_BYTES = 1 << 30  # past this the oldest go early, once they have been there for a day


class Deletion(BaseModel, frozen=True):
    """The record of one thing in a trash. `kept_s` is the running time since it was deleted."""

    origin: str | None = None  # None for what was in the trash without a record
    class_id: str | None = None  # if `origin` is a class, which may be renamed
    time: datetime | None = None
    kept_s: float = 0

    @classmethod
    def now(cls, origin: str | None, class_id: str | None = None) -> Self:
        return cls(origin=origin, class_id=class_id, time=datetime.now(UTC))

    @property
    def days_left(self) -> int:
        return max(0, math.ceil((KEPT_S - self.kept_s) / DAY_S))


_DELETIONS = TypeAdapter(dict[str, Deletion])


class TrashRecord:
    """A JSON file with one `Deletion` for each name in a trash folder, oldest first."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._deletions: dict[str, Deletion] = {}
        with suppress(OSError, ValueError):  # without a record, everything gets its 30 days anew
            self._deletions = _DELETIONS.validate_json(path.read_bytes())

    def __getitem__(self, name: str) -> Deletion:
        return self._deletions.get(name, Deletion())

    def enter(self, deletions: Mapping[str, Deletion]) -> None:
        """Note these as the newest. Call this before moving the things themselves."""
        earlier = {name: d for name, d in self._deletions.items() if name not in deletions}
        self._save(earlier | dict(deletions))

    def update(self, deletions: Mapping[str, Deletion]) -> None:
        """Correct records, which keep their places in the order."""
        self._save(self._deletions | dict(deletions))

    def newest_first(self, names: list[str]) -> list[str]:
        order = {name: index for index, name in enumerate(self._deletions)}
        return sorted(names, key=lambda name: order.get(name, -1), reverse=True)

    def age(self, sizes_bytes: Mapping[str, int], elapsed_s: float) -> list[str]:
        """Add `elapsed_s` to everything in the trash, and return the names whose time is up."""
        names = self.newest_first(list(sizes_bytes))
        self._save(
            {
                name: self[name].model_copy(update={"kept_s": self[name].kept_s + elapsed_s})
                for name in reversed(names)
            }
        )
        due, held_bytes = [], 0
        for name in names:
            held_bytes += sizes_bytes[name]
            if self[name].kept_s > (KEPT_S if held_bytes <= TRASH_BYTES else DAY_S):
                due.append(name)
        return due

    def _save(self, deletions: dict[str, Deletion]) -> None:
        if list(deletions.items()) != list(self._deletions.items()):
            write_atomically(self._path, _DELETIONS.dump_json(deletions))
            self._deletions = deletions
