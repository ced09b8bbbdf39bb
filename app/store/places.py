"""Where a recogniser's pairs can be: in `dataset/CLASS`, `inbox` or `trash`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock

from nirscene.offline.band_names import fold_name
from nirscene.offline.pairing import printable
from nirscene.pipeline.errors import InputError
from nirscene.store.disk import erase_tree
from nirscene.store.errors import MissingError
from nirscene.store.identity import ID_FILE, id_after, id_from_name, identify, write_id
from nirscene.store.layout import class_homes
from nirscene.store.names import new_class_name

DATASET, INBOX, TRASH = "dataset", "inbox", "trash"
MAX_CLASSES = 100


def label_of(place: str) -> str | None:
    """The class that a place holds; None for the inbox and the trash."""
    return place.removeprefix(f"{DATASET}/") if place.startswith(f"{DATASET}/") else None


class Places:
    """The classes under `root` and the folder of each place. `Collection` adds their pairs.

    Wherever it takes a class or its place, the class's id can stand for its name.
    """

    def __init__(self, root: Path) -> None:
        self.root, self.is_closed = root, False
        self.class_ids: dict[str, str] = {}  # by the class's name; replaced, never changed
        self._folders: dict[str, Path] = {}  # by place
        self._lock = RLock()

    @property
    def classes(self) -> list[str]:
        return list(self.class_ids)

    def class_name(self, label: str) -> str:
        """The stored name of an existing class."""
        for name, class_id in self.class_ids.items():
            if printable(label) in (name, class_id):
                return name
        raise MissingError(f"There is no class called {label!r}")

    def class_now(self, name: str, class_id: str | None = None) -> str | None:
        """The present name of the class that a record calls `name`; None if it has gone.

        Records of earlier releases have no `class_id`.
        """
        names = {id_: label for label, id_ in self.class_ids.items()}
        return names.get(class_id or id_from_name(name), name if name in self.class_ids else None)

    def place_of(self, label: str) -> str:
        """The place that holds the examples of an existing class."""
        return f"{DATASET}/{self.class_name(label)}"

    def lasting_place_of(self, label: str) -> str:
        """The same by the class's id, for work during which the class may be renamed."""
        return f"{DATASET}/{self.class_ids[self.class_name(label)]}"

    def add_class(self, name: str, class_id: str | None = None) -> str:
        """Add an empty class. Returns its name as it is stored."""
        with self._changing():
            name = new_class_name(name, self.classes)
            if len(self.classes) >= MAX_CLASSES:
                raise InputError(f"A recogniser can have at most {MAX_CLASSES} classes")
            (folder := self.root / DATASET / name).mkdir(exist_ok=True)
            with suppress(OSError):  # it then has the id that follows from its name
                write_id(folder, class_id or id_after(self.class_ids.values()))
            self._find_classes()
            return name

    def ensure_class(self, name: str, class_id: str | None = None) -> str:
        """The class of that name, in any case of letters; it is added if there is none."""
        with self._changing():
            with suppress(MissingError):
                return self.class_name(name)
            alike = (label for label in self.classes if fold_name(label) == fold_name(name.strip()))
            return next(alike, None) or self.add_class(name, class_id)

    @contextmanager
    def adding_classes(
        self, names: Iterable[str], ids: Mapping[str, str | None] | None = None
    ) -> Iterator[dict[str, str]]:
        """Gives the lasting place of each class in `names`, and adds those that are missing.

        An added class goes again if the block leaves it empty, since it would stop training.
        """
        places, added = {}, []
        try:
            with self._changing():
                for name in names:
                    before = self.class_ids
                    label = self.ensure_class(name, (ids or {}).get(name))
                    added += [] if label in before else [self.class_ids[label]]
                    places[name] = self.lasting_place_of(label)
            yield places
        finally:
            self.drop_empty_classes(added)

    def drop_empty_classes(self, class_ids: Sequence[str]) -> None:
        """Remove those of the classes whose folders hold nothing."""
        with suppress(MissingError), self._changing():
            for name, class_id in self.class_ids.items():
                folder = self._folders[f"{DATASET}/{name}"]
                if class_id in class_ids and set(folder.iterdir()) <= {folder / ID_FILE}:
                    erase_tree(folder)
                    self._find_classes()

    def close(self) -> None:
        """Once this returns, every change is refused, such as the rest of an upload."""
        with self._lock:
            self.is_closed = True

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._lock:
            if self.is_closed:
                raise MissingError("That recogniser has been deleted, or replaced by a restore")
            yield

    def _by_name(self, place: str) -> str:
        """An existing place, with its class given by name."""
        if place in self._folders:
            return place
        if label := label_of(place):
            return self.place_of(label)
        raise MissingError(f"There is no place called {place!r}")

    def _find_classes(self) -> None:
        classes = class_homes(self.root / DATASET)
        folders = {f"{DATASET}/{label}": folder for label, folder in classes.items()}
        self._folders = folders | {place: self.root / place for place in (INBOX, TRASH)}
        ids = identify(classes.values())
        self.class_ids = {label: ids[folder] for label, folder in classes.items()}
