"""List a dataset's labelled pairs, and account for every other file in it."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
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
from nirscene.offline.layout import class_folders, class_key, find_parts, refuse_data_folder
from nirscene.offline.pairing import (
    PairFiles,
    Problem,
    is_hidden,
    printable,
    scan,
    walk,
    why_passed_over,
)
from nirscene.offline.region_tables import (
    CUT_OUTS,
    FRAMES,
    LABELS,
    REGIONS,
    Labelled,
    is_for_regions,
    read_labels,
    read_regions,
)
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.manifest import MAX_CLASSES
from nirscene.pipeline.settings import Region

MAX_NAME_BYTES = 100
_FAULTS_SHOWN = 10
_FILES_NAMED = 3  # in a note that counts many


@dataclass(frozen=True)
class Dataset:
    """Labelled pairs, sorted by class and then by file name.

    With `regions`, an example is one region of a frame, or a cut-out: a picture of one region.
    """

    root: Path
    classes: tuple[str, ...]
    files: tuple[PairFiles, ...]  # a four-band TIFF is both halves of its pair
    labels: tuple[int, ...]  # indices into `classes`
    # What was passed over or assumed. Paths are relative to `root`, since models keep the notes.
    notes: tuple[str, ...] = ()
    regions: Mapping[str, Region] = field(default_factory=dict)
    region_names: tuple[str | None, ...] = ()  # for each example; None or empty: all of its picture
    frames: tuple[PairFiles, ...] = ()  # whole and unlabelled, to steady a model of cut-outs by

    @property
    def has_nir(self) -> bool:
        return self.files[0].nir is not None

    def region_of(self, index: int) -> str | None:
        """The name of the region that an example is, or None if it is all of its picture."""
        return self.region_names[index] if self.region_names else None

    def by_picture(self) -> dict[PairFiles, list[int]]:
        """The indices of the examples in each picture, so that a frame need be read only once."""
        indices = defaultdict(list)
        for index, files in enumerate(self.files):
            indices[files].append(index)
        return indices

    def subset(self, indices: Sequence[int]) -> "Dataset":
        files, labels = [self.files[i] for i in indices], [self.labels[i] for i in indices]
        regions = tuple(self.region_names[i] for i in indices) if self.region_names else ()
        return replace(self, files=tuple(files), labels=tuple(labels), region_names=regions)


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
    A dataset for regions is laid out as `region_tables` shows.
    """
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    refuse_data_folder(root)
    parts = find_parts(root)
    if part == "test" and parts.test:
        used, left_out, purpose = parts.test, parts.train, "training"
    else:
        used, left_out, purpose = parts.train, parts.test, "testing"
    regions = read_regions(root / REGIONS) if is_for_regions(root, used) else {}
    homes = [f / CUT_OUTS for f in used if (f / CUT_OUTS).is_dir()] if regions else used
    classes = class_folders(homes)
    if not classes and not regions:
        place = root / "train" if left_out else root
        raise InputError(f"{root}: no class folders; put the images in {place / '<class>'}")
    _refuse_too_many(classes, root)

    found = _Found(root)
    for name, folders in classes.items():
        found.add_class(name, folders)
    for folder in used if regions else ():
        found.add_frames(folder, regions)
    like_nir = found.settle_bands(use_nir)
    refuse(found.problems)
    if not found.labelled:
        raise InputError(f"{root}: nothing is labelled; put a class in some cells of {LABELS}")

    spelling = {class_key(name): name for name in reversed([*classes, *found.names])}
    names = sorted(spelling.values())
    _refuse_too_many(names, root)
    label_of = {class_key(name): label for label, name in enumerate(names)}
    labelled = sorted(found.labelled, key=lambda e: (label_of[class_key(e.name)], e.files.visible))
    searched = {*found.searched, *(() if count_other_part else left_out)}
    tables = {root / REGIONS, *(folder / LABELS for folder in used)} if regions else set()
    outside = _outside_classes(root, searched, dict.fromkeys(left_out, purpose))
    passed_over = [*found.passed_over, *(entry for entry in outside if entry.path not in tables)]
    notes = [*passed_over_notes(passed_over, root), *_joined_class_notes(classes)]
    if like_nir:
        notes.append(
            f"Used as ordinary pictures, though named like NIR: {_counted(like_nir, root)}."
        )
    return Dataset(
        root,
        tuple(names),
        tuple(entry.files for entry in labelled),
        tuple(label_of[class_key(entry.name)] for entry in labelled),
        tuple(notes),
        regions,
        tuple(entry.region for entry in labelled) if regions else (),
        tuple(found.frames),
    )


class _Found:
    """What the search of a dataset has met so far."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.labelled: list[Labelled] = []
        self.frames: list[PairFiles] = []  # as in `Dataset`
        self.problems: list[Problem] = []
        self.passed_over: list[Problem] = []
        self.searched: set[Path] = set()

    @property
    def names(self) -> list[str]:
        """Each spelling of a class's name, in the order met."""
        return list(dict.fromkeys(entry.name for entry in self.labelled))

    def add_class(self, name: str, folders: list[Path]) -> None:
        above = folders[0].parent.relative_to(self._root).parts
        in_band_tree = any(meanings(part)[0].band for part in above)  # as in images_rgb/lake
        pairs = self._scan(folders, self._root if in_band_tree else None)
        self.labelled += [Labelled(name, files) for files in pairs]

    def add_frames(self, folder: Path, regions: Mapping[str, Region]) -> None:
        frames = self._scan([folder / FRAMES], None) if (folder / FRAMES).is_dir() else []
        if not (folder / LABELS).exists():
            self.frames += frames
            return
        entries = read_labels(folder / LABELS, frames, regions)
        labelled = [entry for entry in entries if isinstance(entry, Labelled)]
        self.labelled += labelled
        self.problems += [entry for entry in entries if isinstance(entry, Problem)]
        unused = sorted(set(frames) - {entry.files for entry in labelled})
        self.passed_over += [Problem(files.visible, f"no label in {LABELS}") for files in unused]

    def settle_bands(self, use_nir: bool) -> list[Path]:
        """Give the pairs the bands that will be used. Returns the lone pictures named like NIR."""
        pairs = list(dict.fromkeys([*(entry.files for entry in self.labelled), *self.frames]))
        used = {f: with_fourth_band(f) if use_nir else PairFiles(f.visible) for f in pairs}
        self.labelled = [entry._replace(files=used[entry.files]) for entry in self.labelled]
        self.frames = [used[files] for files in self.frames]
        lone = [files.visible for files in used.values() if files.nir is None]
        like_nir = [path for path in lone if _seems_nir(path, self._root, self.searched)]
        if use_nir:
            paired = [files for files in used.values() if files.nir]
            self.problems += _missing_partners(lone, set(like_nir), paired)
        else:
            cause = "NIR, which this model does not use"
            self.passed_over += [Problem(files.nir, cause) for files in pairs if files.nir]
        return like_nir

    def _scan(self, folders: list[Path], root: Path | None) -> list[PairFiles]:
        listing = scan(folders, root)
        self.searched.update(folders)
        self.problems += [entry for entry in listing.found if isinstance(entry, Problem)]
        self.passed_over += listing.passed_over
        return [entry for entry in listing.found if isinstance(entry, PairFiles)]


def _refuse_too_many(classes: Sized, root: Path) -> None:
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{root}: {len(classes)} classes; the limit is {MAX_CLASSES}")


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


def _missing_partners(
    lone: list[Path], like_nir: set[Path], pairs: list[PairFiles]
) -> list[Problem]:
    """The lone images, if the dataset seems meant to hold pairs."""
    no_visible = (
        "named like a NIR image, but no visible partner was found; name the halves like a_rgb "
        "and a_nir, or rgb/a and nir/a, or set 'bands: rgb' if this is an ordinary picture"
    )
    if pairs:
        no_nir = (
            f"no NIR partner, though {len(pairs)} other images have one, such as "
            f"{pairs[0].visible.name}; add it, remove this image, or set 'bands: rgb'"
        )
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
