"""The data folder: the lock on it, its recognisers, and the trash for whole recognisers."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nirscene.offline.pairing import printable
from nirscene.pipeline.errors import InputError, NirsceneError
from nirscene.store.disk import erase_tree, subfolders
from nirscene.store.errors import ConflictError, MissingError
from nirscene.store.identity import id_from_name, identify, new_id, rename_folder, write_id
from nirscene.store.names import free_recogniser_name, new_recogniser_name
from nirscene.store.recogniser import Recogniser, write_camera
from nirscene.store.steps import finish_interrupted_steps
from nirscene.store.trash import Deletion, TrashRecord

RECOGNISERS, DELETED, DELETIONS = "recognisers", "trash", "trash.json"
SCRATCH = ".scratch-"  # begins the name of a folder that start-up may erase
MAX_RECOGNISERS = 16


@contextmanager
def locked(data: Path) -> Iterator[None]:
    """Create the data folder if need be, and keep every other nirscene out of it.

    The lock is on the folder itself, so it works on a read-only card and ends with the process.
    """
    data.mkdir(mode=0o700, parents=True, exist_ok=True)  # pictures of someone's home
    if sys.platform == "win32":  # which cannot lock a folder
        yield
        return
    import fcntl

    descriptor = os.open(data, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConflictError(
                f"Another nirscene is using the data folder {data}. Stop it first (on a Pi: "
                "sudo systemctl stop nirscene), or name another folder with --data"
            ) from None
        yield
    finally:
        os.close(descriptor)


def recogniser_ids(data: Path) -> dict[Path, str]:
    """The id of each recogniser's folder, in a data folder or an unpacked backup.

    Those in the trash are included. There a folder's name is the id.
    """
    deleted = {folder: folder.name for folder in subfolders(data / DELETED)}
    return identify(subfolders(data / RECOGNISERS), deleted.values()) | deleted


class DataFolder:
    """The recognisers in a data folder. Hold `locked` meanwhile, and make one change at a time.

    `reserved` are the names of models that run beside the recognisers.
    """

    def __init__(self, path: Path, reserved: Iterable[str] = ()) -> None:
        self.path, self._reserved = path, tuple(reserved)
        self.recognisers: dict[str, Recogniser] = {}  # replaced, never changed
        self.faults: dict[Path, str] = {}  # why each of the other folders is not running
        with suppress(OSError):  # each recogniser reports a read-only card
            (path / RECOGNISERS).mkdir(exist_ok=True)
            finish_interrupted_steps(path)
            for leftover in (*path.glob(f"{SCRATCH}*"), *path.glob(f"{RECOGNISERS}/.erasing-*")):
                erase_tree(leftover)
        self.open_all()

    def open_all(self) -> None:
        """Read everything afresh. A recogniser that cannot be opened does not stop the others."""
        self._deletions = TrashRecord(self.path / DELETIONS)
        opened: dict[str, Recogniser] = {}
        faults, ids = {}, recogniser_ids(self.path)
        for folder in subfolders(self.path / RECOGNISERS):
            name = printable(folder.name)
            try:
                new_recogniser_name(name, [*opened, *self._reserved])
                opened[name] = Recogniser(folder, ids[folder])
            except (NirsceneError, OSError, ValueError) as error:
                faults[folder] = f"The recogniser in the folder {name!r} is not running: {error}"
        self.recognisers, self.faults = opened, faults
        self._reserved_ids = {name: id_from_name(name, ids.values()) for name in self._reserved}

    @property
    def names(self) -> list[str]:
        """Every name that is taken."""
        return [*self.recognisers, *self._reserved, *(printable(f.name) for f in self.faults)]

    @property
    def ids(self) -> dict[str, str]:
        """The id of each recogniser and each reserved model, by its present name."""
        return self._reserved_ids | {name: each.id for name, each in self.recognisers.items()}

    def name_of(self, name_or_id: str) -> str:
        """The present name of what has that id. Anything else is taken to be a name already."""
        return next((name for name, id_ in self.ids.items() if id_ == name_or_id), name_or_id)

    def get(self, name: str) -> Recogniser:
        """The recogniser with that name or id."""
        if found := self.recognisers.get(self.name_of(name)):
            return found
        raise MissingError(f"There is no recogniser called {name!r} to teach")

    def create(self, name: str, camera: str = "") -> Recogniser:
        folder = self._new_folder(name)
        folder.mkdir(parents=True)
        write_id(folder, id_ := new_id())
        write_camera(folder, camera)
        return self._open(folder, id_)

    def rename(self, name: str, new_name: str) -> Recogniser:
        recogniser = self.get(name)
        new_name = new_recogniser_name(new_name, set(self.names) - {name})
        recogniser.collection.move_away(
            folder := recogniser.folder.with_name(new_name), recogniser.id
        )
        return self._open(folder, recogniser.id, replacing=name)

    def delete(self, name: str) -> str:
        """Move a recogniser to the trash, with its examples and models. Returns its id there."""
        recogniser = self.get(name)
        key = recogniser.id
        self._deletions.enter({key: name})
        (self.path / DELETED).mkdir(exist_ok=True)
        recogniser.collection.move_away(self.path / DELETED / key, key)
        self.recognisers = {n: r for n, r in self.recognisers.items() if n != name}
        return key

    def deleted(self) -> dict[str, Deletion]:
        """The recognisers in the trash by id, newest first. A deletion's origin is the name."""
        keys = [folder.name for folder in subfolders(self.path / DELETED)]
        return {key: self._deletions[key] for key in self._deletions.newest_first(keys)}

    def restore(self, key: str) -> Recogniser:
        """Bring a recogniser back from the trash. If its name is taken, it gets a number."""
        source = self._deleted_folder(key)
        folder = self._new_folder(
            free_recogniser_name(self._deletions[key].origin or "restored", self.names)
        )
        rename_folder(source, folder, key)
        return self._open(folder, key)

    def erase(self, key: str) -> None:
        """Erase a recogniser in the trash for good."""
        erase_tree(self._deleted_folder(key).rename(self.path / f"{SCRATCH}{key}"))

    def age_trash(self, elapsed_s: float) -> list[str]:
        """Count time towards the end of everything deleted. Returns the recognisers erased."""
        for recogniser in self.recognisers.values():
            recogniser.collection.age_trash(elapsed_s)
        # A whole recogniser always gets its 30 days, however large it is.
        due = self._deletions.age(dict.fromkeys(self.deleted(), 0), elapsed_s)
        for key in due:
            self.erase(key)
        return due

    def _new_folder(self, name: str) -> Path:
        name = new_recogniser_name(name, self.names)
        if len(self.recognisers) >= MAX_RECOGNISERS:
            raise InputError(f"The limit is {MAX_RECOGNISERS} recognisers")
        return self.path / RECOGNISERS / name

    def _open(self, folder: Path, id_: str, replacing: str | None = None) -> Recogniser:
        recogniser = Recogniser(folder, id_)
        others = {name: other for name, other in self.recognisers.items() if name != replacing}
        self.recognisers = others | {recogniser.name: recogniser}
        return recogniser

    def _deleted_folder(self, key: str) -> Path:
        if key not in self.deleted():
            raise MissingError("That recogniser is no longer in the trash")
        return self.path / DELETED / key
