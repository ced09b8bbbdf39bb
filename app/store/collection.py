"""One recogniser's pairs. Each is in a place: `dataset/<class>`, `inbox` or `trash`."""

import hashlib
import json
import secrets
import shutil
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import RLock
from typing import Any

from nirscene.device.bands import CapturedPair
from nirscene.live.capture import finish_interrupted_saves, save_pair
from nirscene.offline.images import encode_image
from nirscene.offline.pairing import PairFiles, find_pairs, is_hidden, split_band
from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.atomic import write_atomically
from nirscene.pipeline.errors import InputError
from nirscene.store.errors import DiskFullError, MissingError
from nirscene.store.names import new_class_name

DATASET, INBOX, TRASH = "dataset", "inbox", "trash"
MAX_CLASSES = 100
TRASH_PAIRS = 100  # besides the last deletion, which can always be undone
RESERVE_BYTES = 200 << 20  # left for models, settings and the system
DISK_FULL = (
    f"Less than {RESERVE_BYTES >> 20} MB of the disk is free, so no more pictures are kept. "
    "Recognition goes on. Delete examples or other files to make room"
)


@dataclass(frozen=True)
class StoredPair:
    id: str  # the same wherever the pair is moved
    place: str
    files: PairFiles
    saved_s: float
    captured: bool  # by the rig, so `saved_s` is when it was taken
    review: Mapping[str, Any]  # what the inbox noted of it

    @property
    def parts(self) -> list[Path]:
        """The visible image first: where it is, the pair is."""
        parts = self.files.visible, self.files.nir, _sidecar(self.files)
        return [part for part in parts if part and part.exists()]


def disk_is_full(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < RESERVE_BYTES


class Collection:
    """Listed once and then kept in memory. Safe from any thread; reading never waits."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.lock = RLock()
        self.edits = 0  # rises with every change
        for place in (DATASET, INBOX, TRASH):
            (root / place).mkdir(parents=True, exist_ok=True)
        folders = (root / DATASET).iterdir()
        self.classes = sorted(f.name for f in folders if f.is_dir() and not is_hidden(f.name))
        self._recover()
        self._pairs: dict[str, StoredPair] = {}
        for place in self._places:
            for files in find_pairs([root / place]):
                if isinstance(files, PairFiles):
                    self._enter(place, files)
        self.trim(TRASH, 0)

    def get(self, pair_id: str) -> StoredPair:
        if pair := self._pairs.get(pair_id):
            return pair
        raise MissingError("That pair is no longer stored")

    def pairs(self, place: str) -> list[StoredPair]:
        """Oldest first."""
        found = [pair for pair in list(self._pairs.values()) if pair.place == place]
        return sorted(found, key=lambda pair: pair.saved_s)

    def examples(self) -> dict[str, list[StoredPair]]:
        return {label: self.pairs(f"{DATASET}/{label}") for label in self.classes}

    def sizes(self) -> Counter[str]:
        return Counter(pair.place for pair in list(self._pairs.values()))

    def place_of(self, label: str) -> str:
        if label not in self.classes:
            raise MissingError(f"There is no class called {label!r}")
        return f"{DATASET}/{label}"

    def add(self, pair: CapturedPair, place: str) -> StoredPair:
        with self.lock:
            folder = self._folder_with_room(place)
            return self._enter(place, save_pair(pair, folder.parent, folder.name))

    def add_photo(self, rgb: Bytes, place: str) -> StoredPair:
        """An example with no NIR half."""
        with self.lock:
            path = self._folder_with_room(place) / f"photo-{secrets.token_hex(8)}_rgb.png"
            write_atomically(path, encode_image(rgb))
            return self._enter(place, PairFiles(path))

    def move(self, places: Mapping[str, str]) -> dict[str, str]:
        """Send each id to its place. Returns the moves that undo it."""
        with self.lock:
            moves = [(self.get(key), self._folder(place)) for key, place in places.items()]
            moves = [(pair, to) for pair, to in moves if pair.place != places[pair.id]]
            if set(places.values()) == {TRASH}:
                self.trim(TRASH, TRASH_PAIRS)
            taken = {
                (folder, split_band(path.stem)[0])
                for folder in {folder for _, folder in moves}
                for path in folder.iterdir()
            }
            for pair, folder in moves:
                visible, nir = pair.files.visible, pair.files.nir
                if (name := (folder, split_band(visible.stem)[0])) in taken:
                    # Files copied in by hand are often numbered from 1 in every class.
                    (folder := folder / pair.id).mkdir(exist_ok=True)
                taken.add(name)
                for part in pair.parts:
                    part.rename(folder / part.name)
                files = PairFiles(folder / visible.name, nir and folder / nir.name)
                self._pairs[pair.id] = replace(pair, place=places[pair.id], files=files)
                self.edits += 1
            return {pair.id: pair.place for pair, _ in moves}

    def trim(self, place: str, keep: int) -> None:
        """Erase all but the newest `keep` pairs."""
        with self.lock:
            for pair in self.pairs(place)[::-1][keep:]:
                self.erase(pair)

    def erase(self, pair: StoredPair) -> None:
        """Hold `lock` from before `pair` is looked up."""
        del self._pairs[pair.id]
        self.edits += 1
        for part in pair.parts:
            part.unlink()

    def add_class(self, name: str) -> str:
        """Returns the name as it is stored."""
        with self.lock:
            name = new_class_name(name, self.classes)
            if len(self.classes) >= MAX_CLASSES:
                raise InputError(f"The page teaches at most {MAX_CLASSES} classes")
            (self.root / DATASET / name).mkdir(exist_ok=True)
            self.classes = sorted([*self.classes, name])
            return name

    def rename_class(self, label: str, name: str) -> None:
        with self.lock:
            old, others = self.place_of(label), [c for c in self.classes if c != label]
            name = new_class_name(name, others)
            folder = (self.root / old).rename(self.root / DATASET / name)
            self.classes = sorted([*others, name])
            for files in find_pairs([folder]):
                if isinstance(files, PairFiles):
                    self._enter(self.place_of(name), files)

    def remove_class(self, label: str) -> dict[str, str]:
        """Its examples go to the trash. Returns the moves that bring them back."""
        with self.lock:
            place = self.place_of(label)
            undo = self.move({pair.id: TRASH for pair in self.pairs(place)})
            shutil.rmtree(self.root / place)
            self.classes = [other for other in self.classes if other != label]
            return undo

    @property
    def _places(self) -> list[str]:
        return [INBOX, TRASH, *map(self.place_of, self.classes)]

    def _folder(self, place: str) -> Path:
        if place not in self._places:
            raise MissingError(f"There is no place called {place!r}")
        return self.root / place

    def _folder_with_room(self, place: str) -> Path:
        if disk_is_full(self.root):
            self.trim(TRASH, 0)
            if disk_is_full(self.root):
                raise DiskFullError(DISK_FULL)
        return self._folder(place)

    def _enter(self, place: str, files: PairFiles) -> StoredPair:
        found, notes = files.visible.stat(), {}
        with suppress(OSError, TypeError, ValueError):
            notes = dict(json.loads(_sidecar(files).read_bytes()))
        # Files copied in by hand may share a name; a move keeps both the name and the inode.
        key = hashlib.sha256(f"{files.visible.name!r}{found.st_ino}".encode()).hexdigest()[:16]
        self._pairs[key] = StoredPair(
            key, place, files, found.st_mtime, "filter" in notes, notes.get("review", {})
        )
        self.edits += 1
        return self._pairs[key]

    def _recover(self) -> None:
        """Finish the saves, moves and erasures that a crash cut short."""
        for partial in self.root.rglob(".*.partial"):
            partial.unlink()
        finish_interrupted_saves(self.root)
        finish_interrupted_saves(self.root / DATASET)
        homes: dict[str, list[Path]] = {}
        followers = []
        for place in self._places:
            for path in (self.root / place).rglob("*.*"):
                identity, band = split_band(path.stem)
                if band == "nir" or path.suffix == ".json":
                    followers.append((identity, path, place))
                else:
                    homes.setdefault(identity, []).append(path.parent)
        for identity, path, place in followers:
            if path.parent not in (folders := homes.get(identity, [])):
                if lacking := [f for f in folders if not (f / path.name).exists()]:
                    path.rename(lacking[0] / path.name)
                elif place in (INBOX, TRASH):
                    path.unlink()


def _sidecar(files: PairFiles) -> Path:
    return files.visible.with_name(f"{files.visible.stem.removesuffix('_rgb')}.json")
