"""The latest changes of state, kept in memory and saved seldom."""

import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from nirscene.live.events import StateChange
from nirscene.pipeline.atomic import write_atomically

CHANGES_KEPT = 500
SAVE_EVERY_S = 600
CHANGES = TypeAdapter(list[StateChange])


class History:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.changes: deque[StateChange] = deque(maxlen=CHANGES_KEPT)
        with suppress(OSError, ValueError):  # a timeline is not worth refusing to start for
            self.changes.extend(CHANGES.validate_json(path.read_bytes()))
        self._saved, self._saved_s = list(self.changes), time.monotonic()

    def forget(self, name: str) -> None:
        self.changes = deque((c for c in list(self.changes) if c.model != name), CHANGES_KEPT)

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_s >= SAVE_EVERY_S:
            self.save()

    def save(self) -> None:
        changes, self._saved_s = list(self.changes), time.monotonic()
        if changes != self._saved:
            with suppress(OSError):  # a full disk is reported by collection
                write_atomically(self._path, CHANGES.dump_json(changes))
                self._saved = changes
