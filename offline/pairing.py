"""Find which image files belong together, from their names alone."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from nirscene.offline.band_names import (
    BAND_WORDS,
    Meaning,
    NamedBand,
    fold_name,
    meanings,
    split_band,
)

IMAGE_SUFFIXES = frozenset({
    ".jpg", ".jpeg", ".jpe", ".jfif", ".jif", ".pjpeg", ".mpo", ".png", ".tif", ".tiff", ".webp",
    ".bmp", ".dib", ".gif", ".pgm", ".ppm", ".pnm",
})  # fmt: skip
# We cannot decode these. A phone writes them in place of a JPEG, so each one is a lost example.
_REFUSED_SUFFIXES = frozenset({".heic", ".heif", ".avif", ".jxl"})
# Nor these, but they usually lie beside a JPEG of the same picture.
_UNREAD_SUFFIXES = frozenset({
    ".dng", ".raw", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2", ".jp2", ".psd", ".exr",
    ".tga", ".svg",
})  # fmt: skip
NOT_A_PICTURE = "not a picture"
_UNREAD_FORMAT = "this format cannot be read; export it as JPEG or PNG"
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir"})
_EXPLANATION = re.compile(r"\.explained(\.\d+)?\.png$")

# The folders in which a file's partner may lie, each with the band that its name stands for.
_Neighbourhood = tuple[tuple[Path, NamedBand | None], ...]


@dataclass(frozen=True, order=True)
class PairFiles:
    """The image files of one pair. A colour picture on its own has no `nir`."""

    visible: Path
    nir: Path | None = None


@dataclass(frozen=True)
class Problem:
    """A path that gives no pair, and why."""

    path: Path
    cause: str

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


@dataclass(frozen=True)
class Listing:
    """Every file that a search met."""

    found: list[PairFiles | Problem]  # the pictures, paired or with the reason why they are not
    passed_over: list[Problem]  # every other file in the folders


def find_pairs(paths: Iterable[Path]) -> list[PairFiles | Problem]:
    """Each pair among `paths`, once. Folders are searched, and either half finds the other."""
    return scan(paths).found


def scan(paths: Iterable[Path], root: Path | None = None) -> Listing:
    """`find_pairs`, and the files that it passed over.

    Folders such as `colour/` and `infrared/` could also be two classes. They are taken for the
    two bands only below `root`, which by default is the folder being searched.
    """
    finder = _Finder()
    found: dict[PairFiles | Problem, None] = {}
    passed_over: dict[Problem, None] = {}
    for path in paths:
        if path.is_dir():
            listing = finder.list_folder(path, root or path)
            found.update(dict.fromkeys(listing.found))
            passed_over.update(dict.fromkeys(listing.passed_over))
        elif path.is_file():
            found[finder.pair_of(path, root or path.parent / "..") or PairFiles(path)] = None
        else:
            found[Problem(path, "no such file or folder")] = None
    return Listing(list(found), list(passed_over))


def sidecar_of(files: PairFiles) -> Path:
    """Where a pair's JSON notes would be: `a.json` for `a_rgb.png` or `a.png`."""
    return files.visible.with_name(f"{files.visible.stem.removesuffix('_rgb')}.json")


def is_paired_by_one_name(files: PairFiles) -> bool:
    """Whether only the NIR half is marked, as in `a.jpg` and `a_ir.jpg`. That can be chance."""
    is_beside = files.nir is not None and files.nir.parent == files.visible.parent
    return is_beside and all(each.band != "visible" for each in meanings(files.visible.stem))


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def printable(name: str) -> str:
    """A file name as valid text: one copied from an old disk may not be UTF-8."""
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path | Problem]:
    """Every file below `folder` in order of name, and each folder that cannot be listed."""
    real = folder.resolve()
    if real in above:  # a link back to a folder that contains it
        return
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        yield Problem(folder, str(error.strerror))
        return
    for entry in entries:
        if os.path.isdir(entry):  # noqa: PTH112 (is_dir() raises where it may not look)
            yield from walk(entry, above | {real})
        else:
            yield entry


def is_picture(path: Path) -> bool:
    """By its suffix, whether or not we can read that format."""
    return path.suffix.lower() in IMAGE_SUFFIXES | _REFUSED_SUFFIXES | _UNREAD_SUFFIXES


def why_passed_over(path: Path) -> str | None:
    """None for a picture. `path` is relative to the folder being searched."""
    if any(map(is_hidden, path.parts)):
        return "hidden"
    if _EXPLANATION.search(path.name):
        return "drawn by --explain"
    if path.suffix.lower() in _UNREAD_SUFFIXES:
        return _UNREAD_FORMAT
    return None if is_picture(path) else NOT_A_PICTURE


def band_folders(folders: Sequence[Path]) -> list[dict[Path, NamedBand]]:
    """Among sibling folders, each set that is named for both bands, such as `rgb/` and `nir/`."""
    by_identity: dict[str, dict[Path, NamedBand]] = defaultdict(dict)
    for folder in folders:
        identity, band, _ = meanings(folder.name)[0]
        if band in ("visible", "nir"):
            by_identity[identity][folder] = band
    return [bands for bands in by_identity.values() if len(set(bands.values())) == 2]


class _Finder:
    """Lists and pairs each folder once, however many of its files are asked about."""

    def __init__(self) -> None:
        self._neighbourhood = cache(_neighbourhood)
        self._groups = cache(_group_halves)

    def list_folder(self, folder: Path, root: Path) -> Listing:
        found: list[PairFiles | Problem] = []
        passed_over = []
        for entry in walk(folder):
            path = entry.path if isinstance(entry, Problem) else entry
            cause = why_passed_over(path.relative_to(folder))
            if isinstance(entry, Problem) and cause != "hidden":
                found.append(entry)
            elif cause:
                passed_over.append(Problem(path, cause))
            elif not path.is_file():
                found.append(Problem(path, "a broken link, or not a file"))
            elif pair := self.pair_of(path, root):
                found.append(pair)
            else:
                passed_over.append(Problem(path, "a band other than colour and NIR"))
        if not found:
            such_as = "".join(f" ({e.path.name}: {e.cause})" for e in passed_over[-1:])
            found.append(Problem(folder, f"no images in this folder{such_as}"))
        return Listing(found, passed_over)

    def pair_of(self, file: Path, root: Path) -> PairFiles | Problem | None:
        """None if the file is a further band of a pair, such as red edge."""
        if file.suffix.lower() in _REFUSED_SUFFIXES:
            return Problem(file, _UNREAD_FORMAT)
        key = Path(os.path.normpath(file))
        group = self._groups(self._neighbourhood(key.parent, root)).get(key)
        if group is None or not group["nir"]:
            return PairFiles(file)
        # A plain name is the visible half of its NIR file, unless a marked one exists.
        visible, nir = group["visible"] or group[None], group["nir"]
        if key not in visible + nir:
            return None if key in group["other"] else PairFiles(file)
        if not visible:
            return Problem(file, "this NIR image has no visible partner (such as NAME_rgb.jpg)")
        if len(visible) > 1 or len(nir) > 1:
            names = ", ".join(os.path.relpath(half, visible[0].parent) for half in visible + nir)
            return Problem(visible[0], f"cannot tell which of these make the pair: {names}")
        return PairFiles(visible[0], nir[0])


def _group_halves(folders: _Neighbourhood) -> dict[Path, dict[NamedBand | None, list[Path]]]:
    """For each picture in the folders, the pictures that share its identity, by band.

    A name that can be understood in several ways takes the first that gives it a partner.
    """
    options = {
        path: _meanings_in_folder(path.stem, folder_band)
        for folder, folder_band in folders
        for path in sorted(folder.glob("*"))
        if path.suffix.lower() in IMAGE_SUFFIXES and not why_passed_over(Path(path.name))
    }
    offered = {(each.identity, each.band) for found in options.values() for each in found}

    def has_partner(meaning: Meaning) -> bool:
        visible = ("visible",) if meaning.is_prose else ("visible", None)
        wanted = visible if meaning.band == "nir" else ("nir",)
        return any((meaning.identity, band) in offered for band in wanted)

    groups: dict[str, dict[NamedBand | None, list[Path]]] = defaultdict(lambda: defaultdict(list))
    group_of = {}
    for path, found in options.items():
        identity, band, _ = next(filter(has_partner, found), found[-1])
        groups[identity][band].append(path)
        group_of[path] = groups[identity]
    return group_of


def _meanings_in_folder(stem: str, folder_band: NamedBand | None) -> list[Meaning]:
    """In a band's folder, a name is that band's unless its own ending says otherwise."""
    if folder_band is None:
        return meanings(stem)
    if (ending := split_band(stem)).band:
        return [ending]
    marked = [meaning for meaning in meanings(stem) if meaning.band == folder_band]
    return [Meaning(ending.identity, folder_band), *marked]


def _neighbourhood(folder: Path, root: Path) -> _Neighbourhood:
    """The folder alone; or, within parallel `rgb/` and `nir/` trees, its place in each."""
    whole, top = (Path(os.path.abspath(p)) for p in (folder, root))  # noqa: PTH100 (keeps links)
    for ancestor in (whole, *whole.parents):
        is_below_root = top in ancestor.parents
        if not _may_hold_a_band(ancestor, is_below_root):
            continue
        siblings = sorted(ancestor.parent.glob("*/"))
        for bands in band_folders([s for s in siblings if _may_hold_a_band(s, is_below_root)]):
            if ancestor in bands:
                below = whole.relative_to(ancestor)
                steps = {os.path.relpath(s / below, whole): band for s, band in bands.items()}
                return tuple((Path(os.path.normpath(folder / s)), b) for s, b in steps.items())
    return ((folder, None),)


def _may_hold_a_band(folder: Path, is_below_root: bool) -> bool:
    if is_below_root:
        return meanings(folder.name)[0].band is not None
    return fold_name(folder.name) in BAND_WORDS
