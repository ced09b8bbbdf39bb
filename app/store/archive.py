"""Write stored files into a zip, while they are in use."""

import io
import os
import time
import zipfile
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from nirscene.store.disk import entries_under, scratch_folder
from nirscene.store.errors import ConflictError
from nirscene.store.identity import new_id
from nirscene.store.steps import UNFINISHED

_BLOCK_BYTES = 1 << 20
_LISTINGS = 10  # tries at listing the folders at a moment when nothing in them moves
_ZIP_TIMES_S = (315_532_800, 4_354_819_198)  # a zip holds dates from 1980 to 2107


class Member(NamedTuple):
    """A file or folder on its way into a zip."""

    name: str  # ends in a slash for a folder
    content: BinaryIO
    saved_s: float

    @classmethod
    def of(cls, name: str, content: bytes) -> "Member":
        return cls(name, io.BytesIO(content), time.time())


def members_of(root: Path, tops: Sequence[str], data: Path) -> Generator[Member]:
    """The folders `tops` of `root` as they are now, whatever is moved or erased afterwards.

    Each file is held by a hard link in the data folder `data`. One that cannot be linked, as on a
    read-only card, is read where it is.
    """
    with ExitStack() as stack:
        links = None
        with suppress(OSError):
            links = stack.enter_context(scratch_folder(data))
        for path, held in _snapshot(root, tops, links).items():
            name = path.relative_to(root).as_posix().encode(errors="backslashreplace").decode()
            if held is None:
                yield Member.of(f"{name}/", b"")
            else:
                with held.open("rb") as file:
                    yield Member(name, file, held.stat().st_mtime)


def zip_stream(members: Generator[Member]) -> Generator[bytes]:
    """A zip, piece by piece, with nothing written to disk. Pictures are compressed already."""
    stream = _Stream()
    with closing(members), zipfile.ZipFile(stream, "w") as archive:
        for name, content, saved_s in members:
            saved = time.gmtime(min(max(saved_s, _ZIP_TIMES_S[0]), _ZIP_TIMES_S[1]))
            info = zipfile.ZipInfo(name, saved[:6])
            info.external_attr = (0o40755 if info.is_dir() else 0o100644) << 16
            with archive.open(info, "w") as member:
                while block := content.read(_BLOCK_BYTES):
                    member.write(block)
                    yield stream.drain()
    yield stream.drain()


def _snapshot(root: Path, tops: Sequence[str], links: Path | None) -> dict[Path, Path | None]:
    """Where to read each file; None for a folder. It lists until two listings in a row agree."""
    held: dict[Path, Path | None] = {}
    for attempt in range(_LISTINGS):
        time.sleep(0.1 if attempt > 1 else 0)
        folders = [root, *(path for path, link in held.items() if link is None)]
        is_moving = any((folder / UNFINISHED).exists() for folder in folders)
        paths = [path for top in tops for path in entries_under(root / top)]
        if not root.is_dir():
            raise ConflictError("It has just been renamed or deleted; try again")
        if attempt and paths == list(held) and not is_moving:
            break
        held = {path: held[path] if path in held else _hold(path, links) for path in paths}
    return held


def _hold(path: Path, links: Path | None) -> Path | None:
    if path.is_dir():
        return None
    with suppress(OSError):
        if links:
            os.link(path.resolve() if path.is_symlink() else path, link := links / new_id())
            return link
    return path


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
