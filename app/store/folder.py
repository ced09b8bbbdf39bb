"""The data folder: the lock on it, its recognisers, and the trash for whole recognisers."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nirscene.offline.pairing import printable
from nirscene.pipeline.errors import InputError, NirsceneError
from nirscene.store.disk import SCRATCH, erase_tree, scratch_folder, subfolders
from nirscene.store.errors import ConflictError, MissingError
from nirscene.store.identity import id_from_name, identify, new_id, rename_folder
from nirscene.store.names import free_recogniser_name, new_recogniser_name
from nirscene.store.recogniser import Recogniser
from nirscene.store.steps import finish_interrupted_steps
from nirscene.store.trash import DELETIONS, Deletion, TrashRecord

RECOGNISERS, DELETED = "recognisers", "trash"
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
            (path / RECOGNISERS).mkdir(parents=True, exist_ok=True)
            finish_interrupted_steps(path)
            for leftover in (*path.glob(f"{SCRATCH}*"), *path.glob(f"{RECOGNISERS}/{SCRATCH}*")):
                erase_tree(leftover)
        self.open_the_rest()

    def open_the_rest(self) -> None:
        """Open each recogniser that is new or closed. One that fails does not stop the others."""
        self._deletions = TrashRecord(self.path / DELETIONS)
        opened = {n: each for n, each in self.recognisers.items() if not each.collection.is_closed}
        faults, ids = {}, recogniser_ids(self.path)
        already_open = {each.folder for each in opened.values()}
        for folder in (f for f in subfolders(self.path / RECOGNISERS) if f not in already_open):
            name = printable(folder.name)
            try:
                new_recogniser_name(name, [*opened, *self._reserved])
                opened[name] = Recogniser(folder, ids[folder])
            except (NirsceneError, OSError, ValueError) as error:
                faults[folder] = f"The recogniser in the folder {name!r} is not running: {error}"
        self._reserved_ids = {name: id_from_name(name, ids.values()) for name in self._reserved}
        self.recognisers, self.faults = opened, faults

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

    def create(
        self, name: str, prepare: Callable[[Recogniser], None] = lambda _: None
    ) -> Recogniser:
        """A new recogniser. It is built out of sight, so if `prepare` raises there is none."""
        folder = self._new_folder(name)
        with scratch_folder(folder.parent) as scratch:
            prepare(recogniser := Recogniser(scratch / folder.name, new_id()))
            recogniser.move_folder(folder)
        return self._enter(recogniser)

    def rename(self, name: str, new_name: str) -> Recogniser:
        recogniser = self.get(name)
        new_name = new_recogniser_name(new_name, set(self.names) - {recogniser.name})
        recogniser.move_folder(recogniser.folder.with_name(new_name))
        return self._enter(recogniser)

    def delete(self, name: str) -> str:
        """Move a recogniser to the trash, with its examples and models. Returns its id."""
        recogniser = self.get(name)
        self._deletions.enter({recogniser.id: Deletion.now(recogniser.name)})
        (self.path / DELETED).mkdir(exist_ok=True)
        recogniser.collection.move_folder(self.path / DELETED / recogniser.id, recogniser.id)
        recogniser.collection.close()
        self.recognisers = {n: r for n, r in self.recognisers.items() if r is not recogniser}
        return recogniser.id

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
        return self._enter(Recogniser(folder, key))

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

    def _enter(self, recogniser: Recogniser) -> Recogniser:
        others = {n: r for n, r in self.recognisers.items() if r is not recogniser}
        self.recognisers = others | {recogniser.name: recogniser}
        return recogniser

    def _deleted_folder(self, key: str) -> Path:
        if key not in self.deleted():
            raise MissingError("That recogniser is no longer in the trash")
        return self.path / DELETED / key
