"""Make examples of uploaded picture files, and account for each one that gives none."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from nirscene.config import read_yaml
from nirscene.offline.images import memory_limit, read_pair
from nirscene.offline.layout import class_folders, find_parts, refuse_data_folder
from nirscene.offline.pairing import (
    PairFiles,
    Problem,
    find_pairs,
    is_paired_by_one_name,
    is_picture,
    printable,
    scan,
)
from nirscene.offline.region_tables import (
    CUT_OUTS,
    FRAMES,
    LABELS,
    REGIONS,
    is_for_regions,
    read_regions,
)
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.registration import align
from nirscene.pipeline.registration.fitting import WORKING_PX
from nirscene.store.disk import entries_under, subfolders
from nirscene.store.errors import DiskFullError, DuplicateError
from nirscene.store.places import DATASET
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

    classes: dict[str, list[PairFiles]]  # none is empty
    settings: dict[str, Any]
    has_nir: bool
    passed_over: list[Problem]  # pictures that are in none of `classes`
    frames: list[PairFiles]  # whole ones, if `classes` holds cut-outs of regions


def read_unpacked(folder: Path) -> UnpackedDataset:
    """A downloaded dataset, or a zip of class folders, with or without a folder around them."""
    root = _dataset_within(folder)
    regions = read_regions(root / REGIONS) if _is_for_regions(root) else {}
    found_frames = find_pairs([root / FRAMES]) if regions else []
    frames = [files for files in found_frames if isinstance(files, PairFiles)]
    parts = find_parts(root / CUT_OUTS if regions else root)
    classes, passed_over = {}, []
    for label, folders in class_folders([*parts.train, *parts.test]).items():
        listing = scan(folders)
        passed_over += [problem for problem in listing.passed_over if is_picture(problem.path)]
        passed_over += [entry for entry in listing.found if isinstance(entry, Problem)]
        if pairs := [entry for entry in listing.found if isinstance(entry, PairFiles)]:
            classes[label] = pairs  # an empty class would stop training
    if not classes:
        such_as = "".join(f" ({each.path.name}: {each.cause})" for each in passed_over[:1])
        raise InputError(printable(f"The zip holds no pictures in class folders{such_as}"))
    pairs = list(chain.from_iterable(classes.values()))
    named = {half for pair in (*pairs, *frames) for half in halves_of(pair)}
    named |= {problem.path for problem in passed_over}
    passed_over += [
        Problem(path, "it is in no class folder")
        for path in entries_under(folder)
        if path not in named and is_picture(path) and path.is_file()
    ]
    settings_file = (root.parent if root.name == DATASET else root) / SETTINGS
    settings = read_yaml(settings_file) if settings_file.is_file() else {}
    settings.pop("regions", None)  # without the layout for regions, the pictures are whole frames
    if regions:
        settings["regions"] = {name: box.model_dump() for name, box in regions.items()}
    return UnpackedDataset(classes, settings, any(pair.nir for pair in pairs), passed_over, frames)


def _dataset_within(folder: Path) -> Path:
    """The folder that holds the classes, below any that only wrap them."""
    refuse_data_folder(folder)
    if (folder / SETTINGS).is_file() and class_folders(folder.glob(f"{DATASET}/")):
        return folder / DATASET  # as Move hands it out
    inner = subfolders(folder)
    is_wrapper = len(inner) == 1 and class_folders(inner) and not (folder / REGIONS).exists()
    return _dataset_within(inner[0]) if is_wrapper else folder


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
    examples = ((each, place) for files, place in placed for each in _examples_in(files))
    for found, place in examples:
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


def _examples_in(found: PairFiles | Problem) -> list[PairFiles | Problem]:
    """Two pictures, if only a word such as `noir` joined them and they show different scenes."""
    if isinstance(found, PairFiles) and is_paired_by_one_name(found):
        with suppress(InputError), memory_limit():  # adding the pair reports a damaged file
            if not align(read_pair(found, short_side_px=WORKING_PX)).same_scene:
                return [PairFiles(half) for half in halves_of(found)]
    return [found]
