"""Write a zip of stored files while they are in use."""

import io
import os
import time
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple

from nirscene.store.disk import entries_under
from nirscene.store.folder import SCRATCH
from nirscene.store.steps import UNFINISHED

_BLOCK_BYTES = 1 << 20
_LISTINGS = 10  # tries at listing a folder at a moment when nothing in it moves
_ZIP_TIMES_S = (315_532_800, 4_354_819_198)  # a zip holds dates from 1980 to 2107

Identity = tuple[int, int, int]  # of a file, whatever its name: device, inode, time


class Member(NamedTuple):
    """A file or folder on its way into a zip."""

    name: str  # ends in a slash for a folder
    content: BinaryIO
    saved_s: float

    @classmethod
    def of(cls, name: str, content: bytes) -> "Member":
        return cls(name, io.BytesIO(content), time.time())


def members_of(root: Path, tops: Iterable[str]) -> Iterator[Member]:
    """The folders `tops` of `root` as they were at one moment, though files move meanwhile.

    A file that has moved since then is found again by its inode. One that was erased is left out.
    """
    tops = tuple(tops)
    listing = _still_listing(root, tops)
    paths = {identity: path for path, identity in listing.items()}
    for path, identity in listing.items():
        name = path.relative_to(root).as_posix().encode(errors="backslashreplace").decode()
        if identity is None:
            yield Member.of(f"{name}/", b"")
            continue
        file = _open_if_same(paths.get(identity), identity)
        if file is None and identity in paths:
            paths = {found: now for now, found in _still_listing(root, [""]).items()}
            file = _open_if_same(paths.get(identity), identity)
        if file := file or _open_if_rewritten(path):
            with file:
                yield Member(name, file, identity[-1] / 1e9)


def zip_stream(members: Iterable[Member]) -> Iterator[bytes]:
    """A zip, piece by piece, with nothing written to disk. Pictures are compressed already."""
    stream = _Stream()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content, saved_s in members:
            saved = time.gmtime(min(max(saved_s, _ZIP_TIMES_S[0]), _ZIP_TIMES_S[1]))
            info = zipfile.ZipInfo(name, saved[:6])
            info.external_attr = (0o40755 if info.is_dir() else 0o100644) << 16
            with archive.open(info, "w") as member:
                while block := content.read(_BLOCK_BYTES):
                    member.write(block)
                    yield stream.drain()
    yield stream.drain()


@contextmanager
def scratch_folder(data: Path) -> Iterator[Path]:
    """A folder for the length of the block, on the data's own disk: /tmp may be a Pi's memory."""
    with TemporaryDirectory(prefix=SCRATCH, dir=data) as folder:
        yield Path(folder)


def _still_listing(root: Path, tops: Iterable[str]) -> dict[Path, Identity | None]:
    """Two listings in a row that agree, with no move half made. Folders have no identity."""
    listing = _listing(root, tops)
    for _ in range(_LISTINGS):
        folders = [root, *(path for path, identity in listing.items() if identity is None)]
        moving = any((folder / UNFINISHED).exists() for folder in folders)
        earlier, listing = listing, _listing(root, tops)
        if listing == earlier and not moving:
            break
        time.sleep(0.1)
    return listing


def _listing(root: Path, tops: Iterable[str]) -> dict[Path, Identity | None]:
    listing = {}
    for top in tops:
        for path in entries_under(root / top):
            with suppress(FileNotFoundError):
                listing[path] = None if path.is_dir() else _identity(path.stat())
    return listing


def _identity(status: os.stat_result) -> Identity:
    return status.st_dev, status.st_ino, status.st_mtime_ns


def _open_if_same(path: Path | None, identity: Identity) -> BinaryIO | None:
    with suppress(FileNotFoundError):
        if path and _identity(path.stat()) == identity:
            return path.open("rb")
    return None


def _open_if_rewritten(path: Path) -> BinaryIO | None:
    """Settings and records are replaced by a new file of the same name; pictures never are."""
    with suppress(FileNotFoundError):
        if path.suffix in (".yaml", ".json"):
            return path.open("rb")
    return None


class _Stream(io.RawIOBase):
    """Cannot seek, which makes zipfile write strictly in order."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, content: Any) -> int:
        self._written += content
        return len(content)

    def drain(self) -> bytes:
        written, self._written = self._written, bytearray()
        return bytes(written)
