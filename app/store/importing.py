"""Make examples of uploaded picture files, and account for each one that gives none."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nirscene.config import read_yaml
from nirscene.offline.layout import class_folders, find_parts
from nirscene.offline.pairing import PairFiles, Problem, find_pairs
from nirscene.pipeline.errors import InputError
from nirscene.store.collection import DATASET
from nirscene.store.disk import subfolders
from nirscene.store.errors import DiskFullError, DuplicateError
from nirscene.store.recogniser import SETTINGS, Recogniser
from nirscene.store.stored import StoredPair, read_notes


@dataclass
class Imported:
    added: list[StoredPair] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)  # each line begins with the file's path
    duplicates: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class UnpackedDataset:
    classes: dict[str, list[PairFiles | Problem]]
    settings: dict[str, Any]
    has_nir: bool


def read_unpacked(folder: Path) -> UnpackedDataset:
    """A downloaded dataset, or a zip of class folders, with or without a folder around them."""
    while len(inner := subfolders(folder)) == 1 and inner[0].name != DATASET:
        if not subfolders(inner[0]):
            break
        folder = inner[0]
    root = folder / DATASET if (folder / DATASET).is_dir() else folder
    parts = find_parts(root)
    folders = class_folders([*parts.train, *parts.test])
    classes = {label: find_pairs(paths) for label, paths in folders.items()}
    pairs = [found for batch in classes.values() for found in batch if isinstance(found, PairFiles)]
    if not pairs:
        raise InputError("The zip holds no pictures in class folders")
    has_nir = any(pair.nir for pair in pairs)
    if (folder / SETTINGS).is_file():
        return UnpackedDataset(classes, read_yaml(folder / SETTINGS), has_nir)
    return UnpackedDataset(classes, {}, has_nir)


def import_pairs(
    recogniser: Recogniser, placed: Iterable[tuple[PairFiles | Problem, str]], camera_has_nir: bool
) -> Imported:
    """Add each pair to the place that is given with it."""
    outcome = Imported()
    for found, place in placed:
        if isinstance(found, Problem):
            outcome.refused.append(str(found))
            continue
        try:
            # Of its notes only the time is kept: a camera's may hold a position, as EXIF does.
            notes = {key: value for key, value in read_notes(found).items() if key == "time"}
            outcome.added.append(recogniser.add_files(found, place, notes, camera_has_nir))
        except InputError as error:
            outcome.refused.append(str(error))
        except DuplicateError as error:
            outcome.duplicates.append(f"{found.visible}: {error}")
        except DiskFullError as error:
            outcome.refused.append(str(error))
            break
    return outcome
