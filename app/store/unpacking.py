"""Unpack a zip that somebody sent, whichever program made it."""

import calendar
import hashlib
import io
import os
import re
import shutil
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from nirscene.pipeline.errors import InputError
from nirscene.store.disk import is_content, usable_bytes
from nirscene.store.errors import DiskFullError

_MAX_NAME_BYTES = 255  # of a file or folder on Linux
_MAX_READ_BYTES = 16 << 20  # the list of about 120,000 of our files
_UTF8_FLAG = 0x800
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)


def unpack(archive_path: Path, folder: Path) -> None:
    """Write the archive's visible files under `folder`, as plain files, and nowhere else."""
    with _SmallReads(archive_path.open("rb", buffering=0)) as source:
        try:
            with zipfile.ZipFile(source) as archive:
                _check_members(archive.infolist(), folder)
                for info in archive.infolist():
                    _unpack_member(archive, info, folder)
        except InputError:
            raise
        except (*_DAMAGE, FileExistsError, NotADirectoryError, IsADirectoryError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise InputError(f"The file is damaged, or not a zip archive ({cause})") from None


def short_enough(file_name: str) -> str:
    """The name, or a shorter one if Linux has no room for it: Windows counts letters, not bytes.

    Each run of letters outside ASCII becomes a short code, so two halves' names stay alike.
    """
    if len(file_name.encode()) <= _MAX_NAME_BYTES:
        return file_name
    coded = re.sub(r"[^\0-\x7f]+", lambda run: _short_code(run[0]), file_name)
    return coded[-_MAX_NAME_BYTES:]


def _short_code(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _check_members(members: list[zipfile.ZipInfo], folder: Path) -> None:
    for info in members:
        path = PureWindowsPath(_name_of(info))  # which takes both kinds of slash, and drives
        if path.anchor or ".." in path.parts:
            raise InputError(f"The archive is refused: {info.filename!r} lies outside its folder")
        # Only these two are unpacked in bounded steps, whatever size the member claims.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError("The archive uses an unusual compression; make an ordinary zip")
    if (needed := sum(info.file_size for info in members)) > usable_bytes(folder):
        raise DiskFullError(f"The archive needs {needed >> 20} MB, more than the disk has free")


def _name_of(info: zipfile.ZipInfo) -> str:
    """Its path as its sender sees it, with forward slashes."""
    name = info.filename
    if not info.flag_bits & _UTF8_FLAG:  # a Mac writes UTF-8 without saying so
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name if "/" in name else name.replace("\\", "/")  # as Windows PowerShell writes


def _unpack_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo, folder: Path) -> None:
    *parents, file_name = parts = _name_of(info).split("/")  # a folder has no file name
    if not all(is_content(part) for part in parts if part != "."):
        return
    if too_long := [name for name in parents if name != short_enough(name)]:
        raise InputError(f"The name of the folder {too_long[0]!r} is too long; shorten it")
    (parent := folder.joinpath(*parents)).mkdir(parents=True, exist_ok=True)
    if file_name:
        target = parent / short_enough(file_name)
        with archive.open(info) as content, target.open("xb") as file:
            shutil.copyfileobj(content, file)
        with suppress(ValueError):  # some programs write a date of all zeros
            os.utime(target, (calendar.timegm(info.date_time),) * 2)


class _SmallReads(io.BufferedReader):
    """zipfile reads an archive's list of files in one piece, then holds up to ten times as much."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > _MAX_READ_BYTES:
            raise InputError("The archive lists too many files; split it into smaller ones")
        return super().read(size)
