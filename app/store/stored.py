"""One pair on disk: its files, its notes, and how its content is told from another's."""

import hashlib
import io
import json
import re
import secrets
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self

from pydantic import BaseModel, Field

from nirscene.offline.pairing import PairFiles, sidecar_of

_MAX_NOTES_BYTES = 1 << 20  # ours take 2 KB; a larger file is another program's
_SAMPLE_BYTES = 4096  # one block of a card
_RENAMED_STEM_CHARACTERS = 50  # of up to four bytes each, within a file name's 255


class Review(BaseModel, frozen=True):
    """What the inbox noted when it kept a pair."""

    number: int = 0  # counts arrivals, since a Pi's clock may run backwards
    cells: str = Field("", pattern="^[0-9a-f]*$")  # a tiny copy of the view
    best: str | None = None  # the model's answer at the time
    confidence: float | None = None
    reason: str | None = None


@dataclass(frozen=True)
class StoredPair:
    """What is known of a pair without decoding its pictures."""

    id: str  # the same wherever the pair is moved
    place: str
    files: PairFiles
    saved_s: float
    size_bytes: int
    fingerprint: str  # equal for pairs whose files have the same content
    captured: bool  # by the camera, so `saved_s` is when it was taken
    review: Review | None  # None unless the inbox collected it
    learned: bool = False  # a recogniser of what is unusual kept it by itself

    @classmethod
    def read(cls, place: str, files: PairFiles) -> Self:
        found, notes, review = files.visible.stat(), read_notes(files), None
        with suppress(KeyError, ValueError):  # a file copied in may hold anything
            review = Review.model_validate(notes["review"])
        with ExitStack() as stack:
            fingerprint = _fingerprint(stack.enter_context(p.open("rb")) for p in halves_of(files))
        # A move keeps the inode and the time, even when it has to change the name.
        key = digest(f"{found.st_ino} {found.st_mtime_ns} {fingerprint}".encode())
        captured = "filter" in notes or notes.get("captured") is True
        size, learned = size_of(files), notes.get("learned") is True
        return cls(key, place, files, found.st_mtime, size, fingerprint, captured, review, learned)

    @property
    def parts(self) -> list[Path]:
        """The files that exist of the colour half, the NIR half and the notes."""
        return [part for part in (*halves_of(self.files), sidecar_of(self.files)) if part.exists()]

    def holds(self, halves: Sequence[bytes]) -> bool:
        return [half.read_bytes() for half in halves_of(self.files)] == list(halves)


class FreeNames:
    """Chooses names for pairs that move into a folder, so that each keeps its own partner there.

    Files copied in are often numbered from 1 in every class, and mark their band in many ways.
    Whatever the marks, two names can be taken for one pair only if they hold the same numbers.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._taken = {_numbers(path.stem) for path in folder.iterdir()}

    def rename(self, files: PairFiles) -> tuple[PairFiles, dict[Path, Path]]:
        """The pair as `STEM_rgb` and `STEM_nir` in the folder, and where each of its files goes."""
        stem = own = sidecar_of(files).stem
        if not files.visible.stem.endswith("_rgb"):
            stem = own[:_RENAMED_STEM_CHARACTERS]
        while _numbers(stem) in self._taken:
            stem = f"{own[:_RENAMED_STEM_CHARACTERS]}-{secrets.randbelow(10**6):06}"
        self._taken.add(_numbers(stem))
        targets = {
            half: self._folder / f"{stem}_{band}{half.suffix}"
            for half, band in zip(halves_of(files), ("rgb", "nir"), strict=False)
        }
        renamed = PairFiles(targets[files.visible], files.nir and targets[files.nir])
        if sidecar_of(files).exists():
            targets[sidecar_of(files)] = sidecar_of(renamed)
        return renamed, targets


def halves_of(files: PairFiles) -> list[Path]:
    """The one or two picture files, colour first."""
    return [half for half in (files.visible, files.nir) if half]


def size_of(files: PairFiles) -> int:
    return sum(half.stat().st_size for half in halves_of(files))


def read_notes(files: PairFiles) -> dict[str, Any]:
    """The JSON object that lies beside the pair; empty if there is none to be read."""
    with (
        suppress(OSError, RecursionError, TypeError, ValueError),
        sidecar_of(files).open("rb") as file,
    ):
        return dict(json.loads(file.read(_MAX_NOTES_BYTES)))
    return {}


def fingerprint_of(halves: Sequence[bytes]) -> str:
    return _fingerprint(map(io.BytesIO, halves))


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _fingerprint(halves: Iterable[BinaryIO]) -> str:
    """A hash of each file's length, middle and end: start-up cannot read gigabytes from a card."""
    samples = b""
    for half in halves:
        size = half.seek(0, io.SEEK_END)
        samples += size.to_bytes(8)
        for start in (size // 2, max(0, size - _SAMPLE_BYTES)):
            half.seek(start)
            samples += half.read(_SAMPLE_BYTES)
    return digest(samples)


def _numbers(stem: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall("[0-9]+", stem)))
