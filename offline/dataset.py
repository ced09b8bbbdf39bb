"""List a dataset's labelled pairs, and account for every other file in it."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from nirscene.offline.band_names import (
    BAND_WORDS,
    fold_name,
    is_named_like_nir,
    is_nir_word,
    meanings,
)
from nirscene.offline.images import with_fourth_band
from nirscene.offline.layout import class_folders, find_parts
from nirscene.offline.pairing import (
    PairFiles,
    Problem,
    is_hidden,
    printable,
    scan,
    walk,
    why_passed_over,
)
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.manifest import MAX_CLASSES

MAX_NAME_BYTES = 100
_FAULTS_SHOWN = 10
_FILES_NAMED = 3  # in a note that counts many


@dataclass(frozen=True)
class Dataset:
    """Labelled pairs, sorted by class and then by file name."""

    root: Path
    classes: tuple[str, ...]
    files: tuple[PairFiles, ...]  # a four-band TIFF is both halves of its pair
    labels: tuple[int, ...]  # indices into `classes`
    # What was passed over or assumed. Paths are relative to `root`, since models keep the notes.
    notes: tuple[str, ...] = ()

    @property
    def has_nir(self) -> bool:
        return self.files[0].nir is not None

    def subset(self, indices: Sequence[int]) -> "Dataset":
        files, labels = [self.files[i] for i in indices], [self.labels[i] for i in indices]
        return replace(self, files=tuple(files), labels=tuple(labels))


def read_dataset(
    root: Path,
    *,
    use_nir: bool = True,
    part: Literal["train", "test"] = "train",
    count_other_part: bool = True,
) -> Dataset:
    """List `root/<class>/...`. One `InputError` names everything that is wrong with it.

    If `root` is divided into `train/` and `test/`, only that `part` is listed. The notes count
    the other part as passed over, unless the caller reads it too and turns `count_other_part` off.
    """
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    parts = find_parts(root)
    if part == "test" and parts.test:
        used, left_out, purpose = parts.test, parts.train, "training"
    else:
        used, left_out, purpose = parts.train, parts.test, "testing"
    classes = class_folders(used)
    if not classes:
        place = root / "train" if left_out else root
        raise InputError(f"{root}: no class folders; put the images in {place / '<class>'}")
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{root}: {len(classes)} classes; the limit is {MAX_CLASSES}")

    labelled, problems, passed_over = [], [], []
    for label, folders in enumerate(classes.values()):
        above = folders[0].parent.relative_to(root).parts
        in_band_tree = any(meanings(name)[0].band for name in above)  # as in images_rgb/lake
        listing = scan(folders, root if in_band_tree else None)
        labelled += [(label, entry) for entry in listing.found if isinstance(entry, PairFiles)]
        problems += [entry for entry in listing.found if isinstance(entry, Problem)]
        passed_over += listing.passed_over
    if use_nir:
        labelled = [(label, with_fourth_band(files)) for label, files in labelled]
    else:
        unused = [files.nir for _, files in labelled if files.nir]
        passed_over += [Problem(nir, "NIR, which this model does not use") for nir in unused]
        labelled = [(label, PairFiles(files.visible)) for label, files in labelled]
    searched = {folder for folders in classes.values() for folder in folders}
    lone = [files.visible for _, files in labelled if files.nir is None]
    like_nir = [path for path in lone if _seems_nir(path, root, searched)]
    if use_nir:
        problems += _missing_partners(lone, set(like_nir), len(labelled) - len(lone))
    refuse(problems)

    labels, files = zip(*sorted(labelled, key=lambda e: (e[0], e[1].visible)), strict=True)
    searched.update(() if count_other_part else left_out)
    passed_over += _outside_classes(root, searched, dict.fromkeys(left_out, purpose))
    notes = [*passed_over_notes(passed_over, root), *_joined_class_notes(classes)]
    if like_nir:
        notes.append(
            f"Used as ordinary pictures, though named like NIR: {_counted(like_nir, root)}."
        )
    return Dataset(root, tuple(classes), files, labels, tuple(notes))


def passed_over_notes(passed_over: Iterable[Problem], root: Path | None = None) -> list[str]:
    """A line for each cause, with the number of files and the first few names."""
    by_cause = defaultdict(list)
    for entry in passed_over:
        by_cause[entry.cause].append(entry.path)
    return [f"Passed over {_counted(paths, root)}: {cause}." for cause, paths in by_cause.items()]


def refuse(faults: Sequence[object]) -> None:
    """Raise one `InputError` that lists the faults, if there are any."""
    if faults:
        lines = [str(fault) for fault in faults[:_FAULTS_SHOWN]]
        more = [f"and {len(faults) - len(lines)} more"] if len(faults) > len(lines) else []
        raise InputError("\n".join(lines + more))


def check_class_name(name: str) -> str:
    """Return the name as it will be stored, or refuse one that cannot be a class folder."""
    name = unicodedata.normalize("NFC", name).strip()
    if not name:
        cause = "it is empty"
    elif len(name.encode(errors="replace")) > MAX_NAME_BYTES:
        cause = f"it is longer than {MAX_NAME_BYTES} bytes"
    elif any(c in "/\\" or unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") for c in name):
        cause = "it becomes a folder name, so it cannot hold a slash or a control character"
    elif is_hidden(name):
        cause = "a folder of that name would be hidden"
    elif fold_name(name) in BAND_WORDS:
        cause = "a folder of that name holds one band of each pair"
    else:
        return name
    raise InputError(f"{name[:MAX_NAME_BYTES]!r} cannot be used as a name: {cause}")


def _seems_nir(path: Path, root: Path, classes: set[Path]) -> bool:
    """By its name or a folder's. A class called "ir" says nothing of the pictures right in it."""
    folder = path.parent.parent if path.parent in classes else path.parent
    return is_named_like_nir(path.stem) or any(map(is_nir_word, folder.relative_to(root).parts))


def _missing_partners(lone: list[Path], like_nir: set[Path], pairs: int) -> list[Problem]:
    """The lone images, if the dataset seems meant to hold pairs."""
    no_visible = (
        "named like a NIR image, but no visible partner was found; name the halves like a_rgb "
        "and a_nir, or rgb/a and nir/a, or set 'bands: rgb' if this is an ordinary picture"
    )
    no_nir = (
        f"no NIR partner, though {pairs} other images have one; add it, remove this image, "
        "or set 'bands: rgb'"
    )
    if pairs:
        return [Problem(path, no_visible if path in like_nir else no_nir) for path in lone]
    all_alike = len(like_nir) == len(lone)  # then the word only names the camera
    return [] if all_alike else [Problem(path, no_visible) for path in sorted(like_nir)]


def _outside_classes(
    root: Path, searched: set[Path], kept_for: dict[Path, str]
) -> Iterator[Problem]:
    for entry in walk(root, frozenset(folder.resolve() for folder in searched)):
        path = entry.path if isinstance(entry, Problem) else entry
        if part := next((folder for folder in path.parents if folder in kept_for), None):
            yield Problem(path, f"{printable(part.name)}/ is kept for {kept_for[part]}")
        else:
            yield Problem(path, why_passed_over(path.relative_to(root)) or "not in a class folder")


def _joined_class_notes(classes: dict[str, list[Path]]) -> Iterator[str]:
    for name, folders in classes.items():
        if len(spellings := sorted({printable(folder.name) for folder in folders})) > 1:
            yield f"The folders {' and '.join(map(repr, spellings))} are one class, {name!r}."


def _counted(paths: Sequence[Path], root: Path | None) -> str:
    shown = paths[:_FILES_NAMED]
    names = [printable(os.path.relpath(path, root) if root else str(path)) for path in shown]
    more = ["..."] if len(paths) > len(shown) else []
    return f"{len(paths)} file{'s' * (len(paths) > 1)} ({', '.join(names + more)})"
