"""Small helpers for folders, and the room that is left on their disk."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from nirscene.offline.pairing import is_hidden
from nirscene.store.identity import ID_FILE

SCRATCH = ".scratch-"  # begins the name of a folder that start-up may erase
RESERVE_BYTES = 200 << 20  # left for models, settings and the system
DISK_FULL = (
    f"Less than {RESERVE_BYTES >> 20} MB of the disk is free, so no more pictures are kept. "
    "Recognition goes on. Empty the trash or delete other files to make room"
)


def usable_bytes(folder: Path) -> int:
    """How much may still be written before the reserve is touched."""
    return shutil.disk_usage(folder).free - RESERVE_BYTES


def disk_is_full(folder: Path) -> bool:
    return usable_bytes(folder) < 0


def failure_in_words(error: Exception) -> str:
    """Its message. For a full disk that is the remedy, since the file's name helps nobody."""
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "The disk is full. Empty the trash or delete other files to make room"
    return str(error)


@contextmanager
def scratch_folder(data: Path) -> Iterator[Path]:
    """A folder for the length of the block, on the data's own disk: /tmp may be a Pi's memory."""
    with TemporaryDirectory(prefix=SCRATCH, dir=data) as folder:
        yield Path(folder)


def subfolders(folder: Path) -> list[Path]:
    """The visible folders directly inside `folder`, sorted; none if it does not exist."""
    entries = folder.iterdir() if folder.is_dir() else ()
    return sorted(entry for entry in entries if entry.is_dir() and not is_hidden(entry.name))


def is_content(name: str) -> bool:
    """Whether a backup holds a file of that name. Other hidden files are leftovers."""
    return name == ID_FILE or not is_hidden(name)


def entries_under(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every visible file and folder at any depth. Links are followed, but not in a circle."""
    if (real := folder.resolve()) in above:
        return
    with suppress(FileNotFoundError):  # another process has just moved it
        for entry in sorted(folder.iterdir()):
            if is_content(entry.name) and (entry.is_file() or entry.is_dir()):
                yield entry
                if entry.is_dir():
                    yield from entries_under(entry, above | {real})


def remove_empty_folders(folder: Path) -> None:
    """Remove `folder` and the folders in it, but for those that lead to a file."""
    for path, _, _ in os.walk(folder, topdown=False):
        with suppress(OSError):  # it holds something
            Path(path).rmdir()


def erase_tree(path: Path) -> None:
    """Erase a folder and its contents. Of a link, only the link goes."""
    if path.is_symlink():
        path.unlink()
    else:
        shutil.rmtree(path)
