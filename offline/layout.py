"""Which folders of a dataset are its classes, and which are kept for testing."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from nirscene.offline.band_names import BAND_WORDS, fold_name
from nirscene.offline.pairing import band_folders, is_hidden, printable
from nirscene.pipeline.errors import InputError

_PART_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@dataclass(frozen=True)
class Parts:
    """The folders that hold class folders. An undivided dataset is all training part."""

    train: list[Path]
    test: list[Path]


def refuse_data_folder(root: Path) -> None:
    """Its folders, such as `journal/`, would otherwise be taken for classes."""
    if (root / "nirscene-backup.json").exists() or any(root.glob("recognisers/*/dataset")):
        raise InputError(
            "This is a nirscene backup or data folder, not a set of examples. Restore a backup "
            "under Move. One recogniser's examples are in its recognisers/NAME/dataset"
        )


def find_parts(root: Path) -> Parts:
    """Recognise `train/`, `valid/` and `test/` above the classes.

    `valid/` is trained on if there is a `test/`, and otherwise takes its place.
    """
    folders = _subfolders_through_bands([root])
    named: dict[str, list[Path]] = defaultdict(list)
    for folder in folders:
        if part := _PART_WORDS.get(fold_name(folder.name)):
            named[part].append(folder)
    train, valid, test = (
        named[part] if class_folders(named[part]) else [] for part in ("train", "valid", "test")
    )
    # Beside "bus" and "car", a folder called "train" is a class.
    only_parts = sum(map(len, named.values())) == len(folders)
    if (train and (named["valid"] or named["test"])) or (only_parts and (train or valid or test)):
        return Parts(train + valid, test) if test else Parts(train, valid)
    return Parts([root], [])


def class_folders(parents: Iterable[Path]) -> dict[str, list[Path]]:
    """Each class below `parents` with its folders, in order of name.

    `rgb/lake` and `nir/lake` are one class. So are `Lake` and `lake`, named after the first.
    """
    by_key: dict[str, list[Path]] = defaultdict(list)
    for folder in _subfolders_through_bands(parents):
        by_key[class_key(folder.name)].append(folder)
    return dict(sorted((printable(folders[0].name), folders) for folders in by_key.values()))


def class_key(name: str) -> str:
    """What all spellings of one class's name share."""
    return fold_name(printable(name)).strip()


def _subfolders(parent: Path) -> list[Path]:
    return sorted(e for e in parent.iterdir() if not is_hidden(e.name) and e.is_dir())


def _subfolders_through_bands(parents: Iterable[Path]) -> list[Path]:
    """The subfolders, with `rgb/` and `nir/` replaced by the folders inside them."""
    folders = [folder for parent in parents for folder in _subfolders(parent)]
    bands = {folder for found in band_folders(folders) if _are_bands(found) for folder in found}
    return [inner for f in folders for inner in (_subfolders(f) if f in bands else [f])]


def _are_bands(folders: Iterable[Path]) -> bool:
    """`colour/` and `infrared/` are two classes, unless they hold the same class folders."""
    inside = [{inner.name for inner in _subfolders(folder)} for folder in folders]
    certain = all(fold_name(folder.name) in BAND_WORDS for folder in folders)
    return certain or bool(set.intersection(*inside))
