"""A folder of class folders, checked as a whole before any picture is decoded."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from nirscene.offline.pairing import (
    BAND_WORDS,
    PairFiles,
    Problem,
    find_pairs,
    fold_name,
    is_hidden,
    printable,
)
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.manifest import MAX_CLASSES

MAX_NAME_BYTES = 100
_FAULTS_SHOWN = 10


@dataclass(frozen=True)
class Dataset:
    """Labelled pairs, sorted by class and then by file name."""

    root: Path
    classes: tuple[str, ...]
    files: tuple[PairFiles, ...]
    labels: tuple[int, ...]  # indices into `classes`

    @property
    def has_nir(self) -> bool:
        return self.files[0].nir is not None


def read_dataset(root: Path, *, use_nir: bool = True) -> Dataset:
    """List `root/<class>/...`. One `InputError` names everything that is wrong with it."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    folders = _class_folders(root)
    if not folders:
        raise InputError(f"{root}: no class folders; put the images in {root / '<class>'}")
    if len(folders) > MAX_CLASSES:
        raise InputError(f"{root}: {len(folders)} classes; the limit is {MAX_CLASSES}")
    found = [
        (label, entry)
        for label, paths in enumerate(folders.values())
        for entry in find_pairs(paths)
    ]
    pairs = [(label, entry) for label, entry in found if isinstance(entry, PairFiles)]
    problems = [entry for _, entry in found if isinstance(entry, Problem)]
    if not use_nir:
        pairs = [(label, PairFiles(entry.visible)) for label, entry in pairs]
    refuse(problems + _mixed_kinds([entry for _, entry in pairs]))
    labels, files = zip(*sorted(set(pairs)), strict=True)
    return Dataset(root, tuple(folders), files, labels)


def refuse(faults: Sequence[object]) -> None:
    """Raise one `InputError` that lists the faults, if there are any."""
    if faults:
        lines = [str(fault) for fault in faults[:_FAULTS_SHOWN]]
        more = [f"and {len(faults) - len(lines)} more"] if len(faults) > len(lines) else []
        raise InputError("\n".join(lines + more))


def check_class_name(name: str) -> str:
    """The name as it will be stored, if it can be a folder of a dataset on any file system."""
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


def _subfolders(folders: Iterable[Path]) -> list[Path]:
    entries = (entry for folder in folders for entry in folder.iterdir())
    return sorted(entry for entry in entries if entry.is_dir() and not is_hidden(entry.name))


def _class_folders(root: Path) -> dict[str, list[Path]]:
    folders = _subfolders([root])
    if {BAND_WORDS.get(fold_name(folder.name)) for folder in folders} == {"visible", "nir"}:
        folders = _subfolders(folders)  # rgb/<class>/ beside nir/<class>/
    by_name: dict[str, list[Path]] = {}
    for folder in folders:
        by_name.setdefault(printable(folder.name), []).append(folder)
    return dict(sorted(by_name.items()))


def _mixed_kinds(entries: list[PairFiles]) -> list[Problem]:
    lone = [entry for entry in entries if entry.nir is None]
    paired = len(entries) - len(lone)
    cause = (
        f"no NIR partner, though {paired} other images have one; add it, remove this image, "
        "or set 'bands: rgb'"
    )
    return [Problem(entry.visible, cause) for entry in lone] if paired else []
