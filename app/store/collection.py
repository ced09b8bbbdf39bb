"""One recogniser's pairs, each in one of its places.

No picture is ever overwritten, and none is erased except from the inbox or the trash.
"""

import os
import secrets
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from nirscene.offline.pairing import PairFiles, Problem, find_pairs, printable
from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.errors import InputError
from nirscene.store.disk import DISK_FULL, disk_is_full, remove_empty_folders, subfolders
from nirscene.store.errors import DiskFullError, DuplicateError, MissingError
from nirscene.store.identity import ID_FILE, rename_folder
from nirscene.store.layout import steps_to_gather
from nirscene.store.names import new_class_name
from nirscene.store.places import DATASET, INBOX, TRASH, Places, label_of
from nirscene.store.saving import encode_halves, finish_interrupted_saves, save_halves
from nirscene.store.steps import Step, finish_interrupted_steps, take_steps
from nirscene.store.stored import FreeNames, StoredPair, digest, fingerprint_of, halves_of, size_of
from nirscene.store.trash import DELETIONS, Deletion, TrashRecord

SET_ASIDE = "set-aside"  # files of a removed class that were in no pair; never erased


class AnyPair(Protocol):
    """Any pair in memory: (H, W, 3) R G B, and (H, W) NIR unless the camera has none."""

    @property
    def rgb(self) -> Bytes: ...

    @property
    def nir(self) -> Bytes | None: ...


class Collection(Places):
    """The list of a recogniser's pairs, and every operation on their files.

    The list is kept in memory between scans of the disk. Safe from any thread; reading never waits.
    """

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self.edits = 0  # rises with every change
        self._fault = ""
        self._pairs: dict[str, StoredPair] = {}  # by id
        self._passed_over: dict[str, list[Problem]] = {}  # by place
        self._deletions = TrashRecord(root / DELETIONS)
        try:
            self._tidy()
        except OSError as error:  # such as a card that has turned read-only
            self._fault = f"its folder cannot be changed ({error.strerror})"
        self.scan()

    @property
    def problems(self) -> list[str]:
        """What the owner should know: a folder that cannot be written, or files not in use."""
        problems = [self._fault] if self._fault else []
        if unused := [problem for found in list(self._passed_over.values()) for problem in found]:
            first = f"{printable(os.path.relpath(unused[0].path, self.root))}: {unused[0].cause}"
            problems.append(f"{len(unused)} file(s) or folder(s) are not used, such as {first}")
        return problems

    def get(self, pair_id: str) -> StoredPair:
        if pair := self._pairs.get(pair_id):
            return pair
        raise MissingError("That pair is no longer stored")

    def pairs(self, place: str) -> list[StoredPair]:
        """The pairs in a place, in order of arrival as far as that is known."""
        with suppress(MissingError):
            place = self._by_name(place)
        found = [pair for pair in list(self._pairs.values()) if pair.place == place]
        found.sort(key=lambda pair: (pair.saved_s, pair.files.visible.name))
        if place == INBOX:
            found.sort(key=lambda pair: pair.review.number if pair.review else 0)
        elif place == TRASH:
            by_name = {self._trash_name(pair.files): pair for pair in found}
            found = [by_name[name] for name in self._deletions.newest_first(list(by_name))[::-1]]
        return found

    def examples(self) -> dict[str, list[StoredPair]]:
        return {label: self.pairs(f"{DATASET}/{label}") for label in self.classes}

    def scanned_examples(self) -> dict[str, list[StoredPair]]:
        """The examples as the disk has them now, with no move half made."""
        with self._changing():
            self.scan()
            return self.examples()

    def labels(self) -> dict[str, str]:
        """The class of each example, by its fingerprint."""
        pairs = list(self._pairs.values())
        return {pair.fingerprint: label for pair in pairs if (label := label_of(pair.place))}

    def find(self, fingerprint: str | None) -> StoredPair | None:
        """A pair with that content; an example, if there is a choice."""
        alike = [pair for pair in list(self._pairs.values()) if pair.fingerprint == fingerprint]
        return min(alike, key=lambda pair: label_of(pair.place) is None, default=None)

    def sizes(self) -> Counter[str]:
        """The number of pairs in each place."""
        return Counter(pair.place for pair in list(self._pairs.values()))

    def deletion(self, pair: StoredPair) -> Deletion | None:
        """When and from where the pair was deleted; None unless it is in the trash."""
        if pair.place != TRASH:
            return None
        deletion = self._deletions[self._trash_name(pair.files)]
        label = label_of(deletion.origin or INBOX)
        if name := label and self.class_now(label, deletion.class_id):
            return deletion.model_copy(update=self._origin(f"{DATASET}/{name}"))
        return deletion

    def refuse_duplicate(self, halves: Sequence[bytes]) -> None:
        """Raise `DuplicateError` if an example's files have exactly this content."""
        fingerprint = fingerprint_of(halves)
        with self._changing():
            for pair in self._pairs.values():
                label = label_of(pair.place)
                if label and pair.fingerprint == fingerprint and pair.holds(halves):
                    raise DuplicateError(f"This picture is already an example of {label!r}")

    def scan(self, places: Iterable[str] | None = None) -> None:
        """Notice files that were copied in or taken out by hand, in `places` or everywhere."""
        with self._changing():
            if places is None:
                self._find_classes()
                self._note_strays()
                places = self._folders
            wanted = set(places)
            known = {pair.files: pair for pair in self._pairs.values()}
            pairs = {
                key: pair
                for key, pair in self._pairs.items()
                if pair.place in self._folders and pair.place not in wanted
            }
            for place in sorted(wanted):
                for pair in self._read_place(place, known):
                    self._enter(pair, pairs)
            if pairs != self._pairs:
                self._pairs = pairs
                self.edits += 1

    def add(
        self,
        pair: AnyPair,
        place: str,
        notes: Mapping[str, Any] | None = None,
        *,
        unique: bool = False,
    ) -> StoredPair:
        """Save a new pair. With `unique`, refuse one that is already an example."""
        halves = encode_halves(pair.rgb, pair.nir)
        with self._changing():
            if unique:
                self.refuse_duplicate(halves)
            place = self._by_name(place)
            if disk_is_full(folder := self._folders[place]):
                raise DiskFullError(DISK_FULL)
            files = save_halves(folder, halves, notes or {})
            self.edits += 1
            return self._enter(StoredPair.read(place, files), self._pairs)

    def move(self, places: Mapping[str, str]) -> dict[str, str]:
        """Send each id to its place, all or none. Returns the moves that undo it.

        A pair stays in the trash if its picture has come in again since it was deleted.
        """
        with self._changing():
            self.scan({self.get(key).place for key in places})  # a half may have been copied in
            named = {key: self._by_name(place) for key, place in places.items()}
            return self._move(self._without_duplicates(named))

    def restore(self, pair_ids: Iterable[str]) -> dict[str, str]:
        """Put pairs back from the trash to where they were, adding a removed class again."""
        with self._changing():
            deletions = {key: d for key in pair_ids if (d := self.deletion(self.get(key)))}
            labels = {key: label_of(d.origin or INBOX) for key, d in deletions.items()}
            ids = {label: deletions[key].class_id for key, label in labels.items() if label}
            with self.adding_classes(ids, ids) as places:
                return self.move({key: places[c] if c else INBOX for key, c in labels.items()})

    def erase(self, pair_ids: Iterable[str], place: str) -> None:
        """Erase pairs for good. They must all be in `place`, which is the inbox or the trash."""
        with self._changing():
            pairs = [self.get(key) for key in set(pair_ids)]
            if label_of(place) or any(pair.place != place for pair in pairs):
                raise InputError("Only pairs in the trash can be erased; delete them first")
            self._take([Step("erase", part) for pair in pairs for part in pair.parts])
            for pair in pairs:
                del self._pairs[pair.id]
                self.edits += 1

    def discard(self, pair_ids: Iterable[str]) -> None:
        """Erase those of the pairs that are still in the inbox."""
        with self._changing():
            self.erase({pair.id for pair in self.pairs(INBOX)}.intersection(pair_ids), INBOX)

    def move_folder(self, target: Path, recogniser_id: str) -> None:
        """Move the whole folder, between two saves. Later ones go to the new place."""

        def moved(path: Path) -> Path:
            return target / path.relative_to(self.root)

        with self._changing():
            rename_folder(self.root, target, recogniser_id)
            self._pairs = {
                key: replace(pair, files=PairFiles(*map(moved, halves_of(pair.files))))
                for key, pair in self._pairs.items()
            }
            self.root, self._deletions = target, TrashRecord(target / DELETIONS)
            self.scan()

    def age_trash(self, elapsed_s: float) -> None:
        """Count time towards the end of what is in the trash, and erase what is due."""
        with self._changing():
            pairs = {self._trash_name(pair.files): pair for pair in self.pairs(TRASH)}
            sizes = {name: pair.size_bytes for name, pair in pairs.items()}
            self.erase([pairs[name].id for name in self._deletions.age(sizes, elapsed_s)], TRASH)

    def rename_class(self, label: str, name: str) -> None:
        with self._changing():
            self.scan()
            label = self.class_name(label)
            target = self.root / DATASET / new_class_name(name, set(self.classes) - {label})
            rename_folder(self._folders[self.place_of(label)], target, self.class_ids[label])
            self.scan()

    def remove_class(self, label: str) -> dict[str, str]:
        """Remove a class and send its examples to the trash. Returns the moves that undo it."""
        with self._changing():
            self.scan()
            place = self.place_of(label)
            # What was deleted from it under an earlier name must come back with the rest.
            earlier = {self._trash_name(p.files): self.deletion(p) for p in self.pairs(TRASH)}
            self._deletions.update({n: d for n, d in earlier.items() if d and d.origin == place})
            folder = self._folders[place]
            rest = self.root / SET_ASIDE / f"{folder.name[:50]}-{secrets.token_hex(4)}"
            last = Step("erase", folder) if folder.is_symlink() else Step("move", folder, rest)
            undo = self._move({pair.id: TRASH for pair in self.pairs(place)}, removal=last)
            (rest / ID_FILE).unlink(missing_ok=True)
            remove_empty_folders(self.root / SET_ASIDE)
            self.scan()
            return undo

    def _without_duplicates(self, places: Mapping[str, str]) -> dict[str, str]:
        """Raises `DuplicateError` if that leaves nothing to move."""
        # A picture in the inbox may become an example, but no other may be there twice.
        homes = {pair.fingerprint: INBOX for pair in self.pairs(INBOX) if pair.id not in places}
        homes |= {
            pair.fingerprint: pair.place
            for pair in self._pairs.values()
            if label_of(pair.place) and pair.id not in places
        }
        moves, label = {}, None
        for key, place in places.items():
            pair = self.get(key)
            home = homes.get(pair.fingerprint, TRASH)
            if pair.place == TRASH != place and (label_of(home) or home == place):
                label = label_of(home)
            else:
                moves[key] = place
                homes[pair.fingerprint] = home if place == TRASH else place
        if places and not moves:
            where = f"an example of {label!r}" if label else "in the inbox"
            raise DuplicateError(f"This picture is already {where}, so it stays in the trash")
        return moves

    def _move(self, places: Mapping[str, str], removal: Step | None = None) -> dict[str, str]:
        """`removal` is the last step, which takes away the class that the pairs were in."""
        names_in = cache(lambda place: FreeNames(self._folders[place]))
        moved, undo, steps = [], {}, dict[Path, Step]()
        for key, place in places.items():
            pair = self.get(key)
            if pair.place != place:
                files, targets = names_in(place).rename(pair.files)
                moved.append(replace(pair, place=place, files=files))
                undo[key] = pair.place
                for part, target in targets.items():
                    # A folder that is only linked into a class stays whole when the class goes.
                    linked = removal and _is_reached_by_link(part, removal.source)
                    steps[part] = Step("link" if linked else "move", part, target)
        self._deletions.enter(
            {
                self._trash_name(pair.files): Deletion.now(**self._origin(undo[pair.id]))
                for pair in moved
                if pair.place == TRASH
            }
        )
        self._take([*steps.values(), *filter(None, [removal])])
        self._pairs |= {pair.id: pair for pair in moved}
        self.edits += len(moved)
        return undo

    def _origin(self, place: str) -> dict[str, str | None]:
        return {"origin": place, "class_id": self.class_ids.get(label_of(place) or "")}

    def _take(self, steps: Sequence[Step]) -> None:
        try:
            take_steps(self.root, steps)
        except OSError:
            self.scan()  # taking the steps back may have failed too
            raise

    def _trash_name(self, files: PairFiles) -> str:
        """The pair's path below the trash, even while the root is being renamed."""
        return printable("/".join(files.visible.parts[len(self.root.parts) + 1 :]))

    def _tidy(self) -> None:
        """Finish what a crash cut short, and give each class one folder."""
        for place in (DATASET, INBOX, TRASH):
            (self.root / place).mkdir(parents=True, exist_ok=True)
        finish_interrupted_steps(self.root)
        for partial in self.root.rglob(".*.partial"):
            partial.unlink()
        for folder in (self.root / INBOX, *subfolders(self.root / DATASET)):
            finish_interrupted_saves(folder)
        take_steps(self.root, steps_to_gather(self.root / DATASET, self.root / SET_ASIDE))
        remove_empty_folders(self.root / SET_ASIDE)

    def _note_strays(self) -> None:
        cause = "it is in no class. A restart sorts in folders such as rgb/ and train/"
        entries = (self.root / DATASET).glob("[!.@_]*")
        strays = [Problem(entry, cause) for entry in entries if entry not in self._folders.values()]
        self._passed_over = {DATASET: strays}

    def _read_place(self, place: str, known: Mapping[PairFiles, StoredPair]) -> list[StoredPair]:
        pairs, problems, folder = [], [], self._folders[place]
        for found in find_pairs([folder]):
            if isinstance(found, Problem):
                problems += [found] if found.path != folder else []  # an empty place is no fault
                continue
            try:
                pair = known.get(found)
                same = pair and pair.size_bytes == size_of(found)
                pairs.append(pair if pair and same else StoredPair.read(place, found))
            except OSError as error:
                problems.append(Problem(found.visible, str(error.strerror)))
        self._passed_over[place] = problems
        return pairs

    def _enter(self, pair: StoredPair, pairs: dict[str, StoredPair]) -> StoredPair:
        while pair.id in pairs:  # two links to one file are two pairs
            pair = replace(pair, id=digest(os.fsencode(f"{pair.id}{pair.files.visible}")))
        pairs[pair.id] = pair
        return pair


def _is_reached_by_link(path: Path, top: Path) -> bool:
    return any(folder.is_symlink() for folder in path.parents if folder.is_relative_to(top))
