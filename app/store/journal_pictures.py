"""The pairs that go with the journal's changes, as JPEG files within a budget."""

import json
import math
import secrets
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2

from nirscene.offline.pairing import PairFiles
from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.atomic import write_atomically
from nirscene.store.journal_clock import DAY_S

KEPT_BYTES = 1 << 30  # about four months of 100 changes a day at 640 pixels
BYTES_A_DAY = 100 << 20  # whatever the number of recognisers and classes
# A state that has had this many pictures in a day is flapping, and gets them only so far apart.
FLAPPING_PICTURES, FLAPPING_APART_S = 75, 20 * 60
JPEG_QUALITY = 80  # about 85 KB for a real pair at 640 pixels


@dataclass(frozen=True)
class JpegPair:
    """A pair, ready to be kept. Changes in a row that have the same one share its files."""

    visible_jpeg: bytes
    nir_jpeg: bytes | None
    notes: Mapping[str, Any]  # ready for JSON


def to_jpeg(image: Bytes) -> bytes:
    """Encode (H, W) grey or (H, W, 3) R G B at the journal's quality."""
    stored = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    return cv2.imencode(".jpg", stored, options)[1].tobytes()


class Pictures:
    """The table `pictures` and its files. The journal commits.

    A file is never erased because the table lacks it: the table may be the one at fault.
    """

    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._database, self._folder = database, folder
        self.unsaved: list[str] = []  # written since the last commit
        self._last: tuple[JpegPair, str] | None = None

    def files(self, name: str, has_nir: bool) -> PairFiles:
        nir = self._folder / f"{name}_nir.jpg" if has_nir else None
        return PairFiles(self._folder / f"{name}_rgb.jpg", nir)

    def keep(
        self, make: Callable[[], JpegPair], track: int, state: str, now_s: float
    ) -> str | None:
        """Keep the picture that `make` makes, if there is room. Returns its name."""
        if not self._has_budget_for(track, state, now_s):
            return None
        picture = make()
        if self._last is None or self._last[0] != picture:
            try:
                self._last = picture, self._add(picture, now_s)
            except OSError:  # the change's row is much smaller, and may still fit
                return None
        return self._last[1]

    def _has_budget_for(self, track: int, state: str, now_s: float) -> bool:
        """Whether a change may get a picture. States that flap do not use up another's share."""
        today, newest_s = self._database.execute(
            "SELECT count(*), max(at_s) FROM changes"
            " WHERE track = ? AND state = ? AND at_s > ? AND picture IS NOT NULL",
            (track, state, now_s - DAY_S),
        ).fetchone()
        if today >= FLAPPING_PICTURES and now_s - newest_s < FLAPPING_APART_S:
            return False
        return self._bytes_since(now_s - DAY_S) < BYTES_A_DAY

    def _add(self, picture: JpegPair, now_s: float) -> str:
        name, has_nir = secrets.token_hex(8), picture.nir_jpeg is not None
        files = self.files(name, has_nir)
        self._folder.mkdir(exist_ok=True)
        try:
            write_atomically(files.visible, picture.visible_jpeg)
            if files.nir and picture.nir_jpeg:
                write_atomically(files.nir, picture.nir_jpeg)
        except OSError:
            self._erase_files(name)
            raise
        self.unsaved.append(name)
        size = len(picture.visible_jpeg) + len(picture.nir_jpeg or b"")
        self._database.execute(
            "INSERT INTO pictures VALUES (?, ?, ?, ?, ?)",
            (name, now_s, size, has_nir, json.dumps(picture.notes)),
        )
        return name

    @property
    def over_size(self) -> bool:
        return self._bytes_since(-math.inf) > KEPT_BYTES

    def take_back_unsaved(self) -> None:
        """Erase the files of rows that could not be committed: no budget would count them."""
        with suppress(OSError):
            while self.unsaved:
                self._erase_files(self.unsaved.pop())

    def trim(self) -> None:
        """Erase the pictures that no change uses, and the oldest of too many."""
        self._last = None
        self._erase(
            "SELECT name FROM pictures"
            " WHERE name NOT IN (SELECT picture FROM changes WHERE picture IS NOT NULL)"
        )
        if self.over_size:  # free a twentieth, so that this is not needed at every change
            self._erase(
                "SELECT name FROM"
                " (SELECT name, sum(bytes) OVER (ORDER BY at_s DESC) AS total FROM pictures)"
                " WHERE total > ?",
                0.95 * KEPT_BYTES,
            )
            self._database.execute(
                "UPDATE changes SET picture = NULL"
                " WHERE picture IS NOT NULL AND picture NOT IN (SELECT name FROM pictures)"
            )
        for half_written in self._folder.glob(".*.partial"):
            half_written.unlink()

    def _erase(self, query: str, *values: float) -> None:
        """Erase the pictures that `query` names. Files go first, so a power cut strands none."""
        for (name,) in self._database.execute(query, values).fetchall():
            self._erase_files(name)
            self._database.execute("DELETE FROM pictures WHERE name = ?", (name,))

    def _erase_files(self, name: str) -> None:
        files = self.files(name, has_nir=True)
        for path in filter(None, (files.visible, files.nir)):
            path.unlink(missing_ok=True)

    def _bytes_since(self, since_s: float) -> float:
        query = "SELECT total(bytes) FROM pictures WHERE at_s > ?"
        return float(self._database.execute(query, (since_s,)).fetchone()[0])
