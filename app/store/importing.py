"""Make examples of uploaded picture files, and account for each one that gives none."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from nirscene.config import read_yaml
from nirscene.offline.images import memory_limit, read_pair
from nirscene.offline.layout import class_folders, find_parts
from nirscene.offline.pairing import PairFiles, Problem, find_pairs, is_picture, scan
from nirscene.offline.region_tables import (
    CUT_OUTS,
    FRAMES,
    LABELS,
    REGIONS,
    is_for_regions,
    read_regions,
)
from nirscene.pipeline.errors import InputError
from nirscene.store.collection import DATASET
from nirscene.store.disk import entries_under, subfolders
from nirscene.store.errors import DiskFullError, DuplicateError
from nirscene.store.recogniser import SETTINGS, Recogniser
from nirscene.store.region_frames import KEPT_FRAMES, keep_frame, kept_frames
from nirscene.store.stored import StoredPair, halves_of, read_notes


@dataclass
class Imported:
    """What became of each uploaded picture."""

    added: list[StoredPair] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)  # each line begins with the file's path
    duplicates: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class UnpackedDataset:
    """What an uploaded zip holds."""

    classes: dict[str, list[PairFiles | Problem]]
    settings: dict[str, Any]
    has_nir: bool
    passed_over: list[Problem]  # pictures that are in none of `classes`
    frames: list[PairFiles]  # whole ones, if `classes` holds cut-outs of regions


def read_unpacked(folder: Path) -> UnpackedDataset:
    """A downloaded dataset, or a zip of class folders, with or without a folder around them."""
    pictures = [path for path in entries_under(folder) if path.is_file() and is_picture(path)]
    while len(inner := subfolders(folder)) == 1 and inner[0].name != DATASET:
        if not subfolders(inner[0]):
            break
        folder = inner[0]
    root = folder / DATASET if (folder / DATASET).is_dir() else folder
    regions = read_regions(root / REGIONS) if _is_for_regions(root) else {}
    found_frames = find_pairs([root / FRAMES]) if regions else []
    frames = [files for files in found_frames if isinstance(files, PairFiles)]
    parts = find_parts(root / CUT_OUTS if regions else root)
    folders = class_folders([*parts.train, *parts.test])
    listings = {label: scan(paths) for label, paths in folders.items()}
    classes = {label: listing.found for label, listing in listings.items()}
    passed_over = [
        problem
        for listing in listings.values()
        for problem in listing.passed_over
        if is_picture(problem.path)
    ]
    pairs = [found for batch in classes.values() for found in batch if isinstance(found, PairFiles)]
    if not pairs:
        raise InputError("The zip holds no pictures in class folders")
    has_nir = any(pair.nir for pair in pairs)
    settings = read_yaml(folder / SETTINGS) if (folder / SETTINGS).is_file() else {}
    settings.pop("regions", None)  # without the layout for regions, the pictures are whole frames
    if regions:
        settings["regions"] = {name: box.model_dump() for name, box in regions.items()}
    named = {half for pair in (*pairs, *frames) for half in halves_of(pair)}
    found = [*passed_over, *chain.from_iterable(classes.values())]
    named |= {problem.path for problem in found if isinstance(problem, Problem)}
    passed_over += [
        Problem(path, "it is in no class folder") for path in pictures if path not in named
    ]
    return UnpackedDataset(classes, settings, has_nir, passed_over, frames)


def _is_for_regions(root: Path) -> bool:
    if (root / LABELS).exists() and (root / FRAMES).is_dir():
        raise InputError(
            f"Frames with a {LABELS} cannot be uploaded. Train on them with `nirscene train`, and "
            "upload the model"
        )
    return is_for_regions(root, [root])


def import_frames(recogniser: Recogniser, frames: Sequence[PairFiles]) -> None:
    """Keep the frames for steadying, unless it has its own: its regions were drawn for those."""
    for files in () if kept_frames(recogniser.folder) else frames[-KEPT_FRAMES:]:
        with suppress(InputError), memory_limit():  # a model can do without any one of them
            keep_frame(recogniser.folder, read_pair(files))


def import_pairs(
    recogniser: Recogniser, placed: Iterable[tuple[PairFiles | Problem, str]], camera_has_nir: bool
) -> Imported:
    """Add each pair to the place that is given with it, within `memory_limit`."""
    outcome, disk_full = Imported(), ""
    for found, place in placed:
        if isinstance(found, Problem):
            outcome.refused.append(str(found))
            continue
        if disk_full:
            outcome.refused.append(f"{found.visible}: {disk_full}")
            continue
        try:
            # Of its notes only the time is kept: a camera's may hold a position, as EXIF does.
            notes = {key: value for key, value in read_notes(found).items() if key == "time"}
            with memory_limit():  # for each pair, so that a long import keeps nobody else waiting
                outcome.added.append(recogniser.add_files(found, place, notes, camera_has_nir))
        except InputError as error:
            outcome.refused.append(str(error))
        except DuplicateError as error:
            outcome.duplicates.append(f"{found.visible}: {error}")
        except DiskFullError as error:
            disk_full = str(error)
            outcome.refused.append(f"{found.visible}: {disk_full}")
    return outcome
