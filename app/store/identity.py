"""The lasting id of a recogniser or a class. Its name is its folder's name, and may change.

The id is in a hidden file inside the folder, so renaming is one `rename` that carries the id along.
A folder without that file gets an id that follows from its name. So what earlier releases recorded
by name still finds its owner, and a read-only card has the same ids at every start.
"""

import hashlib
import re
import secrets
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from nirscene.offline.pairing import printable
from nirscene.pipeline.atomic import write_atomically

ID_FILE = ".id"  # holds the id, then the folder's name, which tells the folder from a copy of it


def new_id() -> str:
    return secrets.token_hex(8)


def id_after(ids: Iterable[str]) -> str:
    """A new id that sorts after `ids`. The page colours classes in that order."""
    return f"{int(max(ids, default='0'), 16) + 1 + secrets.randbits(32):016x}"


def id_from_name(name: str, taken: Collection[str] = ()) -> str:
    """The id of something that has only its name. It is none of `taken`."""
    found = hashlib.sha256(name.encode()).hexdigest()[:16]
    return id_from_name(found, taken) if found in taken else found


def identify(folders: Iterable[Path], taken: Iterable[str] = ()) -> dict[Path, str]:
    """A different id for each folder, and none of `taken`. It is written there, if it can be."""
    written = {folder: _read(folder) for folder in folders}
    originals_first = sorted(written, key=lambda f: (not written[f][0], written[f][1] != _name(f)))
    ids, used = {}, set(taken)
    for folder in originals_first:
        own = written[folder][0]
        ids[folder] = own if own and own not in used else id_from_name(_name(folder), used)
        used.add(ids[folder])
        # A link leads to someone's own folder, which is left as it is until it is renamed.
        if written[folder] != (ids[folder], _name(folder)) and not folder.is_symlink():
            with suppress(OSError):
                write_id(folder, ids[folder])
    return ids


def write_id(folder: Path, id_: str) -> None:
    write_atomically(folder / ID_FILE, f"{id_} {_name(folder)}\n".encode())


def rename_folder(folder: Path, target: Path, id_: str) -> None:
    """Move the folder that has this id. If that raises, it still has its name and its id."""
    if _read(folder)[0] != id_:  # the disk was full or read-only when it was identified
        write_id(folder, id_)
    folder.rename(target)
    with suppress(OSError):
        write_id(target, id_)


def _name(folder: Path) -> str:
    return printable(folder.name)


def _read(folder: Path) -> tuple[str, str]:
    """The id and the name in the folder's file; both empty if there is none to be read."""
    with suppress(OSError, ValueError):
        if found := re.fullmatch("([0-9a-f]{16}) (.*)\n", (folder / ID_FILE).read_text("utf-8")):
            return found[1], found[2]
    return "", ""
